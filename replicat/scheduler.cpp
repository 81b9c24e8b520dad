#include "replicat/scheduler.h"

#include <xxhash.h>

#include <algorithm>

#include "replicat/fold.h"

namespace cairn::replicat {
namespace {

using namespace std::chrono_literals;

constexpr auto kBlameLasts = 60s;
constexpr auto kInOrderLasts = 60s;
constexpr std::size_t kKeysBetweenSweeps = 50'000;

struct RouteChanges {
  const Route* route;
  std::vector<const Change*> changes;
};

std::vector<RouteChanges> group_by_route(const Batch& batch) {
  std::vector<RouteChanges> groups;
  boost::unordered_flat_map<const Route*, std::size_t> places;
  for (const RoutedChange& change : batch.changes) {
    const auto [place, added] = places.try_emplace(change.route, groups.size());
    if (added) groups.push_back({change.route});
    groups[place->second].changes.push_back(&change);
  }
  return groups;
}

// Two partitions of one table never hold the same row. Two other sources, or two versions of one, may.
bool hold_different_rows(const TableDef& one, const TableDef& other) {
  return one.id != other.id && !one.parents.empty() && !other.parents.empty() &&
         one.parents.back() == other.parents.back();
}

}  // namespace

Plan Scheduler::plan(Batch& batch, Mode mode, std::uint64_t number, std::uint64_t committed_through,
                     SteadyClock::time_point time) {
  number_ = number;
  committed_through_ = committed_through;
  forget_committed();
  const auto groups = group_by_route(batch);
  // A trigger may read or write any table.
  if (std::ranges::any_of(groups, [](const RouteChanges& group) { return group.route->target->observed; })) {
    mode = Mode::exact;
  }
  if (mode != Mode::parallel) last_barrier_ = number;

  struct TargetUse {
    std::vector<const TableDef*> sources;
    bool in_order = false;
  };
  boost::unordered_flat_map<std::uint64_t, TargetUse> uses;
  std::vector<NetChanges> folded;
  for (const auto& [route, changes] : groups) {
    TargetUse& use = uses[route->target->id];
    use.in_order |=
        mode == Mode::exact || time < tables_[route->target->id].in_order_until ||
        std::ranges::any_of(
            use.sources,
            [source = route->source](const TableDef* other) { return !hold_different_rows(*source, *other); });
    use.sources.push_back(route->source);
    auto net = use.in_order ? std::nullopt : fold(*route, changes, batch.arena);
    use.in_order = !net;
    if (net) folded.push_back(std::move(*net));
  }

  Plan plan;
  for (NetChanges& changes : folded) {
    if (!uses[changes.route->target->id].in_order) place(std::move(changes), plan, time);
  }
  bool any_in_order = false;
  for (const auto& [table, use] : uses) {
    tables_[table].last_batch = number;
    if (use.in_order) tables_[table].last_untracked_batch = number;
    any_in_order |= use.in_order;
  }
  if (!any_in_order) return plan;
  for (const RoutedChange& change : batch.changes) {
    if (uses[change.route->target->id].in_order) plan.in_order.push_back(&change);
  }
  return plan;
}

void Scheduler::place(NetChanges changes, Plan& plan, SteadyClock::time_point time) {
  if (changes.empty()) return;
  const Route& route = *changes.route;
  const std::uint64_t table = route.target->id;
  TableState& state = tables_[table];
  const bool blamed = time < state.blamed_until && route.has_hidden_dependencies();
  if (blamed) replace_updates(changes);
  if (last_barrier_ == number_) return plan.dependent.push_back(std::move(changes));
  if (route.is_history) {
    state.last_untracked_batch = number_;
    return plan.dependent.push_back(std::move(changes));
  }
  bool all_wait = blamed || std::max(last_barrier_, state.last_untracked_batch) > committed_through_;
  if (route.key.empty()) {
    // A delete may want any copy that an earlier batch inserts. Inserts alone need nothing.
    const bool waits = blamed || last_barrier_ > committed_through_ ||
                       (!changes.deletes.empty() && state.last_batch > committed_through_);
    return (waits ? plan.dependent : plan.free).push_back(std::move(changes));
  }

  std::vector<bool> waits;
  waits.reserve(changes.deletes.size() + changes.updates.size() + changes.inserts.size());
  for (const NetChange& row : changes.deletes) waits.push_back(touch(table, row.old_key));
  for (const NetChange& row : changes.updates) {
    const bool moves = row.old_key != row.new_key;
    const bool new_key_waits = moves && touch(table, row.new_key);
    waits.push_back(touch(table, row.old_key) || new_key_waits);
    // A row that moves ties together whatever else happens to its two keys.
    all_wait |= moves && waits.back();
  }
  for (const NetChange& row : changes.inserts) waits.push_back(touch(table, row.new_key));
  if (all_wait) return plan.dependent.push_back(std::move(changes));

  NetChanges dependent{&route};
  auto wait = waits.begin();
  for (const auto rows : {&NetChanges::deletes, &NetChanges::updates, &NetChanges::inserts}) {
    std::erase_if(changes.*rows, [&](const NetChange& row) {
      if (*wait) (dependent.*rows).push_back(row);
      return *wait++;
    });
  }
  if (!changes.empty()) plan.free.push_back(std::move(changes));
  if (!dependent.empty()) plan.dependent.push_back(std::move(dependent));
}

// Returns whether an earlier, uncommitted batch has touched the key.
bool Scheduler::touch(std::uint64_t table, std::string_view key) {
  KeyState& state = keys_[XXH3_64bits_withSeed(key.data(), key.size(), table)];
  if (state.batch != number_) state = {number_, state.batch > committed_through_};
  return state.dependent;
}

void Scheduler::forget_committed() {
  if (keys_.size() < forget_at_) return;
  erase_if(keys_, [&](const auto& entry) { return entry.second.batch <= committed_through_; });
  forget_at_ = 2 * keys_.size() + kKeysBetweenSweeps;
}

bool Scheduler::blame(const TargetTable& table, SteadyClock::time_point time) {
  TableState& state = tables_[table.id];
  const bool again = time < state.blamed_until;
  if (again) state.in_order_until = time + kInOrderLasts;
  state.blamed_until = std::max(time, state.in_order_until) + kBlameLasts;
  return again;
}

}  // namespace cairn::replicat
