#include "trail/outlook.h"

#include "common/disk.h"
#include "common/error_catalogue.h"
#include "common/text.h"
#include "trail/reader.h"
#include "trail/retention.h"

namespace cairn::trail {
namespace {

constexpr double kShortestTrendSeconds = 5 * 60;
// Enough to last through a night.
constexpr double kWarningSeconds = 12 * 3600;
constexpr std::uint64_t kLittleFreeBytes = 256 << 20;

}  // namespace

std::optional<double> Outlook::seconds_until_full() const {
  if (waiting_seconds < kShortestTrendSeconds || waiting_bytes == 0) return std::nullopt;
  return waiting_seconds * static_cast<double>(free_bytes) / static_cast<double>(waiting_bytes);
}

std::optional<Error> Outlook::warning(const std::string& trail) const {
  const auto left = seconds_until_full();
  const bool has_taken_a_quarter = 3 * waiting_bytes > free_bytes;
  if (!has_taken_a_quarter && free_bytes > kLittleFreeBytes && left.value_or(kWarningSeconds) >= kWarningSeconds) {
    return std::nullopt;
  }
  return Error(kDiskFilling, fmt::format("the disk of trail {} has {} left", trail, format_bytes(free_bytes)),
               fmt::format("{} of the trail cannot be purged yet.{}", format_bytes(waiting_bytes),
                           left ? fmt::format(" At this rate the disk is full in {}.", format_seconds(*left)) : ""),
               std::string(explain(kDiskFilling).remedy));
}

Outlook outlook(const Trail& trail) {
  Outlook found{.free_bytes = disk().free_bytes(trail.folder())};
  const auto segments = trail.segments();
  if (segments.empty()) return found;
  try {
    const std::uint32_t first = segment_after(trail, slowest_reader(trail).value_or(0)).value_or(segments.front());
    found.waiting_bytes = trail.bytes(first);
    found.waiting_seconds = seconds_between(SegmentReader(trail.segment_path(first)).header().created, now());
  } catch (const Error&) {
    found.waiting_bytes = trail.bytes();  // purged meanwhile, or damaged, which its reader reports
  }
  return found;
}

}  // namespace cairn::trail
