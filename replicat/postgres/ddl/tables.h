// The statements that create and alter tables and their columns.
#pragma once

#include "replicat/postgres/ddl/runner.h"

namespace cairn::replicat {

// All that one command did, by which a column is treated like its namesakes in the tables that inherit it.
struct ColumnCommand {
  std::span<const postgres::ObjectChange> changes;
  bool is_emptied = false;  // its table has no rows on the target now, and gets the source's
};

// With its columns, which are among `changes`. Returns false for a partition of a table that the target keeps whole.
bool create_table(DdlRunner& runner, const postgres::SchemaObject& table,
                  std::span<const postgres::ObjectChange> changes);
// Attaches, detaches, inherits and disinherits.
void set_parents(DdlRunner& runner, const postgres::SchemaObject& before, const postgres::SchemaObject& after);

void add_column(DdlRunner& runner, const postgres::SchemaObject& column, const ColumnCommand& command);
// All but its name and clauses. It may drop the default, and then takes that from `change.before`.
void alter_column(DdlRunner& runner, postgres::ObjectChange& change, const ColumnCommand& command);
// After its clauses, since it cannot have a default too.
void add_identity(DdlRunner& runner, const postgres::ObjectChange& change);

}  // namespace cairn::replicat
