// Reads a trail's records in order, across segments, up to the durable mark.
#pragma once

#include <chrono>
#include <optional>

#include "common/wakeup.h"
#include "common/watch.h"
#include "trail/record.h"

namespace cairn::trail {

// Throws if it is missing, or not that trail's.
SegmentReader open_segment(const Trail& trail, const Mark& mark, std::uint32_t number);

class Reader {
 public:
  // Starts at the oldest segment.
  explicit Reader(Trail trail);

  const Mark& mark() const { return mark_; }
  // The header of the oldest segment present, unless the trail has none yet.
  std::optional<SegmentHeader> oldest_header() const;

  // Goes back to the oldest segment, which may start inside a transaction.
  void rewind();
  void start_at(std::uint32_t segment);
  // Goes on with the transaction after this one. Reading throws if it passes that one with another CSN.
  void seek_after(std::uint64_t transaction, std::optional<Csn> csn = {});
  // Otherwise they are passed over.
  void show_heartbeats() { shows_heartbeats_ = true; }
  // Null at the mark. Table definitions last as long as the reader; other views until the next call.
  const Record* next();
  // The frame that holds the last record.
  Location location() const;
  Error damage(std::string_view what) const { return segment_->damage(segment_->frame_offset(), what); }

  // Sleeps until the mark may have moved, which it returns, or until the timeout or wake().
  bool wait(std::chrono::milliseconds timeout);
  // Any thread may call it.
  void wake() { wakeup_.signal(); }

 private:
  void refresh_mark();
  bool load_frame();
  bool advance();
  void check_passed(const Commit& commit) const;
  SegmentReader open_segment(std::uint32_t number) const { return trail::open_segment(trail_, mark_, number); }

  Trail trail_;
  File mark_file_;
  Mark mark_;
  std::optional<FileWatch> watch_;
  Wakeup wakeup_;

  std::optional<SegmentReader> segment_;
  std::optional<SegmentReader> successor_;
  std::uint64_t limit_ = 0;
  RecordDecoder decoder_;
  std::optional<std::uint64_t> skip_through_;
  std::optional<Csn> expected_csn_;
  bool shows_heartbeats_ = false;
};

// The segment in which the transaction after this one begins, unless that has been purged.
std::optional<std::uint32_t> segment_after(const Trail& trail, std::uint64_t transaction);

}  // namespace cairn::trail
