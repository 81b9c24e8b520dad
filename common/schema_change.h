// What one command did to the source's schema, as the trail holds it.
#pragma once

#include <optional>

#include "common/table.h"

namespace cairn {

struct ColumnShape {
  std::int64_t id = 0;  // it survives renames, and is never used again in its table
  std::string name;
  ColumnType type;
  bool nullable = true;
  bool generated = false;
  std::optional<std::string> initial;  // of a column that has just been added: what existing rows have, as text
  bool operator==(const ColumnShape&) const = default;
};

struct TableShape {
  TableName name;
  std::vector<TableName> parents;  // the tables it is a partition of, nearest first
  std::vector<ColumnShape> columns;
  std::vector<std::int64_t> key;    // column ids
  std::vector<TableName> inherits;  // other than as a partition

  TableDef as_def(TableId id) const;
  bool operator==(const TableShape&) const = default;
};

// In terms that any kind of target can follow.
struct TableChange {
  TableId id{};
  std::optional<TableShape> before;  // absent if it is new to the flow
  std::optional<TableShape> after;   // absent if it was dropped
  bool recopied = false;             // its rows are void, and all the new ones follow as inserts
  bool rekeyed = false;              // those may have other keys than before
  bool needs_current_rows = false;   // an outdated copy of its rows might not bear the change

  // "add column note text"
  std::vector<std::string> steps() const;
};

struct SchemaChange {
  std::string command;  // "ALTER TABLE"
  std::vector<TableChange> tables;
  std::vector<std::string> objects;    // all that it did, such as "create index shop.by_day"
  std::vector<std::string> uncarried;  // such as "event trigger audit"
  std::string problem;                 // why the source could not record it
  std::string native;                  // every object before and after, for a target of the same engine
};

std::string encode_schema_change(const SchemaChange& change);
// Throws Malformed.
SchemaChange decode_schema_change(std::string_view text);

}  // namespace cairn
