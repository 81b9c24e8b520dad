#include "common/postgres/keys.h"

#include <fmt/format.h>

#include <utility>

#include "common/postgres/sql.h"
#include "common/text.h"

namespace cairn::postgres {
namespace {

// Comparing these as they are lets an index serve, and spares most rows being turned into text.
constexpr TypeKind kComparable[] = {TypeKind::integer, TypeKind::uuid,      TypeKind::text,        TypeKind::decimal,
                                    TypeKind::date,    TypeKind::timestamp, TypeKind::timestamp_tz};
constexpr std::size_t kMostCompared = 8;

}  // namespace

void TextRows::add(std::size_t column, const Value& value) {
  std::string& array = arrays_[column];
  bytes_ += value.bytes.size() + 3;
  array += array.empty() ? '{' : ',';
  if (!value.present()) {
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

std::string TextRows::take_relation() {
  std::vector<std::string> columns;
  columns.reserve(arrays_.size());
  for (std::string& array : arrays_)
    columns.push_back(
        fmt::format("unnest({}::text[]) as v{}", literal(std::exchange(array, {}) + '}'), columns.size()));
  bytes_ = 0;
  return fmt::format("(select {})", fmt::join(columns, ", "));
}

std::string has_key_among(std::span<const KeyColumn> columns, std::span<const Row> keys) {
  if (columns.empty()) return "true";
  TextRows rows(columns.size());
  std::vector<bool> has_null(columns.size());
  for (const Row key : keys) {
    ByteReader values(key);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Value value = take_value(values);
      has_null[i] = has_null[i] || value.null();
      rows.add(i, value);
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
  return fmt::format("({}) in (select {} from {} k)", fmt::join(left, ", "), fmt::join(right, ", "),
                     rows.take_relation());
}

}  // namespace cairn::postgres
