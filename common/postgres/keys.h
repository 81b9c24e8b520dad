// Finding rows by a list of keys, the same way on a source and on a target.
#pragma once

#include <span>

#include "common/change.h"
#include "common/table.h"

namespace cairn::postgres {

// Collects rows of text for a statement.
class TextRows {
 public:
  explicit TextRows(std::size_t columns) : arrays_(columns) {}
  // A value that is not present is NULL.
  void add(std::size_t column, const Value& value);
  std::size_t bytes() const { return bytes_; }
  // A subquery with the columns v0, v1 and so on. It needs a row, and leaves none.
  std::string take_relation();

 private:
  std::vector<std::string> arrays_;
  std::size_t bytes_ = 0;
};

struct KeyColumn {
  std::string name;
  std::string type;  // as SQL names it
  TypeKind kind{};
};

// A condition on table alias t. Each key holds one text value per column. A row matches if its text is the same,
// so this also serves for types without equality, and for keyless tables, whose key is the whole row.
std::string has_key_among(std::span<const KeyColumn> columns, std::span<const Row> keys);

}  // namespace cairn::postgres
