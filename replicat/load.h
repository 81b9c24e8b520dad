// Applies one attempt of a load: its opening, then the pieces of all lanes at once, then what is built after the rows.
// Each lane has a checkpoint of its own, which moves in the same target transaction as a piece.
#pragma once

#include "common/language/parameters.h"
#include "common/process/monitor.h"
#include "replicat/target.h"
#include "trail/load.h"

namespace cairn::replicat {

struct LoadJob {
  const Group& group;
  const Parameters& parameters;
  const trail::PendingLoad& pending;
  std::uint64_t attempt;
  Target& target;
  Monitor& monitor;
  mapping::Header header;  // of the snapshot
};

// Returns whether the load is whole. Otherwise the attempt was paused, or a stop requested.
bool apply_load(const LoadJob& job, const std::stop_token& stop);

}  // namespace cairn::replicat
