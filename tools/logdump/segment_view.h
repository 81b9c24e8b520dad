// One segment, read forwards and backwards, and around any damage.
#pragma once

#include <functional>

#include "trail/record.h"

namespace cairn::logdump {

class SegmentView {
 public:
  // Of a record: the frame that it is in, and its place there.
  struct Position {
    std::size_t frame = 0;
    std::size_t record = 0;
    auto operator<=>(const Position&) const = default;
  };
  // Returns whether to go on.
  using Visitor = std::function<bool(const trail::Record&, Position)>;

  explicit SegmentView(const Path& path, std::uint64_t limit = UINT64_MAX);

  const Path& path() const { return segment_.file().path(); }
  const trail::SegmentHeader& header() const { return segment_.header(); }
  // Of the first frame that begins at or after the offset.
  Position at_offset(std::uint64_t offset) const;
  Position end() const { return {frames_.size()}; }
  std::uint64_t offset_of(Position position) const;

  // Both throw where they come to damage.
  void visit_from(Position first, const Visitor& visit);
  void visit_back_from(Position end, const Visitor& visit);

 private:
  struct Frame {
    std::uint64_t offset = 0;
    trail::Progress start;
    bool defines_tables = false;
    std::optional<Error> damage;  // then it is no frame, but what lies between two
  };

  bool visit_frame(std::size_t frame, std::size_t first, const Visitor& visit);
  bool visit_record(const trail::Record& record, Position position, const Visitor& visit) const;
  void load(std::size_t frame);

  trail::SegmentReader segment_;
  std::uint64_t size_;
  std::vector<Frame> frames_;
  trail::RecordDecoder decoder_;
  std::size_t defined_through_ = 0;  // the decoder knows the tables of the frames before this one, and no later ones
};

}  // namespace cairn::logdump
