// Clauses go by names, and are often there to keep something out. These refuse the ways in which a table could slip
// from under them. Each serves for TABLE and for MAP.
#pragma once

#include "common/language/parameters.h"
#include "common/schema_change.h"

namespace cairn::mapping {

// Of the statements that apply, the first with clauses, else the first. Null if there is none.
const TableStatement* governing(const Parameters& parameters, const TableDef& table);

// Another statement matches too, and loses.
void refuse_shadowing(const Parameters& parameters, const TableStatement& winner, const TableDef& table);

// `heir` is what `table` has become, or inherits from it, and another statement has it.
void require_same_clauses(const Parameters& parameters, const TableDef& table, const TableDef& heir);
// The same for a schema change. Returns a note if the table has come under clauses that its rows have not been through.
std::optional<std::string> require_same_clauses(const Parameters& parameters, const TableChange& change);

// Without schema changes in the trail, a column's rename looks like one gone and another new.
void refuse_renamed_column(const Parameters& parameters, const TableDef& before, const TableDef& after);

}  // namespace cairn::mapping
