// Parameter files for the service's users, who may manage replication but do not own this machine.
#pragma once

#include "common/language/parameters.h"

namespace cairn::admin {

// Refuses what would run programs or write files: new variables, and new places outside the deployment's own.
Parameters parse_remote_parameters(const Deployment& deployment, const Group& group, const std::string& text);
// Empty if there is none. Throws if it may hold a secret.
std::string shown_parameters(const Path& file);

}  // namespace cairn::admin
