// What ADD HEARTBEATTABLE and its relatives have set, for all Extracts of a deployment.
#pragma once

#include <optional>

#include "common/deployment/deployment.h"
#include "common/heartbeat.h"

namespace cairn {

// Without any, only the Extracts of flows beat.
std::optional<HeartbeatSettings> find_heartbeat_settings(const Deployment& deployment);
void save_heartbeat_settings(const Deployment& deployment, const HeartbeatSettings& settings);

}  // namespace cairn
