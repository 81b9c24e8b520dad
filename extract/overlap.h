// The stretch of the source's log that the trail has, although the source does not know that it has.
//
// A source that has crashed forgets the last confirmations. So does one that was restored to an earlier time, and once
// that has written past the trail's end, nothing else tells the two apart. So the trail's last commit is asked for
// again: it must come, and no other before the trail's end.
#pragma once

#include "common/error.h"
#include "trail/segment.h"

namespace cairn::extract {

class Overlap {
 public:
  Overlap() = default;
  Overlap(Csn confirmed, trail::Landmark last, Csn trail_end);

  // The source is to send the commits that begin here or later.
  Csn start() const { return start_; }
  // Until then, nothing may be written to the trail or confirmed to the source.
  bool proven() const { return proven_; }

  // Both throw if the source's history is not the trail's.
  void repeated(const trail::Landmark& commit);
  // Every commit before `csn` has been sent.
  void reached(Csn csn);

 private:
  trail::Landmark last_;
  Csn start_{};
  Csn trail_end_{};
  bool awaits_last_ = false;
  bool proven_ = true;
};

Error source_diverged(const std::string& message, const std::string& detail);

}  // namespace cairn::extract
