// Resolves MAP statements against the target's catalog: which tables, which columns, which key.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <span>

#include <set>

#include "common/language/parameters.h"
#include "common/process/monitor.h"
#include "replicat/target.h"

namespace cairn::replicat {

using RouteList = std::vector<const Route*>;

class Mapping {
 public:
  // With `reports`, the log tells how each table is applied.
  Mapping(const Parameters& parameters, TargetCatalog& target, Monitor& monitor, bool reports)
      : parameters_(parameters), target_(target), monitor_(monitor), reports_(reports) {}

  // Empty for a table that no MAP wants. Routes live as long as the mapping; so must `table`.
  std::span<const Route> routes(const TableDef& table);

  // Those that a TRUNCATE of the tables empties.
  std::vector<const Route*> truncated(std::span<const TableDef* const> tables,
                                      const std::function<RouteList(const TableDef&)>& live_routes);
  // Ends all routes, since the target's tables have changed.
  void forget();
  // Null unless a MAP gives it the name of a sequence that can be advanced.
  const TargetSequence* sequence(const TableName& name);

 private:
  std::vector<Route> resolve(const TableDef& table);
  Route route_for(const TableDef& table, const TableStatement& statement);
  void find_target(Route& route, const TableStatement& statement);
  void report_shut_out(const TableDef& table, std::span<const Route> routes);

  const Parameters& parameters_;
  TargetCatalog& target_;
  Monitor& monitor_;
  bool reports_;
  std::set<const TableDef*> reported_;
  std::map<TableName, std::shared_ptr<const TargetSequence>> sequences_;
  boost::unordered_flat_map<const TableDef*, std::vector<Route>> routes_;
};

}  // namespace cairn::replicat
