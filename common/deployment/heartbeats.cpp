#include "common/deployment/heartbeats.h"

#include "common/process/status_record.h"

namespace cairn {

std::optional<HeartbeatSettings> find_heartbeat_settings(const Deployment& deployment) {
  return read_record<HeartbeatSettings>(deployment.heartbeat_file());
}

void save_heartbeat_settings(const Deployment& deployment, const HeartbeatSettings& settings) {
  write_record(deployment.heartbeat_file(), settings);
}

}  // namespace cairn
