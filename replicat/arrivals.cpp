#include "replicat/arrivals.h"

#include "common/text.h"
#include "trail/retention.h"

namespace cairn::replicat {
namespace {

// Finds each table's targets. Returns whether any is missing.
bool check_targets(trail::LoadRequest& request, const Parameters& parameters, TargetCatalog& catalog) {
  bool lacks_table = false;
  std::vector<std::string> filled;
  for (trail::LoadTable& table : request.tables) {
    table.targets.clear();
    table.spared.clear();
    for (const Destination& destination : destinations(parameters, {table.id, table.name, table.parents})) {
      auto found = catalog.describe(destination.name);
      // The target may be partitioned in another way, or not at all.
      for (auto parent = table.parents.begin(); !found && parent != table.parents.end(); ++parent) {
        if (const auto name = mapped_name(parameters, {.name = *parent})) found = catalog.describe(*name);
      }
      const TableName& name = found ? found->name : destination.name;
      const bool has_rows = found && catalog.has_rows(*found);
      const bool spared = has_rows && !destination.statement->mirrors();
      const bool is_shared = destination.is_shared || name != destination.name;
      if (has_rows && !spared && (!request.replaces || is_shared) && !contains(filled, name.text()))
        filled.push_back(name.text());
      (spared ? table.spared : table.targets).push_back(name);
      lacks_table |= !found;
    }
  }
  if (filled.empty()) return lacks_table;
  throw Error(kTargetHasRows, "a load has arrived, and the target has rows in " + listed(filled),
              request.replaces ? "Other tables may feed them too." : "",
              "Empty those tables, or leave them out with MAPEXCLUDE. Then start Replicat again.");
}

}  // namespace

void admit_loads(const trail::Trail& trail, const std::string& replicat, std::uint64_t applied,
                 const Parameters& parameters, Target& target) {
  for (const trail::Load& load : trail::Load::all(trail)) {
    // It may have come before any Replicat was added.
    auto request = load.request();
    if (!request || request->arrival != trail::Arrival::unchecked || trail::find_reader(trail, request->replicat))
      continue;
    request->replicat = replicat;
    load.amend(*request);
  }
  for (auto& [load, request] : trail::pending_loads(trail, replicat, applied)) {
    // Saved apart, since once the tables exist nothing tells who has made them.
    if (request.arrival == trail::Arrival::unchecked) {
      if (!check_targets(request, parameters, target.catalog())) target.forget_schema(load.folder());
      request.arrival = trail::Arrival::checked;
      load.amend(request);
    }
    if (request.arrival == trail::Arrival::checked) {
      target.create_schema(load.folder(), parameters.ddl_owner);
      request.arrival = trail::Arrival::ready;
      load.amend(request);
    }
  }
}

}  // namespace cairn::replicat
