#include "common/postgres/keys.h"

#include <fmt/format.h>

#include "common/postgres/sql.h"
#include "common/text.h"

namespace cairn::postgres {
namespace {

// Comparing these as they are lets an index serve, and spares most rows being turned into text.
constexpr TypeKind kComparable[] = {TypeKind::integer, TypeKind::uuid,      TypeKind::text,        TypeKind::decimal,
                                    TypeKind::date,    TypeKind::timestamp, TypeKind::timestamp_tz};
constexpr std::size_t kMostCompared = 8;

void put_element(std::string& array, const Value& value) {
  array += array.empty() ? '{' : ',';
  if (value.null()) {
    array += "NULL";
    return;
  }
  array += '"';
  for (const char c : value.bytes) {
    if (c == '"' || c == '\\') array += '\\';
    array += c;
  }
  array += '"';
}

}  // namespace

std::string has_key_among(std::span<const KeyColumn> columns, std::span<const Row> keys) {
  if (columns.empty()) return "true";
  std::vector<std::string> arrays(columns.size());
  std::vector<bool> has_null(columns.size());
  for (const Row key : keys) {
    ByteReader values(key);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Value value = take_value(values);
      has_null[i] = has_null[i] || value.null();
      put_element(arrays[i], value);
    }
  }
  std::vector<std::string> stored;
  std::vector<std::string> wanted;
  std::vector<std::string> left;
  std::vector<std::string> right;
  bool equal_means_same = true;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const TypeKind kind = columns[i].kind;
    stored.push_back("t." + identifier(columns[i].name));
    wanted.push_back(fmt::format("k.v{}::{}", i, columns[i].type));
    arrays[i] = fmt::format("unnest({}::text[]) as v{}", literal(arrays[i] + '}'), i);
    const bool compared = !has_null[i] && contains(kComparable, kind) && left.size() < kMostCompared;
    equal_means_same &= compared && (kind == TypeKind::integer || kind == TypeKind::uuid);
    if (!compared) continue;
    left.push_back(stored.back());
    right.push_back(wanted.back());
  }
  if (!equal_means_same) {
    left.push_back(fmt::format("row({})::text collate \"C\"", fmt::join(stored, ", ")));
    right.push_back(fmt::format("row({})::text collate \"C\"", fmt::join(wanted, ", ")));
  }
  return fmt::format("({}) in (select {} from (select {}) k)", fmt::join(left, ", "), fmt::join(right, ", "),
                     fmt::join(arrays, ", "));
}

}  // namespace cairn::postgres
