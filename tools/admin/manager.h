// The service as a process. It must not call those that look for it: closing its lock's file would release the lock.
#pragma once

#include "common/deployment/deployment.h"
#include "common/net/address.h"

namespace cairn::admin {

// Throws if a service runs already.
File claim_service(const Deployment& deployment);
// The service calls it once it listens.
void announce_service(const Deployment& deployment, const net::Address& address);

struct Service {
  int pid = 0;
  net::Address address;  // as it listens

  // With this machine's name in place of "any".
  net::Address reachable() const;
};

std::optional<Service> find_service(const Deployment& deployment);
// Returns once it listens.
Service start_service(const Deployment& deployment);
// Returns whether it ran.
bool stop_service(const Deployment& deployment);

}  // namespace cairn::admin
