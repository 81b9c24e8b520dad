// What a user should know before a migration, although it stops no flow.
#pragma once

#include "tools/admin/check.h"

namespace cairn::admin {

// Releases, encodings, collations, extensions and the database's own settings.
void note_differences(Databases& both, Findings& findings);
void note_outside_log(Databases& both, const FlowEnds& ends, std::span<const TableId> tables, Findings& findings);
// Indexes, views, functions and the like, of a whole database.
void note_missing_objects(Databases& both, const FlowEnds& ends, Findings& findings);
void note_cutover_needs(Databases& both, const FlowEnds& ends, Findings& findings);
void estimate(Databases& both, std::span<const TableId> tables, bool loads, const Path& home, Findings& findings);

}  // namespace cairn::admin
