// The wallet's keys, and what still needs each. Callers of those that change it hold the deployment's lock.
#pragma once

#include <map>

#include "common/deployment/deployment.h"

namespace cairn::admin {

// By the key's version. Segments that have been archived are not seen.
std::map<std::uint32_t, std::size_t> segments_per_key(const Deployment& deployment);
// Passwords move to the new key at once, and trails with their next segment.
std::uint32_t renew_master_key(const Deployment& deployment);
void delete_master_key(const Deployment& deployment, std::uint32_t version);

}  // namespace cairn::admin
