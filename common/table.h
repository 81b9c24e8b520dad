// A captured table as the trail describes it.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cairn {

struct TableName {
  std::string schema;
  std::string table;

  auto operator<=>(const TableName&) const = default;
  // As a user would type it: quoted only where needed.
  std::string text() const;
  // The same as one word for a shell.
  std::string argument() const;
};

// A name as a user would type it.
std::string display_name(std::string_view name);

// The source's id of a table. It survives renames.
enum class TableId : std::uint64_t {};

// A type in engine-neutral terms. Trails store these numbers.
enum class TypeKind : std::uint8_t {
  other,
  boolean,
  integer,
  floating,
  decimal,
  text,
  bytes,
  date,
  time,
  timestamp,
  timestamp_tz,
  uuid,
  json,
  enumeration,
};

std::string_view kind_name(TypeKind kind);

// How a column's values are written. Trails store these numbers.
enum class Encoding : std::uint8_t { text, postgres_binary };

struct ColumnType {
  std::string name;            // the engine's own name; a domain is named by its base type
  std::int32_t modifier = -1;  // the engine's code for length, precision and scale
  TypeKind kind = TypeKind::other;

  bool operator==(const ColumnType&) const = default;
};

struct Column {
  std::string name;
  ColumnType type;
  Encoding encoding = Encoding::text;
  bool logged = false;        // before-images hold it
  bool declared_key = false;  // Extract's KEYCOLS names it
  bool generated = false;     // the source computes it from other columns

  bool retyped = false;  // its type has changed on a source whose schema changes are not captured
  bool token = false;    // no column of the source, but a value that Extract's TOKENS stores
  bool operator==(const Column&) const = default;
};

struct TableDef {
  TableId id{};
  TableName name;
  std::vector<TableName> parents;  // the tables it is a partition of, nearest first
  bool full_images = false;        // every update and delete carries the whole old row
  std::vector<Column> columns;
  bool is_range = false;   // Extract takes one @RANGE of it
  bool rewritten = false;  // its rows are no new ones, but copies that follow a schema change

  bool operator==(const TableDef&) const = default;
  // Its own name, then its parents'.
  std::vector<TableName> names() const;
};

}  // namespace cairn
