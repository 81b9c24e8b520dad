// The tables that a path lets through. The receiving end keeps the list, so that its Replicats pass over the schema
// changes of the others.
#pragma once

#include <boost/describe/class.hpp>

#include "common/language/name_pattern.h"
#include "trail/trail.h"

namespace cairn::trail {

// Empty for all.
struct PathSelection {
  std::vector<std::string> included;
  std::vector<std::string> excluded;

  static PathSelection of(const TableSelection& tables);
  bool filters() const { return !included.empty() || !excluded.empty(); }
  TableSelection tables() const;
};

BOOST_DESCRIBE_STRUCT(PathSelection, (), (included, excluded))

void save_received_selection(const Trail& trail, const PathSelection& selection);
// It changes nothing for a trail that was not received.
void narrow_to_received(const Trail& trail, TableSelection& tables);

}  // namespace cairn::trail
