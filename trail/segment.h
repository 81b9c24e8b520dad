// One segment file: a header, then checksummed frames of records.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/bytes.h"
#include "common/clock.h"
#include "common/csn.h"
#include "trail/trail.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace cairn::trail {

// Only the source's own code interprets the last three.
struct SourceIdentity {
  std::string engine;
  std::string server;
  std::string database;
  std::string history;  // the branch of the server's log, such as a PostgreSQL timeline

  bool operator==(const SourceIdentity&) const = default;
};

// How far the trail has come at some point in it.
struct Progress {
  std::uint64_t last_transaction = 0;
  bool inside_transaction = false;

  bool operator==(const Progress&) const = default;
};

// The last commit with changes that the source has sent, wanted or not. It is unique to one history of the log.
struct Landmark {
  Csn position{};    // at which the source would send it again
  Timestamp time{};  // none in a trail that has seen no commit, whose start is the position

  bool operator==(const Landmark&) const = default;
};

struct SegmentHeader {
  std::uint64_t incarnation = 0;
  std::uint32_t number = 0;
  std::uint64_t previous_size = 0;
  Progress follows;
  Csn follows_csn{};
  Landmark landmark;
  Timestamp created{};
  SourceIdentity source;
  std::string sealed_key;  // empty unless its frames are encrypted

  // What the key is sealed for.
  std::string key_context() const;
  // Whether every transaction after this one begins in this segment or a later one.
  bool starts_by(std::uint64_t transaction) const {
    return follows.last_transaction + (follows.inside_transaction ? 1 : 0) <= transaction;
  }
};

std::string encode_header(const SegmentHeader& header);

// What a reader can learn about a frame without decompressing it.
struct FrameSummary {
  Progress end;
  Csn csn{};
  Landmark landmark;
  bool defines_tables = false;
  bool is_heartbeat = false;    // and nothing else
  bool concerns_loads = false;  // it has a load's step or a schema change
};

// A frame's records, decrypted, and compressed if they are shorter than `records_size`.
struct Packed {
  std::string_view bytes;
  std::uint32_t records_size = 0;
};

void put_summary(std::string& out, const FrameSummary& summary, bool compressed = false);
FrameSummary take_summary(ByteReader& in);

// The start of a frame whose records, which are these parts, follow it as they are. For those over kLargeBufferBytes.
std::string encode_frame_head(std::span<const std::string_view> parts, const FrameSummary& summary,
                              std::uint64_t incarnation, Location location);

class FrameEncoder {
 public:
  explicit FrameEncoder(int compression_level);

  // Each result is valid until that function's next call. Without a key, nothing is encrypted.
  Packed pack(std::string_view records);
  std::string_view encode(Packed packed, const FrameSummary& summary, std::uint64_t incarnation, Location location,
                          std::string_view key = {});

 private:
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
  int compression_level_;
  std::string packed_;
  std::string frame_;
};

class SegmentReader {
 public:
  explicit SegmentReader(const Path& path);

  const SegmentHeader& header() const { return header_; }
  const File& file() const { return file_; }
  // Where the current frame starts, and where it ends.
  std::uint64_t frame_offset() const { return frame_offset_; }
  std::uint64_t offset() const { return offset_; }

  // Moves to the next frame before `limit` and verifies its checksum. Damage throws and leaves offset() alone.
  std::optional<FrameSummary> next_frame(std::uint64_t limit);

  // The same after damage, for the first whole frame behind it.
  std::optional<FrameSummary> find_frame(std::uint64_t limit, std::uint64_t last_transaction);
  void seek(std::uint64_t frame_offset) { offset_ = frame_offset; }
  // The current frame's records, valid until the next call of either function.
  std::string_view records();
  Packed packed();
  // Empty unless it is encrypted.
  const std::string& key();

  // Throws unless this is that segment of that trail.
  void check_belongs(std::uint64_t incarnation, std::uint32_t number) const;
  Error damage(std::uint64_t offset, std::string_view what) const;

 private:
  void read_header();
  std::string_view read(std::uint64_t offset, std::uint64_t size, std::uint64_t limit);

  File file_;
  SegmentHeader header_;
  std::uint64_t frame_offset_ = 0;
  std::uint64_t offset_ = 0;

  std::string window_;
  std::uint64_t window_offset_ = 0;

  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> context_;
  std::string_view stored_;
  std::uint32_t records_size_ = 0;
  std::string key_;
  std::optional<std::string> decrypted_;
  std::string inflated_;
};

}  // namespace cairn::trail
