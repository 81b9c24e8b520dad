// Holds a schema change to the clauses of TABLE statements.
#pragma once

#include "common/language/parameters.h"
#include "common/schema_change.h"

namespace cairn::extract {

// Takes out the columns that are excluded, and the defaults of those that COLMAP replaces. Throws if a rename would
// let through what is kept out.
void apply_exclusions(SchemaChange& change, const Parameters& parameters);

}  // namespace cairn::extract
