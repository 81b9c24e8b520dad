#include "common/postgres/types.h"

#include <fmt/core.h>

#include <algorithm>

namespace cairn::postgres {
namespace {

// Object ids of built-in types are the same in every release.
constexpr BuiltinType kBuiltins[] = {
    {"bool", 16, TypeKind::boolean},
    {"bytea", 17, TypeKind::bytes},
    {"int8", 20, TypeKind::integer},
    {"int2", 21, TypeKind::integer},
    {"int4", 23, TypeKind::integer},
    {"text", kTextOid, TypeKind::text, true},
    {"json", 114, TypeKind::json, true},
    {"float4", 700, TypeKind::floating},
    {"float8", 701, TypeKind::floating},
    {"bpchar", 1042, TypeKind::text, true},
    {"varchar", 1043, TypeKind::text, true},
    {"date", 1082, TypeKind::date},
    {"time", 1083, TypeKind::time},
    {"timestamp", 1114, TypeKind::timestamp},
    {"timestamptz", 1184, TypeKind::timestamp_tz},
    {"numeric", 1700, TypeKind::decimal},
    {"uuid", 2950, TypeKind::uuid},
    {"jsonb", 3802, TypeKind::json},
};

}  // namespace

const std::string_view kBaseTypeSql = R"(lateral (
  with recursive chain (oid, modifier) as (
      select a.atttypid, a.atttypmod
    union all
      select d.typbasetype, d.typtypmod from chain, lateral (
        select typbasetype, typtypmod from pg_type where oid = chain.oid and typtype = 'd' offset 0) d)
  select chain.oid as base_oid, chain.modifier as base_modifier, t.*
  from chain, lateral (
    select (select nspname from pg_namespace where oid = typnamespace) as base_schema, typname as base_name,
           typtype = 'e' as base_is_enum, typcategory = 'A' as base_is_array
    from pg_type where oid = chain.oid and typtype <> 'd' offset 0) t) base)";

const BuiltinType* find_builtin(std::string_view name) {
  const auto* found = std::ranges::find(kBuiltins, name, &BuiltinType::name);
  return found == std::end(kBuiltins) ? nullptr : found;
}

TypeKind kind_of(std::uint32_t oid) {
  const auto* found = std::ranges::find(kBuiltins, oid, &BuiltinType::oid);
  return found == std::end(kBuiltins) ? TypeKind::other : found->kind;
}

ColumnType column_type(std::string_view schema, std::string_view name, std::int32_t modifier, bool is_enum) {
  if (schema != "pg_catalog") {
    return {fmt::format("{}.{}", schema, name), modifier, is_enum ? TypeKind::enumeration : TypeKind::other};
  }
  const BuiltinType* builtin = find_builtin(name);
  return {std::string(name), modifier, builtin != nullptr ? builtin->kind : TypeKind::other};
}

bool binary_is_text(const ColumnType& type) {
  const BuiltinType* builtin = find_builtin(type.name);
  return type.kind == TypeKind::enumeration || (builtin != nullptr && builtin->binary_is_text);
}

}  // namespace cairn::postgres
