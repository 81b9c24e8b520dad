// Applies one command's difference, in an order in which each statement finds what it needs.
#pragma once

#include "common/postgres/connection.h"
#include "replicat/target.h"

namespace cairn::replicat {

void apply_schema_change(postgres::Connection& connection, const SchemaChange& change, const SchemaContext& context);

// After a load during which the schema changed, in place of pg_dump's outdated second half. `described` is the
// source's schema at the load's snapshot.
void build_missing_parts(postgres::Connection& connection, const std::string& described, const SchemaContext& context);

}  // namespace cairn::replicat
