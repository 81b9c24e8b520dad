// Turns what the event triggers recorded about one command into the difference that it made.
#pragma once

#include "common/language/name_pattern.h"
#include "extract/postgres/ddl/known_schema.h"

namespace cairn::extract {

// Whether a flow with these tables carries the object, which has its current names.
bool is_followed(const KnownSchema& schema, const TableSelection& tables, const postgres::SchemaObject& object);

// Brings the schema up to date. Returns nothing if the flow has no part in the command.
std::optional<SchemaChange> interpret_command(std::string_view recorded, KnownSchema& schema,
                                              const TableSelection& tables);

}  // namespace cairn::extract
