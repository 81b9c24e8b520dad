// A table that awaits a load is *stale*: its changes are passed over, since the load's snapshot will have them.
#pragma once

#include "replicat/mapping.h"
#include "trail/load.h"

namespace cairn::replicat {

// From another deployment. Replicat begins anew, which readies the target for it.
struct LoadArrived : Error {
  LoadArrived() : Error(kServerBusy, "a load has arrived") {}
};

class StaleTables {
 public:
  StaleTables(trail::Trail trail, std::string replicat) : trail_(std::move(trail)), replicat_(std::move(replicat)) {}

  // Reads the requests, if any have come or gone.
  void look(std::uint64_t applied);
  // Until the next look.
  void forget();

  bool has(TableId table) const { return !spared_.empty() && spared_.contains(table); }
  bool empty() const { return spared_.empty(); }
  // Null unless it is pending.
  const trail::PendingLoad* load(std::uint64_t id) const;
  // Those that do not wait for a load.
  RouteList live_routes(const TableDef& table, Mapping& mapping) const;
  // The schema is about to differ from the one that the loads were requested for.
  void note_alteration() const;

 private:
  trail::Trail trail_;
  std::string replicat_;
  std::vector<std::uint64_t> listed_;
  std::vector<trail::PendingLoad> loads_;
  boost::unordered_flat_map<TableId, std::vector<TableName>>
      spared_;  // for each stale table, the targets that its load spares
};

// Throws if a Replicat that has come this far lacks a load that is over.
void require_last_load(const trail::Trail& trail, const std::string& replicat, std::uint64_t applied);

}  // namespace cairn::replicat
