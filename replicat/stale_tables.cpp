#include "replicat/stale_tables.h"

#include "common/text.h"
#include "trail/retention.h"

namespace cairn::replicat {

void StaleTables::look(std::uint64_t applied) {
  std::vector<std::uint64_t> listed;
  for (const trail::Load& load : trail::Load::all(trail_)) listed.push_back(load.id());
  if (std::exchange(listed_, listed) == listed) return;
  loads_ = trail::pending_loads(trail_, replicat_, applied);
  const auto has_arrived = [](const auto& pending) { return pending.request.arrival != trail::Arrival::ready; };
  if (std::ranges::any_of(loads_, has_arrived)) throw LoadArrived();
  require_last_load(trail_, replicat_, applied);
  spared_.clear();
  for (const trail::PendingLoad& pending : loads_) {
    for (const trail::LoadTable& table : pending.request.tables) {
      if (!table.keys.empty()) continue;
      std::vector<TableName>& spared = spared_.try_emplace(table.id, table.spared).first->second;
      std::erase_if(spared, [&](const TableName& target) { return !contains(table.spared, target); });
    }
  }
}

void StaleTables::forget() {
  listed_.clear();
  loads_.clear();
  spared_.clear();
}

const trail::PendingLoad* StaleTables::load(std::uint64_t id) const {
  const auto found = std::ranges::find(loads_, id, [](const trail::PendingLoad& known) { return known.load.id(); });
  return found == loads_.end() ? nullptr : &*found;
}

// A stale table may have no routes yet.
RouteList StaleTables::live_routes(const TableDef& table, Mapping& mapping) const {
  const auto spared = spared_.find(table.id);
  RouteList live;
  if (spared != spared_.end() && spared->second.empty()) return live;
  for (const Route& route : mapping.routes(table)) {
    if (spared == spared_.end() || contains(spared->second, route.target->name)) live.push_back(&route);
  }
  return live;
}

void StaleTables::note_alteration() const {
  for (const trail::PendingLoad& pending : loads_) pending.load.note_alteration();
}

void require_last_load(const trail::Trail& trail, const std::string& replicat, std::uint64_t applied) {
  const std::uint64_t loaded = trail::last_load(trail, replicat);
  if (applied >= loaded) return;
  throw Error(
      kTargetRestored, "the target has gone back to before the end of a load",
      fmt::format("It is at transaction {} of trail {}. The load, whose rows the trail does not keep, ended at {}.",
                  applied, trail.name(), loaded),
      std::string("Restore a later backup of the target, or ") + kReloadAll);
}

}  // namespace cairn::replicat
