#include "replicat/destinations.h"

#include <algorithm>

namespace cairn::replicat {

// A partition that is mapped by its parent's name keeps its own.
std::vector<Destination> destinations(const Parameters& parameters, const TableDef& source) {
  std::vector<Destination> found;
  for (const TableStatement* statement : parameters.statements_for(source)) {
    TableName name = statement->target->resolve(source.name);
    const bool is_shared = !rivals(parameters, *statement, source, name).empty();
    if (!statement->source.matches(source.name)) name.table = source.name.table;
    if (std::ranges::count(found, name, &Destination::name) == 0) found.push_back({name, statement, is_shared});
  }
  return found;
}

std::vector<const TableStatement*> rivals(const Parameters& parameters, const TableStatement& statement,
                                          const TableDef& source, const TableName& target) {
  std::vector<const TableStatement*> found;
  if (!statement.target->keeps_apart(statement.source)) found.push_back(&statement);
  for (const TableStatement& other : parameters.statements) {
    if (other.target->matches(target) && !other.source.matches(source)) found.push_back(&other);
  }
  return found;
}

std::optional<TableName> mapped_name(const Parameters& parameters, const TableDef& source) {
  const auto found = destinations(parameters, source);
  return found.empty() ? std::nullopt : std::optional(found.front().name);
}

}  // namespace cairn::replicat
