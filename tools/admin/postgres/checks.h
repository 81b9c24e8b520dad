// The checks that ask PostgreSQL's catalogs. "check" finds obstacles, and "note" notices.
#pragma once

#include "tools/admin/check.h"

namespace cairn::admin {

void check_source_access(Databases& both, std::span<const TableId> tables, Findings& findings);
void check_sequences(Databases& both, const FlowEnds& ends, Findings& findings);
// For the checkpoint table.
void check_target_room(Databases& both, Findings& findings);
void check_target_is_empty(Databases& both, const std::vector<TableName>& tables, bool of_large_objects,
                           Findings& findings);

// Releases, encodings, collations, extensions and the database's own settings.
void note_differences(Databases& both, Findings& findings);
void note_outside_log(Databases& both, const FlowEnds& ends, std::span<const TableId> tables, Findings& findings);
void note_cutover_needs(Databases& both, Findings& findings);
void estimate(Databases& both, std::span<const TableId> tables, bool loads, const Path& home, Findings& findings);

}  // namespace cairn::admin
