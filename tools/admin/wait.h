// Waiting for a flow to catch up.
#pragma once

#include <stop_token>

#include "common/heartbeat.h"
#include "tools/admin/flows.h"

namespace cairn::admin {

struct Patience {
  std::optional<double> seconds;
  std::stop_token stop;
  std::function<void()> meanwhile;
};

// These throw at once if a process that is still needed is not running.

void wait_for_loads(const Deployment& deployment, const Flow& flow, const Patience& patience);
// Returns once loads are done and all that the source committed before the call is committed on the target, with the
// CSN reached. Throws at the end if a table is not captured. A receiving half waits for what its sender has captured.
Csn wait_for_flow(const Deployment& deployment, const Flow& flow, const Patience& patience);
// Sends a heartbeat of its own, and returns it as it has arrived.
Heartbeat trace_flow(const Deployment& deployment, const Flow& flow, const Patience& patience);
// Until all that is in the trail is durable on the target. Extract need not run.
void wait_for_trail(const Deployment& deployment, const Flow& flow, const Patience& patience);
// Until a transaction of the trail is visible on the target.
void wait_for_transaction(const Deployment& deployment, const Flow& flow, std::uint64_t transaction,
                          const Patience& patience);

}  // namespace cairn::admin
