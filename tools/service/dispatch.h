// From a request to its route's reply.
#pragma once

#include "common/error.h"
#include "tools/service/gate.h"
#include "tools/service/route.h"

namespace cairn::service {

// Below the root, or with an empty first segment outside it. A proxy's name before "v2" is left out.
net::Target resource_of(const net::Request& request);
net::Reply failure_reply(const net::Request& request, const Error& error);
// It throws whatever keeps a handler from running, and a handler's errors unless that runs in a child.
net::Reply dispatch(const Deployment& deployment, const net::Request& request, const std::string& address, Gate& gate,
                    const Lookout& lookout);

}  // namespace cairn::service
