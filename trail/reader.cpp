#include "trail/reader.h"

#include <fmt/core.h>

namespace cairn::trail {

Reader::Reader(Trail trail)
    : trail_(std::move(trail)), mark_file_(trail_.mark_path(), File::Mode::read), mark_(read_mark(mark_file_)) {}

std::optional<SegmentHeader> Reader::oldest_header() const {
  const auto segments = trail_.segments();
  if (segments.empty()) return std::nullopt;
  return open_segment(segments.front()).header();
}

void Reader::rewind() {
  segment_.reset();
  successor_.reset();
  decoder_.jump_to({});
  skip_through_.reset();
}

void Reader::start_at(std::uint32_t segment) {
  rewind();
  segment_ = open_segment(segment);
  decoder_.jump_to(segment_->header().follows);
  limit_ = 0;
}

void Reader::seek_after(std::uint64_t transaction, std::optional<Csn> csn) {
  rewind();
  skip_through_ = transaction;
  expected_csn_ = csn;
}

const Record* Reader::next() {
  while (true) {
    const Record* record = decoder_.next();
    if (record == nullptr) {
      if (!load_frame()) return nullptr;
    } else if (record->kind == RecordKind::heartbeat) {
      if (shows_heartbeats_ && decoder_.progress().last_transaction >= skip_through_.value_or(0)) return record;
    } else if (!skip_through_ || (record->kind == RecordKind::begin && record->commit.transaction > *skip_through_)) {
      skip_through_.reset();
      return record;
    } else if (record->kind == RecordKind::commit) {
      check_passed(record->commit);
    }
  }
}

// A copy of a trail keeps its incarnation, but numbers its further transactions in its own way.
void Reader::check_passed(const Commit& commit) const {
  if (commit.transaction != skip_through_ || commit.csn == expected_csn_.value_or(commit.csn)) return;
  throw Error(kOtherTrail, fmt::format("the checkpoint is from another copy of trail {}", trail_.name()),
              fmt::format("Its transaction {} has CSN {}, and this trail's has {}.", commit.transaction,
                          format_csn(*expected_csn_), format_csn(commit.csn)),
              std::string("Use the deployment that the target was fed from. If that is lost, ") + kReloadAll);
}

Location Reader::location() const {
  return segment_ ? Location{segment_->header().number, segment_->frame_offset()} : Location{};
}

bool Reader::wait(std::chrono::milliseconds timeout) {
  if (!watch_) {
    watch_.emplace().add(mark_file_.path());
    return true;  // the mark may have moved before the watch began
  }
  if (!wakeup_.wait_readable(watch_->descriptor(), timeout)) return false;
  watch_->clear();
  return true;
}

void Reader::refresh_mark() { mark_ = read_mark(mark_file_); }

bool Reader::load_frame() {
  while (true) {
    const auto frame = segment_ ? segment_->next_frame(limit_) : std::nullopt;
    if (!frame) {
      if (!advance()) return false;
    } else if (skip_through_ && frame->end.last_transaction < *skip_through_ && !frame->defines_tables) {
      decoder_.jump_to(frame->end);
    } else {
      decoder_.load_frame(*segment_);
      return true;
    }
  }
}

// Raises the limit or moves to another segment. Returns false at the mark.
bool Reader::advance() {
  if (successor_) {
    if (successor_->header().follows != decoder_.progress()) {
      throw successor_->damage(0, "it does not continue the segment before it");
    }
    segment_ = std::exchange(successor_, std::nullopt);
    limit_ = 0;
  }
  refresh_mark();
  if (mark_.end.offset == 0) return false;
  if (!segment_) {
    const auto segments = trail_.segments();
    const auto first = skip_through_ ? segment_after(trail_, *skip_through_)
                                     : std::optional(segments.empty() ? mark_.end.segment : segments.front());
    if (!first) {
      throw Error(
          kSegmentMissing, fmt::format("trail {} no longer holds transaction {}", trail_.name(), *skip_through_ + 1),
          segments.empty() ? "" : fmt::format("Its oldest segment is {}.", trail_.segment_path(segments[0]).string()),
          std::string("Restore the earlier segments. Without them, ") + kReloadAll);
    }
    segment_ = open_segment(*first);
    decoder_.jump_to(segment_->header().follows);
    limit_ = 0;
  }
  const std::uint32_t number = segment_->header().number;
  if (number < mark_.end.segment) {
    successor_ = open_segment(number + 1);
    limit_ = successor_->header().previous_size;
    return true;
  }
  if (number == mark_.end.segment) limit_ = mark_.end.offset;
  return segment_->offset() < limit_;
}

SegmentReader open_segment(const Trail& trail, const Mark& mark, std::uint32_t number) {
  const Path path = trail.segment_path(number);
  if (!exists(path)) {
    throw Error(kSegmentMissing, fmt::format("\"{}\" is missing", path.string()), "",
                std::string("Restore the file. Without it, ") + kReloadAll);
  }
  SegmentReader segment(path);
  segment.check_belongs(mark.incarnation, number);
  return segment;
}

std::optional<std::uint32_t> segment_after(const Trail& trail, std::uint64_t transaction) {
  // From the oldest, since a long trail is one whose readers are far behind.
  std::optional<std::uint32_t> found;
  std::exception_ptr damage;
  for (const std::uint32_t number : trail.segments()) {
    try {
      const SegmentHeader header = SegmentReader(trail.segment_path(number)).header();
      if (header.follows.last_transaction > transaction) break;
      if (header.starts_by(transaction)) found = number;
    } catch (const Error&) {
      // It was purged meanwhile, or is damaged, which a reader reports if it gets there.
      if (!damage && exists(trail.segment_path(number))) damage = std::current_exception();
    }
  }
  if (!found && damage) std::rethrow_exception(damage);
  return found;
}

}  // namespace cairn::trail
