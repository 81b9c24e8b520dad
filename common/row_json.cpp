#include "common/row_json.h"

#include <boost/json/value.hpp>

#include "common/value_text.h"

namespace cairn {

boost::json::object row_json(const TableDef& table, Row row) {
  boost::json::object object;
  std::string scratch;
  ByteReader values(row);
  for (const Column& column : table.columns) {
    const Value value = take_value(values);
    if (value.null()) object[column.name] = nullptr;
    if (value.present()) object[column.name] = value_text(column, value.bytes, scratch);
  }
  return object;
}

}  // namespace cairn
