#include "trail/cut.h"

#include <fmt/core.h>

#include <ranges>

#include "trail/writer.h"

namespace cairn::trail {
namespace {

struct Damage {
  Error error;
  Location first_bad;  // offset 0 for a whole segment
};

std::optional<std::uint64_t> known_incarnation(const Trail& trail) {
  try {
    return trail.mark().incarnation;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Damage> find_damage(const Trail& trail) {
  const auto segments = trail.segments();
  auto incarnation = known_incarnation(trail);
  std::optional<SegmentHeader> before;
  std::uint64_t size_before = 0;
  for (const std::uint32_t listed : segments) {
    const std::uint32_t number = before ? before->number + 1 : listed;
    Location reached{number, 0};
    try {
      if (listed != number)
        throw Error(kSegmentMissing, fmt::format("\"{}\" is missing", trail.segment_path(number).string()));
      SegmentReader segment(trail.segment_path(number));
      incarnation = incarnation.value_or(segment.header().incarnation);
      segment.check_belongs(*incarnation, number);
      if (before && segment.header().previous_size != size_before)
        throw segment.damage(0, "the segment before it is cut short");
      size_before = segment.file().size();
      for (reached.offset = segment.offset(); segment.next_frame(size_before);) reached.offset = segment.offset();
      before = segment.header();
    } catch (const Error& error) {
      if (error.code == kFileAccess || error.code == kTrailVersion) throw;
      return Damage{error, reached};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Cut> cut_at_damage(const Trail& trail) {
  std::optional<File> lock = lock_for_writing(trail);
  auto damage = find_damage(trail);
  // Segments that are missing at the end show only in the mark.
  if (!damage) {
    try {
      lock.reset();
      const Writer whole(trail, {});
      return std::nullopt;
    } catch (const Error& error) {
      if ((error.code != kSegmentMissing && error.code != kTrailDamaged) || trail.segments().empty()) throw;
      damage = {error, {trail.segments().back() + 1, 0}};
      lock = lock_for_writing(trail);
    }
  }
  const Location end = damage->first_bad;
  const auto segments = trail.segments();
  if (end <= Location{segments.front(), 0}) {
    throw Error(damage->error.code, damage->error.what(), "Nothing whole comes before that.", damage->error.hint);
  }

  const Path kept = trail.folder() / fmt::format("cut-{}-{}", trail.name(), static_cast<std::int64_t>(now()));
  create_directory(kept);
  for (const std::uint32_t number : segments) {
    const Path segment = trail.segment_path(number);
    if (number == end.segment) copy_durably(segment, kept / segment.filename());
    if (number > end.segment) create_hard_link(segment, kept / segment.filename());
  }
  sync_folder(kept);
  File(trail.mark_path(), File::Mode::replace).sync();  // the writer makes it anew
  for (const std::uint32_t number : segments | std::views::reverse) {
    if (Location{number, 0} >= end) remove_file(trail.segment_path(number));
  }
  lock.reset();
  const Writer writer(trail, {});  // with no mark, it takes the damage for a torn tail
  return Cut{damage->error, writer.last_transaction(), writer.csn(), kept};
}

}  // namespace cairn::trail
