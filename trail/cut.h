// Cuts a damaged trail back to its last whole transaction before the damage.
#pragma once

#include "common/csn.h"
#include "trail/trail.h"

namespace cairn::trail {

struct Cut {
  Error damage;
  std::uint64_t last_transaction = 0;
  Csn csn{};
  Path kept;  // the folder that has the segments from the damaged one on, as they were
};

// Nothing if it is whole. Its writer must not be running. It can be repeated after an interruption.
std::optional<Cut> cut_at_damage(const Trail& trail);

}  // namespace cairn::trail
