// SQLEXEC in PostgreSQL's terms.
#pragma once

#include "common/mapping/clauses.h"
#include "common/postgres/connection.h"

namespace cairn::replicat {

// With $1 for its first parameter. A routine is looked up on the connection's search path.
std::string query_sql(postgres::Connection& connection, const mapping::Query& query);

std::vector<const char*> query_parameters(std::span<const mapping::Datum> values);
mapping::QueryRow first_row(const postgres::Result& result);

}  // namespace cairn::replicat
