// A view keeps a column from changing its type. The source had none in the way, so any on the target are its own.
#pragma once

#include "replicat/postgres/ddl/runner.h"

namespace cairn::replicat {

// Drops the views that use the column, and those that use them, and afterwards creates them again as they were.
void without_views_on(DdlRunner& runner, const postgres::SchemaObject& column, const std::function<void()>& action);

}  // namespace cairn::replicat
