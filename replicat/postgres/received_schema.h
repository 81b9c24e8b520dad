// The schema of a load from another deployment, which has all that its tables need, whatever the target has.
#pragma once

#include "common/postgres/schema_archive.h"

namespace cairn::replicat {

void create_received_schema(const postgres::ProgramLogin& login, postgres::Connection& connection, const Path& folder,
                            const std::optional<std::string>& owner);

}  // namespace cairn::replicat
