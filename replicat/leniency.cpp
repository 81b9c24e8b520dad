#include "replicat/leniency.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <list>

#include "replicat/scheduler.h"
#include "replicat/settler.h"

namespace cairn::replicat {
namespace {

using Changes = std::vector<RoutedChange>;

// After a failure, those before it are applied again.
constexpr std::size_t kChangesPerSavepoint = 256;

std::string_view key_of(const Route& route, Row row, Arena& arena) {
  std::string key;
  ByteReader values(row);
  std::size_t next = 0;
  for (const std::size_t column : route.key) {
    for (; next < column; ++next) take_value(values);
    put_value(key, take_value(values));
    ++next;
  }
  return arena.keep(key);
}

std::vector<const RoutedChange*> pointers_to(std::span<const RoutedChange> changes) {
  std::vector<const RoutedChange*> pointers;
  pointers.reserve(changes.size());
  for (const RoutedChange& change : changes) pointers.push_back(&change);
  return pointers;
}

// The first change, by each of the routes that are still to map it.
std::span<const RoutedChange> first_twins(std::span<const RoutedChange> changes) {
  const RoutedChange& first = changes.front();
  const auto is_twin = [&](const RoutedChange& other) {
    return first.origin != nullptr && other.origin != nullptr && other.transaction == first.transaction &&
           other.route != first.route && other.origin->header.number == first.origin->header.number;
  };
  return {changes.begin(), std::ranges::find_if_not(changes.subspan(1), is_twin)};
}

// What the target has when a change comes.
struct Presence {
  bool row = false;    // under the key that the change finds it by, or inserts
  bool rival = false;  // under the other key that an update gives it
};

// The SQLSTATE that the change would fail with, if any.
std::string_view collision_of(const Change& change, Presence found) {
  if (change.operation == Operation::insert) return found.row ? kRowIsDuplicate : "";
  return !found.row ? kRowIsMissing : found.rival ? kRowIsDuplicate : "";
}

// What a colliding change is to be applied as, if a switch says so.
std::optional<Changes> substitute(const RoutedChange& change, Presence found, Arena& arena) {
  const ErrorRules& rules = *change.route->errors;
  const auto as = [&](Operation operation, Row before, Row after) {
    return RoutedChange{{operation, before, after}, change.route, change.transaction};
  };
  if (change.operation == Operation::update && !found.row && !found.rival &&
      (rules.handles_collisions || rules.inserts_missing_updates)) {
    std::string whole;
    put_merged(whole, change.locator(), change.after);
    if (!has_unchanged(whole)) return Changes{as(Operation::insert, {}, arena.keep(whole))};
  }
  if (!rules.handles_collisions) return std::nullopt;
  if (found.row && found.rival)
    return Changes{as(Operation::remove, change.before, {}), as(Operation::update, {}, change.after)};
  if (found.row || found.rival) return Changes{as(Operation::update, {}, change.after)};
  return Changes{};
}

class Lenient {
 public:
  Lenient(TargetSession& session, Batch& batch, Tally& tally)
      : session_(session), batch_(batch), tally_(tally), settler_(session, batch.arena, tally) {}

  void run(bool exact) {
    if (map_or_apply()) return;
    if (exact || !look_up_keys()) return apply_all();
    screen();
    const Plan plan = Scheduler().plan(batch_, Scheduler::Mode::barrier, 1, 0, SteadyClock::now());
    session_.apply(plan.dependent);
    session_.apply_in_order(plan.in_order);
    session_.flush();
  }

  // The table may have no index to screen it by.
  void insert() {
    if (map_or_apply() || batch_.changes.empty()) return;
    NetChanges rows{batch_.changes.front().route};
    for (const RoutedChange& change : batch_.changes) rows.inserts.push_back({{}, change.after});
    if (try_all_or_none(session_, [&] { session_.apply({&rows, 1}); })) apply_all();
  }

 private:
  // A query must see all changes before its own, so with any, this applies the batch too, and returns true.
  bool map_or_apply() {
    const Changes given = std::exchange(batch_.changes, {});
    std::list<Changes> runs(1);  // the session looks at them until it is flushed
    for (std::span rest(given); !rest.empty();) {
      const auto twins = first_twins(rest);
      rest = rest.subspan(twins.size());
      if (std::ranges::any_of(twins, [](const RoutedChange& change) { return change.route->has_queries; })) {
        apply_each(runs.back());
        runs.emplace_back();
      }
      const std::size_t first = runs.back().size();
      for (const RoutedChange& change : twins) settler_.map(change, runs.back());
      put_deletes_first(std::span(runs.back()).subspan(first));
    }
    if (runs.size() == 1) {
      batch_.changes = std::move(runs.back());
      return false;
    }
    apply_each(runs.back());
    session_.flush();
    return true;
  }

  void apply_all() {
    const Changes given = std::exchange(batch_.changes, {});
    apply_each(given);
    session_.flush();
  }

  struct Keys {
    const Route* route = nullptr;
    boost::unordered_flat_map<std::string_view, std::size_t, std::hash<std::string_view>> places;
    std::vector<NetChange> sought;
    std::vector<std::string> found;  // by place: the row's identity, or nothing
  };

  struct Places {
    Keys* keys = nullptr;  // null for a change that is not screened
    std::size_t old_key = 0;
    std::size_t new_key = 0;
  };

  std::size_t place_of(Keys& keys, Row row) {
    const auto [entry, is_new] = keys.places.try_emplace(key_of(*keys.route, row, batch_.arena), keys.sought.size());
    if (is_new) keys.sought.push_back({row});
    return entry->second;
  }

  // Fails where the bytes of keys do not tell what will happen.
  bool look_up_keys() {
    for (const RoutedChange& change : batch_.changes) {
      const Route& route = *change.route;
      Places& places = places_.emplace_back();
      Keys& keys = tables_[route.target->id];
      if (route.target->observed) return false;
      if (const Route* first = keys.route;
          first != nullptr && first != &route && (route.errors != nullptr || first->errors != nullptr))
        return false;
      keys.route = &route;
      if (route.errors == nullptr || (!route.key_is_unique && !route.errors->handles_collisions)) continue;
      if (!route.key_is_unique) return false;
      places.keys = &keys;
      places.old_key = places.new_key = place_of(keys, change.locator());
      if (!change.before.empty() && !change.after.empty()) places.new_key = place_of(keys, change.after);
    }
    for (auto& [id, keys] : tables_) {
      if (keys.sought.empty()) continue;
      auto found = session_.find_rows(*keys.route, keys.sought);
      if (!found) return false;
      keys.found = std::move(*found);
      // Such as 1.0 and 1.00, which are one key to the target.
      boost::unordered_flat_set<std::string_view, std::hash<std::string_view>> rows;
      for (const std::string& row : keys.found) {
        if (!row.empty() && !rows.insert(row).second) return false;
      }
    }
    return true;
  }

  void screen() {
    const Changes given = std::exchange(batch_.changes, {});
    for (std::size_t i = 0; i < given.size(); ++i) {
      const RoutedChange& change = given[i];
      const auto [keys, old_key, new_key] = places_[i];
      if (keys == nullptr) {
        batch_.changes.push_back(change);
        continue;
      }
      const Presence found{!keys->found[old_key].empty(), new_key != old_key && !keys->found[new_key].empty()};
      const std::string_view state = collision_of(change, found);
      if (state.empty()) {
        batch_.changes.push_back(change);
      } else if (const auto instead = substitute(change, found, batch_.arena)) {
        ++tally_.of(change.route->counts).collisions;
        if (instead->empty()) continue;
        batch_.changes.insert(batch_.changes.end(), instead->begin(), instead->end());
      } else {
        const Attempt attempt{change.route, &change};
        settler_.pass_over(change,
                           state == kRowIsMissing
                               ? wrong_count(attempt, 1, 0)
                               : refused(attempt, {kRowDuplicate, "the target has a row with that key"}, state));
        continue;
      }
      keys->found[old_key].clear();
      if (change.operation != Operation::remove) keys->found[new_key] = "new";
    }
  }

  void apply_each(std::span<const RoutedChange> rest) {
    if (std::ranges::none_of(rest, [](const RoutedChange& change) { return change.route->errors != nullptr; })) {
      batch_.changes.insert(batch_.changes.end(), rest.begin(), rest.end());
      return session_.apply_in_order(pointers_to(rest));
    }
    while (!rest.empty()) {
      const auto run = rest.first(std::min(rest.size(), kChangesPerSavepoint));
      const auto failure = attempt(run);
      if (failure && (failure->change == nullptr || failure->route->errors == nullptr)) throw Rejection(*failure);
      const std::size_t good = failure ? failure->change - run.data() : run.size();
      if (failure) {
        if (const auto again = attempt(run.first(good))) throw Rejection(*again);
        settle(run[good], *failure);
      }
      rest = rest.subspan(good + (failure ? 1 : 0));
    }
  }

  std::optional<Rejection> attempt(std::span<const RoutedChange> changes) {
    auto failure = try_all_or_none(session_, [&] { session_.apply_in_order(pointers_to(changes)); });
    if (!failure) batch_.changes.insert(batch_.changes.end(), changes.begin(), changes.end());
    return failure;
  }

  // The failure tells only half of what the target has, and trying tells the rest.
  void settle(const RoutedChange& change, Rejection failure) {
    const Route& route = *change.route;
    const bool moves = !change.before.empty() && !change.after.empty() &&
                       key_of(route, change.before, batch_.arena) != key_of(route, change.after, batch_.arena);
    std::vector<Presence> guesses;
    if (failure.state == kRowIsMissing && moves) guesses.push_back({false, true});
    if (failure.state == kRowIsMissing) guesses.emplace_back();
    if (failure.state == kRowIsDuplicate && route.key_is_unique && (moves || change.operation == Operation::insert)) {
      guesses.push_back({true, moves});
    }
    for (const Presence guess : guesses) {
      const auto instead = substitute(change, guess, batch_.arena);
      if (!instead) continue;
      const auto next = attempt(*instead);
      if (!next) {
        ++tally_.of(route.counts).collisions;
        return;
      }
      if (next->state == kRowIsMissing) continue;
      failure = *next;
      break;
    }
    settler_.pass_over(change, failure);
  }

  TargetSession& session_;
  Batch& batch_;
  Tally& tally_;
  Settler settler_;
  std::map<std::uint64_t, Keys> tables_;  // by target
  std::vector<Places> places_;            // for each change
};

}  // namespace

bool is_lenient(const Batch& batch) {
  return std::ranges::any_of(batch.changes, [](const RoutedChange& change) { return change.route->is_lenient(); });
}

void apply_leniently(TargetSession& session, Batch& batch, bool exact, Tally& tally) {
  Lenient(session, batch, tally).run(exact);
}

void insert_leniently(TargetSession& session, Batch& batch, Tally& tally) { Lenient(session, batch, tally).insert(); }

void set_aside(TargetSession& session, Batch& batch, const Verdict& verdict, Tally& tally) {
  Settler settler(session, batch.arena, tally);
  for (const RoutedChange& change : std::exchange(batch.changes, {}))
    settler.set_aside(change, verdict.cause, verdict.action == ErrorAction::except_transaction);
  session.flush();
}

}  // namespace cairn::replicat
