// Reading a table's rows in their trail encoding.
#pragma once

#include "common/postgres/connection.h"
#include "extract/source.h"

namespace cairn::extract {

// Each value has its column's encoding. `condition` is on table alias t.
void copy_rows(postgres::Connection& connection, const TableDef& table, const std::string& condition,
               const SourceSnapshot::RowSink& sink);

}  // namespace cairn::extract
