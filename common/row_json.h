// A row as a JSON object.
#pragma once

#include <boost/json/object.hpp>

#include "common/change.h"
#include "common/table.h"

namespace cairn {

// Values are the source's text, so that no number loses digits. One that was not sent is left out.
boost::json::object row_json(const TableDef& table, Row row);

}  // namespace cairn
