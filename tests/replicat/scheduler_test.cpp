// Folding and scheduling against plain replay. The model shares no logic with them.
#include "replicat/scheduler.h"

#include <deque>
#include <random>

#include "common/text.h"
#include "replicat/fold.h"
#include "support.h"

namespace cairn::test {
namespace {

using namespace replicat;
using namespace std::chrono_literals;
using Values = std::vector<std::string>;

constexpr std::size_t kColumns = 4;

Values values_of(Row row) {
  Values values;
  for (ByteReader in(row); !in.empty();) {
    const Value value = take_value(in);
    values.emplace_back(value.null() ? "~" : value.unchanged() ? "?" : value.bytes);
  }
  return values;
}

struct ModelTable {
  ModelTable(std::uint64_t id, const std::vector<std::size_t>& key, bool full_images, bool fills_row) {
    def.id = TableId{id};
    def.full_images = full_images;
    target->id = id;
    target->unique_constraints = 1 + id % 2;
    for (std::size_t column = 0; column < kColumns; ++column) {
      def.columns.push_back({.logged = full_images || contains(key, column)});
      target->columns.emplace_back();
    }
    route = {&def, target, {0, 1, 2, 3}, key, {}, !key.empty(), fills_row};
  }

  bool same_row(const Values& one, const Values& other) const {
    if (route.key.empty()) return one == other;
    return std::ranges::all_of(route.key, [&](std::size_t column) { return one[column] == other[column]; });
  }

  // As a strict target does it: the row must be there, and its key must not be.
  Values take(std::vector<Values>& rows, Row locator) const {
    const auto found = std::ranges::find_if(rows, [&](const Values& row) { return same_row(row, values_of(locator)); });
    if (found == rows.end()) FAIL("a row is missing");
    Values row = *found;
    rows.erase(found);
    return row;
  }

  bool collides(const std::vector<Values>& rows, const Values& row) const {
    return !route.key.empty() && std::ranges::any_of(rows, [&](const Values& other) { return same_row(row, other); });
  }

  void put(Row after, const Values& old = {}) {
    Values row = values_of(after);
    for (std::size_t column = 0; column < kColumns; ++column)
      row[column] = row[column] == "?" ? old.at(column) : row[column];
    if (collides(target_rows, row)) FAIL("a duplicate key");
    target_rows.push_back(row);
  }

  void apply(const NetChanges& net) {
    for (const NetChange& row : net.deletes) take(target_rows, row.before);
    std::vector<Values> old;
    old.reserve(net.updates.size());
    for (const NetChange& row : net.updates) old.push_back(take(target_rows, row.before));
    for (std::size_t i = 0; i < old.size(); ++i) put(net.updates[i].after, old[i]);
    for (const NetChange& row : net.inserts) put(row.after);
  }

  void apply(const Change& change) {
    const Values old = change.operation == Operation::insert ? Values{} : take(target_rows, change.locator());
    if (change.operation != Operation::remove) put(change.after, old);
  }

  // Changes the source's rows, and logs the change as PostgreSQL would.
  void change_at_random(std::mt19937& random, Batch& batch) {
    const auto fresh = [&](std::size_t column) -> std::string {
      if (contains(route.key, column)) return std::to_string(random() % (route.key.size() == 1 ? 12 : 4));
      return random() % 4 == 0 ? "~" : std::to_string(random() % (route.key.empty() ? 1 : 1000));
    };
    const auto operation = source_rows.empty() ? Operation::insert
                                               : std::array{Operation::insert, Operation::update, Operation::update,
                                                            Operation::remove}[random() % 4];
    if (operation == Operation::insert) {
      const Values row{fresh(0), fresh(1), fresh(2), fresh(3)};
      if (collides(source_rows, row)) return;
      source_rows.push_back(row);
      return batch.add(route, 1, {operation, {}, row_of(row)});
    }
    const Values old = take(source_rows, row_of(source_rows[random() % source_rows.size()]));
    Values before = old;
    for (std::size_t column = 0; column < kColumns; ++column)
      before[column] = def.columns[column].logged ? old[column] : "?";
    if (operation == Operation::remove) return batch.add(route, 1, {operation, row_of(before), {}});

    Values row = old;
    Values after = old;
    for (std::size_t column = 0; column < kColumns; ++column) {
      if (random() % 3 == 0) {
        after[column] = row[column] = fresh(column);
      } else if (!def.columns[column].logged && random() % 2 == 0) {
        after[column] = "?";
      }
    }
    const bool refused = collides(source_rows, row);
    source_rows.push_back(refused ? old : row);
    if (!refused)
      batch.add(route, 1, {operation, def.full_images || !same_row(old, row) ? row_of(before) : "", row_of(after)});
  }

  TableDef def;
  std::shared_ptr<TargetTable> target = std::make_shared<TargetTable>();
  Route route;
  std::vector<Values> source_rows;
  std::vector<Values> target_rows;
};

struct InFlight {
  Batch batch;
  Plan plan;
};

std::size_t size_of(const std::vector<NetChanges>& tables) {
  std::size_t size = 0;
  for (const auto& table : tables) size += table.deletes.size() + table.updates.size() + table.inserts.size();
  return size;
}

Batch batch_of(const ModelTable& table, const std::vector<std::tuple<Operation, Values, Values>>& changes) {
  Batch batch;
  for (const auto& [operation, before, after] : changes)
    batch.add(table.route, 1, {operation, row_of(before), row_of(after)});
  return batch;
}

constexpr auto kParallel = Scheduler::Mode::parallel;

}  // namespace

TEST_CASE("folded and scheduled batches leave the same rows as plain replay") {
  const auto seed = GENERATE(range(0U, 400U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  std::deque<ModelTable> tables;
  tables.emplace_back(0, std::vector<std::size_t>{0}, false, true);
  tables.emplace_back(1, std::vector<std::size_t>{1, 3}, false, true);
  tables.emplace_back(2, std::vector<std::size_t>{1, 2}, true, true);
  tables.emplace_back(3, std::vector<std::size_t>{2}, false, false);
  tables.emplace_back(4, std::vector<std::size_t>{}, true, true);
  const auto apply = [&](std::vector<NetChanges>& nets) {
    for (const NetChanges& net : std::exchange(nets, {})) tables[net.route->target->id].apply(net);
  };

  Scheduler scheduler;
  std::deque<InFlight> in_flight;
  std::uint64_t committed = 0;
  SteadyClock::time_point time{1h};
  const auto commit_oldest = [&] {
    Plan& plan = in_flight.front().plan;
    apply(plan.free);
    apply(plan.dependent);
    for (const RoutedChange* change : plan.in_order) tables[change->route->target->id].apply(*change);
    in_flight.pop_front();
    ++committed;
  };

  std::size_t changes = 0;
  std::size_t applied = 0;
  std::size_t overtaking = 0;
  for (std::uint64_t number = 1; number <= 30; ++number) {
    InFlight& next = in_flight.emplace_back();
    for (auto count = random() % 60; count > 0; --count)
      tables[random() % tables.size()].change_at_random(random, next.batch);
    if (random() % 8 == 0) scheduler.blame(*tables[random() % tables.size()].target, time);
    const auto mode = random() % 10 != 0  ? kParallel
                      : random() % 2 == 0 ? Scheduler::Mode::barrier
                                          : Scheduler::Mode::exact;
    next.plan = scheduler.plan(next.batch, mode, number, committed, time += 20s);
    changes += next.batch.changes.size();
    applied += size_of(next.plan.free) + size_of(next.plan.dependent) + next.plan.in_order.size();

    // Free rows may run before anything that earlier batches have yet to do.
    if (random() % 4 != 0) {
      if (in_flight.size() > 1) overtaking += size_of(next.plan.free);
      apply(next.plan.free);
    }
    while (in_flight.size() > random() % 5) commit_oldest();
  }
  while (!in_flight.empty()) commit_oldest();

  for (ModelTable& table : tables) {
    std::ranges::sort(table.source_rows);
    std::ranges::sort(table.target_rows);
    REQUIRE(table.target_rows == table.source_rows);
  }
  CHECK(applied < changes);
  CHECK(overtaking > 0);
}

TEST_CASE("only the rows that an uncommitted batch has touched wait for it") {
  const ModelTable table(1, {0}, false, true);
  Batch first = batch_of(table, {{Operation::update, {}, {"1", "a", "a", "a"}}});
  Batch second =
      batch_of(table, {{Operation::update, {}, {"1", "b", "b", "b"}}, {Operation::update, {}, {"2", "b", "b", "b"}}});
  Scheduler scheduler;
  scheduler.plan(first, kParallel, 1, 0, {});
  const Plan plan = scheduler.plan(second, kParallel, 2, 0, {});
  CHECK(values_of(plan.dependent.at(0).updates.at(0).after)[0] == "1");
  CHECK(values_of(plan.free.at(0).updates.at(0).after)[0] == "2");
  CHECK(scheduler.plan(second, kParallel, 3, 2, {}).dependent.empty());
}

TEST_CASE("rows that share a key for a moment are not folded into one") {
  const ModelTable table(1, {0}, true, true);
  Batch shift = batch_of(table, {{Operation::update, {"1", "a", "~", "~"}, {"2", "a", "~", "~"}},
                                 {Operation::update, {"2", "b", "~", "~"}, {"3", "b", "~", "~"}}});
  CHECK(Scheduler().plan(shift, kParallel, 1, 0, {}).in_order.size() == 2);
}

TEST_CASE("a table with other unique values that has failed once has its rows replaced, after the batch before") {
  const ModelTable table(1, {0}, false, true);
  Batch batch =
      batch_of(table, {{Operation::update, {}, {"1", "a", "~", "~"}}, {Operation::update, {}, {"2", "b", "?", "~"}}});
  Scheduler scheduler;
  scheduler.blame(*table.target, {});
  const Plan plan = scheduler.plan(batch, kParallel, 1, 0, {});
  CHECK(plan.free.empty());
  CHECK(values_of(plan.dependent.at(0).inserts.at(0).after)[0] == "1");
  CHECK(values_of(plan.dependent.at(0).updates.at(0).after)[0] == "2");
}

TEST_CASE("a table that fails twice is kept in order for a while, and other tables are not") {
  const ModelTable troubled(1, {0}, false, true);
  const ModelTable other(2, {0}, false, true);
  Batch batch = batch_of(troubled, {{Operation::insert, {}, {"1", "~", "~", "~"}}});
  batch.add(other.route, 1, batch.changes.front());
  Scheduler scheduler;
  const SteadyClock::time_point start{1h};
  CHECK_FALSE(scheduler.blame(*troubled.target, start));
  CHECK(scheduler.blame(*troubled.target, start + 1s));
  const Plan during = scheduler.plan(batch, kParallel, 1, 0, start + 2s);
  CHECK(during.in_order.size() == 1);
  CHECK(during.free.at(0).route == &other.route);
  CHECK(scheduler.plan(batch, kParallel, 2, 1, start + 10min).in_order.empty());
}

}  // namespace cairn::test
