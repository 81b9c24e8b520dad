#include "tools/admin/postgres/row_hashes.h"

#include <fmt/format.h>

#include "common/postgres/sql.h"
#include "replicat/postgres/catalog.h"

namespace cairn::admin {
namespace {

std::string column_of(const replicat::Route& route, std::size_t column, Side side) {
  return "t." +
         postgres::identifier(side == kSource ? route.source->columns[column].name : route.target_column(column).name);
}

// The binary form is cheaper than text, but holds the ids of users' types, and tells one NaN from another.
std::string comparable(const replicat::Route& route, std::size_t column, Side side) {
  const ColumnType& from = route.source->columns[column].type;
  const ColumnType& to = route.target_column(column).type;
  const replicat::PostgresColumn& details = replicat::postgres_table(route).details[route.columns[column]];
  std::string value = column_of(route, column, side);
  const bool built_in = to.name.find('.') == std::string::npos;
  const bool keeps_text = !built_in || (to.kind == TypeKind::text && to.name != "bpchar");
  if (from != to && keeps_text) return postgres::output_text(value);
  if (from != to && side == kSource) {
    value = fmt::format("({})::{}", postgres::output_text(value),
                        details.is_domain ? details.base_type : details.declared_type);
  }
  const bool binary = to.kind != TypeKind::other && to.kind != TypeKind::enumeration && to.kind != TypeKind::floating;
  return binary ? fmt::format("{}::{}", value, details.base_type) : postgres::output_text(value);
}

// The types' own hash functions will not do: they take 1.0 for 1.00, and fold an int8 into 32 bits.
std::string hash_of(const replicat::Route& route, const std::vector<std::size_t>& columns, Side side) {
  std::vector<std::string> values;
  values.reserve(columns.size());
  for (const std::size_t column : columns) values.push_back(comparable(route, column, side));
  return fmt::format("hash_array_extended(array[record_send(row({}))], 0)", fmt::join(values, ", "));
}

}  // namespace

RowHashes row_hashes(const replicat::Route& route, const std::vector<std::size_t>& all,
                     const std::vector<std::size_t>& key, Side side) {
  RowHashes hashes{hash_of(route, all, side), hash_of(route, key, side)};
  for (const std::size_t column : key)
    hashes.key_values += ", " + postgres::output_text(column_of(route, column, side));
  return hashes;
}

}  // namespace cairn::admin
