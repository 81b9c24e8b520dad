// What follows a load's rows: statistics, then keys, indexes, constraints and triggers.
#pragma once

#include "common/postgres/programs.h"
#include "replicat/target.h"

namespace cairn::replicat {

// After a crash it goes on with what is still missing.
void finish_postgres_load(const postgres::ProgramLogin& login, const LoadEnd& end, const std::stop_token& stop);

}  // namespace cairn::replicat
