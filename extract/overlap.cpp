#include "extract/overlap.h"

#include <fmt/core.h>

#include <algorithm>

namespace cairn::extract {
namespace {

constexpr const char* kRestored = "the source has been restored to an earlier time";

}  // namespace

Overlap::Overlap(Csn confirmed, trail::Landmark last, Csn trail_end)
    : last_(last),
      start_(std::max(confirmed, last.position)),
      trail_end_(trail_end),
      awaits_last_(last.time != Timestamp{} && last.position >= confirmed),
      proven_(start_ >= trail_end) {}

void Overlap::repeated(const trail::Landmark& commit) {
  if (proven_ || commit.position < start_) return;
  if (commit != last_) {
    throw source_diverged(kRestored, fmt::format("It has a commit at {}, of {}, where the trail has another or none.",
                                                 format_csn(commit.position), format_utc(commit.time)));
  }
  awaits_last_ = false;
}

void Overlap::reached(Csn csn) {
  if (proven_ || csn < trail_end_) return;
  if (awaits_last_) {
    throw source_diverged(kRestored, fmt::format("It lacks the commit at {}, of {}, which the trail has.",
                                                 format_csn(last_.position), format_utc(last_.time)));
  }
  proven_ = true;
}

Error source_diverged(const std::string& message, const std::string& detail) {
  return {kSourceDiverged, message, detail,
          std::string("The target and the trail may hold commits that the source has lost. Save those that you need, "
                      "then ") +
              kReloadAll};
}

}  // namespace cairn::extract
