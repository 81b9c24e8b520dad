// An error that a service has replied with.
#pragma once

#include "common/error.h"
#include "common/net/link.h"

namespace cairn::net {

// Whatever is not Cairn's own reply, such as a proxy's, counts as no connection.
Error refusal_in(const Reply& reply, const Address& service);

}  // namespace cairn::net
