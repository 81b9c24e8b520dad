// The statements that create, alter and drop each kind of object. Each does nothing where the target has the result
// already, since the server makes some objects along with others, and a user may have mended things by hand.
#pragma once

#include "replicat/postgres/ddl/runner.h"

namespace cairn::replicat {

void drop_object(DdlRunner& runner, const postgres::SchemaObject& object);
// Those rows of pg_constraint that meet the condition. Returns the statements that add them again.
std::vector<std::string> drop_foreign_keys(DdlRunner& runner, const std::string& condition);
// Also moves it to its schema.
void rename_object(DdlRunner& runner, const postgres::SchemaObject& before, const postgres::SchemaObject& after);
// Not for tables and columns. Returns whether the target has it now.
bool create_object(DdlRunner& runner, const postgres::ObjectChange& change);
// All that is not its name, owner or properties. Not for tables and columns.
void redefine_object(DdlRunner& runner, const postgres::SchemaObject& before, const postgres::SchemaObject& after,
                     std::string_view command);

// These take a new object's absent `before`.
void set_clauses(DdlRunner& runner, const postgres::ObjectChange& change);
void set_owner(DdlRunner& runner, const postgres::ObjectChange& change);
void set_grants_and_comment(DdlRunner& runner, const postgres::ObjectChange& change);

std::string create_index_sql(const postgres::SchemaObject& index, bool concurrently);

}  // namespace cairn::replicat
