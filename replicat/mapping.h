// Resolves MAP statements against the target's catalog: which tables, which columns, which key.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <span>

#include "common/language/parameters.h"
#include "common/process/monitor.h"
#include "replicat/target.h"

namespace cairn::replicat {

class Mapping {
 public:
  Mapping(const Parameters& parameters, Target& target, Monitor& monitor)
      : parameters_(parameters), target_(target), monitor_(monitor) {}

  // Empty for a table that no MAP wants. Routes live as long as the mapping; so must `table`.
  std::span<const Route> routes(const TableDef& table);

 private:
  std::vector<Route> resolve(const TableDef& table);
  void find_target(Route& route, const TableStatement& statement);

  const Parameters& parameters_;
  Target& target_;
  Monitor& monitor_;
  boost::unordered_flat_map<const TableDef*, std::vector<Route>> routes_;
};

}  // namespace cairn::replicat
