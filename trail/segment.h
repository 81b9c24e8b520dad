// One segment file: a header, then checksummed frames of records.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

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

struct SegmentHeader {
  std::uint64_t incarnation = 0;
  std::uint32_t number = 0;
  std::uint64_t previous_size = 0;
  Progress follows;
  Csn follows_csn{};
  Timestamp created{};
  SourceIdentity source;

  // Whether every transaction after this one begins in this segment or a later one.
  bool starts_by(std::uint64_t transaction) const {
    return follows.last_transaction + (follows.inside_transaction ? 1 : 0) <= transaction;
  }
};

std::string encode_header(const SegmentHeader& header);

// What a reader can learn about a frame without decompressing it.
struct FrameSummary {
  Progress end;
  bool defines_tables = false;
  bool advances_csn = false;
};

// Above the largest row that a source can send.
inline constexpr std::uint32_t kMaxFrameBytes = 0xf000'0000;

class FrameEncoder {
 public:
  explicit FrameEncoder(int compression_level);

  // The result is valid until the next call.
  std::string_view encode(std::string_view records, const FrameSummary& summary, std::uint64_t incarnation,
                          Location location);

 private:
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
  int compression_level_;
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
  // Goes back to a frame that has been read before.
  void rewind(std::uint64_t frame_offset) { offset_ = frame_offset; }
  // The current frame's records, valid until the next call of either function.
  std::string_view records();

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
  std::optional<std::uint32_t> inflated_size_;
  std::string inflated_;
};

}  // namespace cairn::trail
