// Table names with wildcards, as TABLE, MAP and --tables take them.
// Unquoted letters fold to lower case. "*" and "?" work inside quotes too, and a backslash escapes them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/table.h"

namespace cairn {

class NamePattern {
 public:
  // "schema.table"
  static NamePattern parse(std::string_view written);
  // A schema alone, standing for all its tables.
  static NamePattern parse_schema(std::string_view written);
  // A table in any schema, or "schema.table".
  static NamePattern parse_loosely(std::string_view written);

  static NamePattern exactly(const TableName& name);

  bool matches(const TableName& name) const;
  // True also for a partition of a matching table.
  bool matches(const TableDef& table) const;
  bool matches_schema(std::string_view schema) const;
  bool has_wildcard() const;
  // Both parts as patterns for SQL's LIKE.
  TableName for_like() const;
  // As a TARGET: "*" stands for the whole of the source's schema or table name.
  TableName resolve(const TableName& source) const;
  // Whether every source table that `sources` matches resolves to a name of its own.
  bool keeps_apart(const NamePattern& sources) const;
  // As it is written in a parameter file.
  std::string text() const;

 private:
  NamePattern(std::string schema, std::string table) : schema_(std::move(schema)), table_(std::move(table)) {}

  std::string schema_;
  std::string table_;
};

// Takes the database from the front of "database.schema.table". Empty if there are fewer parts.
std::string take_container(std::string& written);
// One name without wildcards, such as a column's.
std::string parse_identifier(std::string_view written);
// "schema.table" without wildcards.
TableName parse_table_name(std::string_view written);

// Tables chosen by patterns. An exclusion always wins.
struct TableSelection {
  std::vector<NamePattern> included;
  std::vector<NamePattern> excluded;
  std::vector<NamePattern> within;  // unless it is empty, all that it does not match is excluded too

  bool excludes(const TableDef& table) const;
  bool contains(const TableDef& table) const;
  // Whether it could contain a table of this schema.
  bool reaches_schema(const std::string& schema) const;
};

}  // namespace cairn
