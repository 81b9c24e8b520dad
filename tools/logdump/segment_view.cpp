#include "tools/logdump/segment_view.h"

#include <algorithm>

namespace cairn::logdump {

SegmentView::SegmentView(const Path& path, std::uint64_t limit)
    : segment_(path), size_(std::min(segment_.file().size(), limit)) {
  for (trail::Progress progress = header().follows; segment_.offset() < size_;) {
    const std::uint64_t offset = segment_.offset();
    try {
      const auto frame = segment_.next_frame(size_);
      frames_.push_back({offset, std::exchange(progress, frame->end), frame->defines_tables});
    } catch (const Error& damage) {
      frames_.push_back({.offset = offset, .damage = damage});
      // Only the end of the frame after the damage is known, so the view goes on behind that one.
      const auto next = segment_.find_frame(size_, progress.last_transaction);
      if (!next) break;
      progress = next->end;
    }
  }
}

SegmentView::Position SegmentView::at_offset(std::uint64_t offset) const {
  return {static_cast<std::size_t>(std::ranges::lower_bound(frames_, offset, {}, &Frame::offset) - frames_.begin())};
}

std::uint64_t SegmentView::offset_of(Position position) const {
  return position.frame < frames_.size() ? frames_[position.frame].offset : size_;
}

void SegmentView::visit_from(Position first, const Visitor& visit) {
  while (first.frame < frames_.size() && visit_frame(first.frame, first.record, visit)) first = {first.frame + 1};
}

// Records can be decoded only forwards, so a frame's are kept until it has been read.
void SegmentView::visit_back_from(Position end, const Visitor& visit) {
  for (std::size_t frame = end.frame + (end.record > 0 ? 1 : 0); frame-- > 0;) {
    std::vector<trail::Record> records;
    visit_frame(frame, 0, [&](const trail::Record& record, Position position) {
      if (position < end) records.push_back(record);
      return position < end;
    });
    for (std::size_t place = records.size(); place-- > 0;) {
      if (!visit_record(records[place], {frame, place}, visit)) return;
    }
  }
}

bool SegmentView::visit_frame(std::size_t frame, std::size_t first, const Visitor& visit) {
  if (frames_[frame].damage) throw Error(*frames_[frame].damage);
  if (defined_through_ > frame) defined_through_ = 0;
  for (; defined_through_ < frame; ++defined_through_) {
    if (!frames_[defined_through_].defines_tables) continue;
    load(defined_through_);
    while (decoder_.next() != nullptr) {
    }
  }
  // Until this frame has been read to its end, the decoder is between two states.
  if (frames_[frame].defines_tables) defined_through_ = SIZE_MAX;
  load(frame);
  for (std::size_t place = 0; const trail::Record* record = decoder_.next(); ++place) {
    if (place >= first && !visit_record(*record, {frame, place}, visit)) return false;
  }
  defined_through_ = frame + 1;
  return true;
}

// A malformed value shows only when it is printed.
bool SegmentView::visit_record(const trail::Record& record, Position position, const Visitor& visit) const {
  try {
    return visit(record, position);
  } catch (const Malformed& problem) {
    throw segment_.damage(frames_[position.frame].offset, problem.what());
  }
}

void SegmentView::load(std::size_t frame) {
  segment_.seek(frames_[frame].offset);
  segment_.next_frame(size_);
  decoder_.jump_to(frames_[frame].start);
  decoder_.load_frame(segment_);
}

}  // namespace cairn::logdump
