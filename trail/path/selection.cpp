#include "trail/path/selection.h"

#include "common/deployment/record.h"
#include "common/text.h"

namespace cairn::trail {

PathSelection PathSelection::of(const TableSelection& tables) {
  PathSelection selection;
  for (const NamePattern& pattern : tables.included) selection.included.push_back(pattern.text());
  for (const NamePattern& pattern : tables.excluded) selection.excluded.push_back(pattern.text());
  if (contains(selection.included, "*.*")) selection.included.clear();
  return selection;
}

TableSelection PathSelection::tables() const {
  TableSelection tables{{NamePattern::parse("*.*")}};
  for (const std::string& pattern : included) tables.within.push_back(NamePattern::parse(pattern));
  for (const std::string& pattern : excluded) tables.excluded.push_back(NamePattern::parse(pattern));
  return tables;
}

void save_received_selection(const Trail& trail, const PathSelection& selection) {
  write_record(trail.side_file("tables"), selection);
}

void narrow_to_received(const Trail& trail, TableSelection& tables) {
  const TableSelection received =
      read_record<PathSelection>(trail.side_file("tables")).value_or(PathSelection{}).tables();
  tables.within = received.within;
  tables.excluded.insert(tables.excluded.end(), received.excluded.begin(), received.excluded.end());
}

}  // namespace cairn::trail
