// The ways out when changes are missing for good. Callers hold the deployment's lock.
#pragma once

#include "tools/admin/flows.h"

namespace cairn::admin {

// Gives the flow a new slot, trail and checkpoint, and copies every table again. Its parameters and logins stay.
// If that is interrupted, the flow cannot be started until it has been done again.
Survey reload_all(const Deployment& deployment, const Flow& flow, LoadOptions options);

struct LostFlow {
  std::string name;
  Endpoint source;
  Endpoint target;
  std::optional<std::string> slot;  // where several could be its own
};

// Removes what a flow whose deployment is lost has left in its databases, and returns that in words.
// Nothing tells it from another deployment's stopped flow of that name, so without `force` this only throws the list.
std::vector<std::string> remove_lost_flow(const Deployment& deployment, const LostFlow& flow, bool force);

}  // namespace cairn::admin
