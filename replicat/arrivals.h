// Loads that a path has brought. Their sender could not look at the target, so Replicat does that here.
#pragma once

#include "replicat/target.h"
#include "trail/load.h"

namespace cairn::replicat {

// Throws if one would mix its rows with others, or remove rows that are not its own.
void admit_loads(const trail::Trail& trail, const std::string& replicat, std::uint64_t applied,
                 const Parameters& parameters, Target& target);

}  // namespace cairn::replicat
