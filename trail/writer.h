// Appends to a trail. The trail is its writer's checkpoint: opening it recovers from any crash,
// and csn() then says where to resume.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <optional>
#include <span>

#include "common/change.h"
#include "common/table.h"
#include "trail/record.h"

namespace cairn::trail {

struct WriterLimits {
  std::uint64_t segment_bytes = 64 << 20;
  std::size_t frame_bytes = 256 << 10;
  int compression_level = 1;  // zstd's
};

struct WriterRole {
  std::optional<bool> encrypts;  // by default, if the last segment does
  bool copies = false;           // another trail's frames, so a transaction that is open stays so
};

// After any exception the writer must be dropped: the file's state is known again only by recovery.
class Writer {
 public:
  Writer(Trail trail, WriterLimits limits, WriterRole role = {});

  // Absent until the first attach().
  std::optional<SourceIdentity> source() const;
  // Names the source before anything is written. An empty trail begins after `start`.
  void attach(const SourceIdentity& source, Csn start);

  void define(const TableDef& table);
  void begin(Timestamp commit_time, std::string_view origin);
  void change(TableId table, const Change& change);
  void truncate(std::span<const TableId> tables);
  void sequence(const SequenceValue& value);
  void load_step(const LoadStep& step);
  void schema_change(const SchemaChange& change);
  // It is stored with the next commit or progress record.
  void pass(const Landmark& landmark) { frame_.landmark = landmark; }
  // A transaction that Extract makes itself may repeat the last CSN.
  void commit(Csn csn);
  void abandon();
  // Records that the source has nothing more up to `csn`.
  void progress(Csn csn);

  void heartbeat(const Heartbeat& beat);

  // A copy has its original's segments and frames, though not at the same offsets. One that awaits its first sender
  // takes the original's incarnation.
  void copy_segment(const SegmentHeader& original, bool encrypted);
  void copy_frame(const FrameSummary& summary, Packed packed);

  // Of a transaction in another trail.
  void copy(const Record& record);
  void roll_over();

  // Makes all that was written durable, then shows it to readers.
  void sync();

  bool inside_transaction() const { return frame_.end.inside_transaction; }
  bool has_unsynced_frames() const { return end_ != mark_.end; }
  std::uint64_t last_transaction() const { return frame_.end.last_transaction; }
  Csn csn() const { return frame_.csn; }
  const Landmark& landmark() const { return frame_.landmark; }
  const Mark& mark() const { return mark_; }
  std::uint32_t segment() const { return end_.segment; }
  std::uint64_t frames_in_segment() const { return frames_; }

 private:
  struct Definition {
    TableDef table;
    bool in_segment = false;
  };

  void recover(std::uint32_t segment, std::optional<Mark> published);
  void ensure_defined(TableId table);
  void end_record();
  void require_room();
  void write_frame(const RowGaps& gaps = {});
  void append(std::string_view bytes);
  void start_segment();
  void open_segment(SegmentHeader header);
  void publish();

  Trail trail_;
  WriterLimits limits_;
  WriterRole role_;
  File lock_;
  File mark_file_;
  Mark mark_;

  std::optional<File> segment_;
  SourceIdentity source_;
  std::string key_;
  Location end_;
  std::uint64_t frames_ = 0;
  bool open_since_earlier_segment_ = false;
  std::uint64_t room_ = 0;  // bytes that may be written before the free space is looked at again

  FrameEncoder encoder_{limits_.compression_level};
  std::string records_;
  FrameSummary frame_;
  boost::unordered_flat_map<TableId, Definition> tables_;
};

}  // namespace cairn::trail
