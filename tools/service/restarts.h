// AUTOSTART and AUTORESTART.
#pragma once

#include <stop_token>

#include "common/language/manager.h"

namespace cairn::service {

// Without a rule, only a process that has vanished is restarted: an abend with a cause would mostly recur.
void keep_groups_running(const Deployment& deployment, const ManagerParameters& manager, const std::stop_token& stop);

}  // namespace cairn::service
