// Where MAP statements send a table, as far as names alone tell.
#pragma once

#include "common/language/parameters.h"

namespace cairn::replicat {

struct Destination {
  TableName name;
  const TableStatement* statement = nullptr;
  bool is_shared = false;  // other source tables may feed it too

  // Whether it has rows that the source's table could not bring back.
  bool has_other_rows() const { return is_shared || !statement->mirrors(); }
};

// Each target once, in file order.
std::vector<Destination> destinations(const Parameters& parameters, const TableDef& source);

// The statements that may send other tables to this target, this one included.
std::vector<const TableStatement*> rivals(const Parameters& parameters, const TableStatement& statement,
                                          const TableDef& source, const TableName& target);

// Where the first MAP that matches sends a table or a sequence.
std::optional<TableName> mapped_name(const Parameters& parameters, const TableDef& source);
inline std::optional<TableName> mapped_name(const Parameters& parameters, const TableName& source) {
  return mapped_name(parameters, TableDef{.name = source});
}

}  // namespace cairn::replicat
