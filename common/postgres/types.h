// What Cairn knows about PostgreSQL's types.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/table.h"

namespace cairn::postgres {

// PostgreSQL counts time from 2000-01-01.
inline constexpr std::int64_t kEpochSeconds = 946'684'800;

struct BuiltinType {
  std::string_view name;
  std::uint32_t oid;
  TypeKind kind;
  bool binary_is_text = false;
};

inline constexpr std::uint32_t kTextOid = 25;

// The types whose binary form Cairn can turn into text; null for any other.
const BuiltinType* find_builtin(std::string_view name);

TypeKind kind_of(std::uint32_t oid);

// A built-in type goes by its bare name, any other by "schema.name".
ColumnType column_type(std::string_view schema, std::string_view name, std::int32_t modifier, bool is_enum);

// Whether the type's binary form is the same bytes as its text.
bool binary_is_text(const ColumnType& type);

// A lateral subquery over the pg_attribute row `a`. It resolves domains and yields the base type's
// base_oid, base_modifier, base_schema, base_name, base_is_enum and base_is_array.
extern const std::string_view kBaseTypeSql;

}  // namespace cairn::postgres
