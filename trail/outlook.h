// Whether the changes that readers have yet to apply are going to fill the trail's disk.
#pragma once

#include <optional>

#include "trail/trail.h"

namespace cairn::trail {

struct Outlook {
  std::uint64_t waiting_bytes = 0;  // from the slowest reader's segment on
  double waiting_seconds = 0;       // since that segment was created
  std::uint64_t free_bytes = 0;

  // If it goes on growing as it has. Nothing while that may be a mere burst.
  std::optional<double> seconds_until_full() const;
  std::optional<Error> warning(const std::string& trail) const;
};

Outlook outlook(const Trail& trail);

}  // namespace cairn::trail
