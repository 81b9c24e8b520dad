// Waiting for a flow to catch up.
#pragma once

#include <optional>

#include "tools/admin/flows.h"

namespace cairn::admin {

// Returns once all that the source committed before the call is committed on the target, with the CSN reached.
// Throws at once if a process that is still needed is not running, and at the end if a table is not captured.
Csn wait_for_flow(const Deployment& deployment, const Flow& flow, std::optional<double> timeout_seconds);

}  // namespace cairn::admin
