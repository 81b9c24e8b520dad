// PostgreSQL as a target.
#pragma once

#include "replicat/target.h"

namespace cairn::replicat {

std::unique_ptr<Target> open_postgres_target(const Endpoint& endpoint, const std::string& session_name);

}  // namespace cairn::replicat
