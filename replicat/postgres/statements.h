// The SQL that applies changes. A statement for many rows takes one array per column.
#pragma once

#include <string>
#include <vector>

#include "replicat/postgres/encoding.h"

namespace cairn::replicat {

enum class Verb : char {
  insert,
  copy,
  update,   // matches only if no immutable column changes
  replace,  // a delete and an insert; matches only if one does
  remove,
  find,  // many keys; gives the place of each that is found, from 1, and its row's identity

};

struct Shape {
  const Route* route = nullptr;
  Verb verb{};
  bool many = false;
  std::string assigned;  // for an update, or an insert that omits some: per source column, '1' if it gets a value

  bool dense = false;  // many, whose integer keys lie so close that one index scan meets them all

  auto operator<=>(const Shape&) const = default;
};

struct RowStatement {
  std::string sql;
  std::vector<Slot> slots;
};

std::vector<std::size_t> written_columns(const Shape& shape);
RowStatement build_statement(const Shape& shape);

// The table as DML names it, without the tables that inherit from it.
std::string table_reference(const Route& route);

}  // namespace cairn::replicat
