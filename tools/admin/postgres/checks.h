// Obstacles that PostgreSQL's catalogs reveal.
#pragma once

#include "tools/admin/check.h"

namespace cairn::admin {

void check_source_access(Databases& both, std::span<const TableId> tables, Findings& findings);
void check_sequences(Databases& both, const FlowEnds& ends, Findings& findings);
// For the checkpoint table.
void check_target_room(postgres::Connection& target, Findings& findings);
void check_target_is_empty(Databases& both, const std::vector<TableName>& tables, bool of_large_objects,
                           Findings& findings);

// The names of those whose pg_class row meets the condition.
std::vector<std::string> tables_where(postgres::Connection& source, std::span<const TableId> tables,
                                      std::string_view condition);

}  // namespace cairn::admin
