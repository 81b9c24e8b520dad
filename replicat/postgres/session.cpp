#include "replicat/postgres/session.h"

#include <fmt/format.h>

#include <map>

#include "common/postgres/keys.h"
#include "common/postgres/sql.h"
#include "common/random.h"
#include "common/text.h"
#include "common/value_text.h"
#include "replicat/postgres/catalog.h"
#include "replicat/postgres/ddl/alter.h"
#include "replicat/postgres/ddl/runner.h"
#include "replicat/postgres/discards.h"
#include "replicat/postgres/owner.h"
#include "replicat/postgres/pipeline.h"
#include "replicat/postgres/queries.h"
#include "replicat/postgres/statements.h"

namespace cairn::replicat {
namespace {

using namespace std::string_view_literals;

// COPY costs two round trips of its own, since it cannot be pipelined.
constexpr std::size_t kCopyFromRows = 500;
constexpr std::size_t kCopyPieceBytes = 64 << 10;
constexpr std::size_t kScanFromRows = 4;
constexpr std::size_t kMergeFromRows = 1000;
constexpr std::size_t kWidestGap = 2;  // between keys, on average
// Each costs the server memory.
constexpr std::size_t kMostStatements = 8000;

// Every row statement is a key lookup, whatever the statistics say. A deadlock is how a dependency between
// batches that keys do not reveal comes to light, so it should be noticed soon.
constexpr const char* kSessionSettings = R"(
  set plan_cache_mode = force_generic_plan; set enable_seqscan = off; set enable_bitmapscan = off;
  set enable_hashjoin = off; set enable_mergejoin = off; set enable_memoize = off;
  set work_mem = '32MB'; set max_parallel_workers_per_gather = 0; set synchronous_commit = off; 
  select set_config('deadlock_timeout', '100ms', false) where has_parameter_privilege('deadlock_timeout', 'set'))";

constexpr const char* kRenewTicket = "select pg_advisory_unlock_all(), pg_advisory_lock($1::int8)";

std::string planner_switch(bool scan) {
  return fmt::format(
      "select set_config('enable_seqscan', '{0}', true), set_config('enable_hashjoin', '{0}', true),"
      " set_config('enable_nestloop', '{1}', true)",
      scan, !scan);
}

std::string merge_switch(bool merge) {
  return fmt::format("select set_config('enable_mergejoin', '{}', true), set_config('enable_nestloop', '{}', true)",
                     merge, !merge);
}

// So they are after a bulk UPDATE or DELETE. The key is unique, which bounds the scan whatever the table holds.
bool are_dense(const Route& route, std::span<const NetChange> rows) {
  if (rows.size() < kMergeFromRows || route.key.size() != 1 || !postgres_table(route).run_as.empty()) return false;
  const Column& key = route.source->columns[route.key.front()];
  if (key.type.kind != TypeKind::integer || route.target_column(route.key.front()).type.kind != TypeKind::integer)
    return false;
  std::int64_t least = INT64_MAX;
  std::int64_t most = INT64_MIN;
  for (const NetChange& row : rows) {
    ByteReader old_key(row.old_key);
    const Value value = take_value(old_key);
    if (!value.present()) return false;
    const std::int64_t number = integer_of(key, value.bytes);
    least = std::min(least, number);
    most = std::max(most, number);
    if (static_cast<std::uint64_t>(most) - static_cast<std::uint64_t>(least) > kWidestGap * rows.size()) return false;
  }
  return true;
}

class PostgresSession : public TargetSession {
 public:
  PostgresSession(const Endpoint& endpoint, const ClaimedCheckpoint& checkpoint)
      : connection_(endpoint, checkpoint.key.session_name()),
        move_checkpoint_{move_checkpoint_sql(checkpoint)},
        discard_{discard_sql(checkpoint.key.table, checkpoint.replicat_id)} {
    enter_replica_mode(connection_);
    const std::string durability = connection_.execute("show synchronous_commit").front().text(0);
    await_flush_.sql = "set local synchronous_commit = " + postgres::literal(durability);
    connection_.execute(kSessionSettings);
    renew_ticket();
  }

  Ticket ticket() const override { return Ticket{ticket_}; }

  void begin() override {
    if (statements_.size() + advances_.size() > kMostStatements) forget_routes();
    pipeline_.run(begin_);
  }

  void wait_for(Ticket ticket) override {
    pipeline_.run(wait_, encoder_.bind_integers({static_cast<std::int64_t>(ticket)}));
  }

  // All deletes come first, because a row that changes partition may reach one target table by two routes.
  void apply(std::span<const NetChanges> tables) override {
    for (const NetChanges& table : tables) remove(*table.route, table.deletes);
    for (const NetChanges& table : tables) update(*table.route, table.updates);
    for (const NetChanges& table : tables) insert(*table.route, table.inserts);
  }

  void apply_in_order(std::span<const RoutedChange* const> changes) override {
    for (const RoutedChange* change : changes) {
      const Route& route = *change->route;
      const NetChange row{change->operation == Operation::insert ? Row{} : change->locator(), change->after};
      if (change->operation == Operation::update) {
        update_one(route, row, change);
      } else {
        run_one(change->operation == Operation::insert ? insert_shape(route, row) : Shape{&route, Verb::remove}, row,
                {&route, change, 1});
      }
    }
  }

  void truncate(std::span<const Route* const> routes) override {
    std::vector<TableName> names;
    for (const Route* route : routes) {
      if (route->share.empty()) {
        names.push_back(route->target->name);
      } else {
        remove_matching(*route, std::array{NetChange{route->share}});
      }
    }
    if (!names.empty()) run_direct(*routes.front(), postgres::emptying_sql(direct(), names));
  }

  void remove_matching(const Route& route, std::span<const NetChange> rows) override {
    std::vector<Value> values;
    unpack_row(rows.front().before, route.columns.size(), values);
    std::vector<postgres::KeyColumn> columns;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i].unchanged()) continue;
      const TargetColumn& column = route.target_column(i);
      columns.push_back({column.name, postgres_table(route).details[route.columns[i]].declared_type, column.type.kind});
    }
    Arena arena;
    std::vector<Row> keys;
    keys.reserve(rows.size());
    for (std::string key; const NetChange& row : rows) {
      key.clear();
      for (ByteReader in(row.before); !in.empty();) {
        if (const Value value = take_value(in); !value.unchanged()) put_value(key, value);
      }
      keys.push_back(arena.keep(key));
    }
    const std::string sql =
        fmt::format("delete from {} t where {}", table_reference(route), postgres::has_key_among(columns, keys));
    const std::string& owner = prepare_runner(route);
    run_direct(route, "set local enable_seqscan = on; set local enable_hashjoin = on;" +
                          (owner.empty() ? sql : as_owner(owner, sql)));
  }

  std::optional<std::vector<std::string>> find_rows(const Route& route, std::span<const NetChange> rows) override {
    // Planning alone may call the owner's functions, and its runner returns no values.
    if (!postgres_table(route).run_as.empty()) return std::nullopt;
    const Statement& query = statement({&route, Verb::find, true});
    const auto result = pipeline_.fetch(query.sql, encoder_.bind_arrays(route, query.slots, rows), {&route});
    std::vector<std::string> found(rows.size());
    for (const auto row : result) found.at(row.number(0) - 1) = row.text(1);
    return found;
  }

  // Users write their queries for the usual search path.
  mapping::QueryRow run_query(const Route& route, const mapping::Query& query,
                              std::span<const mapping::Datum> parameters) override {
    try {
      pipeline_.run(usual_path_);
      Prepared& statement = queries_[&query];
      if (statement.sql.empty()) statement.sql = query_sql(direct(), query);
      pipeline_.ask(statement, query_parameters(parameters), answer_);
      pipeline_.run(own_path_);
      pipeline_.flush();
      return first_row(answer_);
    } catch (const postgres::ServerError& error) {
      if (error.code == kUnreachable) throw;
      const Error failure(
          error.transient() ? error.code : kMappingFailed,
          fmt::format("SQLEXEC {} failed for {}: {}", query.id, route.source->name.text(), error.what()), error.detail,
          "Mend the query or what it uses, then start Replicat again.");
      throw Rejection(failure, {&route}, error.sqlstate);
    }
  }

  void save() override {
    pipeline_.run(save_);
    pipeline_.flush();
  }

  void end_save(bool keep) override {
    if (!keep) {
      direct().execute("rollback to attempt");
      runners_.clear();
    }
    pipeline_.run(release_);
  }

  void discard(const RoutedChange& change, std::string_view state, std::string_view message) override {
    const std::vector<std::string> texts = discard_values(change, state, message);
    BoundValues values;
    for (const std::string& text : texts) {
      values.pointers.push_back(text.data());
      values.lengths.push_back(static_cast<int>(text.size()));
    }
    pipeline_.run(discard_, values);
  }

  void advance(const SequenceAdvance& advance) override {
    const TargetSequence& sequence = *advance.sequence;
    Prepared& statement = advances_[&sequence];
    if (statement.sql.empty()) {
      const std::string name = postgres::identifier(sequence.name);
      statement.sql = fmt::format(
          "select setval({}, $1::int8, $2::int8 = 1) from {}"
          " where last_value {} $1::int8 or (last_value = $1::int8 and $2::int8 = 1 and not is_called)",
          postgres::literal(name), name, sequence.ascending ? '<' : '>');
    }
    pipeline_.run(statement, encoder_.bind_integers({advance.value, advance.issued ? 1 : 0}));
  }

  void flush() override { pipeline_.flush(); }

  // The counts are read before COMMIT is sent. The ticket is given up right behind it, without another round trip.
  void commit(std::uint64_t from, const Commit& to, bool durable, Split split) override {
    if (durable) pipeline_.run(await_flush_);
    pipeline_.run(move_checkpoint_,
                  encoder_.bind_integers({static_cast<std::int64_t>(from), static_cast<std::int64_t>(to.transaction),
                                          static_cast<std::int64_t>(to.csn), static_cast<std::int64_t>(to.time),
                                          static_cast<std::int64_t>(split.from), static_cast<std::int64_t>(split.to)}),
                  {.rows = 1});
    pipeline_.flush();
    pipeline_.run(commit_);
    renew_ticket();
  }

  void roll_back() override {
    pipeline_.direct().execute("rollback");
    runners_.clear();
    renew_ticket();
  }

  void forget_routes() override {
    std::string sql;
    const auto forget = [&](auto& statements) {
      for (const auto& [key, statement] : statements) {
        if (!statement.name.empty()) sql += fmt::format("deallocate \"{}\";", statement.name);
      }
    };
    pipeline_.flush();
    forget(statements_);
    forget(advances_);
    forget(queries_);
    statements_.clear();
    advances_.clear();
    queries_.clear();
    if (!sql.empty()) direct().execute(sql);
  }

  void interrupt() override { connection_.interrupt(); }
  postgres::Connection& direct() { return pipeline_.direct(); }

 private:
  struct Statement : Prepared {
    std::vector<Slot> slots;
  };

  void run_direct(const Route& route, const std::string& sql) {
    postgres::Connection& connection = pipeline_.direct();
    try {
      connection.execute(sql);
    } catch (const postgres::ServerError& error) {
      throw refused({&route, nullptr, sql}, error, error.sqlstate);
    }
  }

  void renew_ticket() {
    pipeline_.run(renew_, encoder_.bind_integers({++ticket_}));
    pipeline_.flush();
  }

  // Returns the role that the route's statements run as, if any.
  const std::string& prepare_runner(const Route& route) {
    const std::string& owner = postgres_table(route).run_as;
    if (!owner.empty() && runners_.insert(owner).second) run_direct(route, create_runner_sql(owner));
    return owner;
  }

  Statement& statement(const Shape& shape) {
    prepare_runner(*shape.route);
    auto known = statements_.find(shape);
    if (known == statements_.end()) {
      auto [sql, slots] = build_statement(shape);
      known = statements_.emplace(shape, Statement{{std::move(sql)}, std::move(slots)}).first;
    }
    return known->second;
  }

  void run_one(const Shape& shape, const NetChange& row, const Expectation& expectation) {
    Statement& found = statement(shape);
    pipeline_.run(found, encoder_.bind_row(*shape.route, found.slots, row.before, row.after), expectation);
  }

  // Without a unique index, only a count for each row proves that each key found exactly one.
  void run_set(Shape shape, std::span<const NetChange> rows) {
    const Route& route = *shape.route;
    shape.many = rows.size() > 1 && (shape.verb == Verb::insert ? has_values(shape) : route.key_is_unique);
    if (shape.many) {
      shape.dense = shape.verb != Verb::insert && are_dense(route, rows);
      Statement& found = statement(shape);
      if (shape.dense) pipeline_.run(start_merging_);
      pipeline_.run(found, encoder_.bind_arrays(route, found.slots, rows), {&route, nullptr, rows.size()});
      if (shape.dense) pipeline_.run(end_merging_);
      return;
    }
    for (const NetChange& row : rows) run_one(shape, row, {&route, nullptr, 1});
  }

  static bool has_values(const Shape& shape) { return !written_columns(shape).empty(); }

  void remove(const Route& route, std::span<const NetChange> rows) {
    if (!route.key.empty() || rows.size() < kScanFromRows || postgres_table(route).has_selective_index ||
        !has_values({&route})) {
      return run_set({&route, Verb::remove}, rows);
    }
    const Statement& scan = statement({&route, Verb::remove, true});
    pipeline_.run(start_scans_);
    pipeline_.run_once(scan, encoder_.bind_arrays(route, scan.slots, rows), {&route, nullptr, rows.size()});
    pipeline_.run(end_scans_);
  }

  // Unchanged values stay as they are, and so does a key that keeps its value.
  static void find_assigned(const Route& route, const NetChange& row, bool key_changes, std::string& assigned) {
    assigned.clear();
    for (ByteReader values(row.after); !values.empty();) assigned += take_value(values).unchanged() ? '0' : '1';
    if (key_changes) return;
    for (const std::size_t column : route.key) assigned[column] = '0';
  }

  void update(const Route& route, std::span<const NetChange> rows) {
    std::map<std::string, std::vector<NetChange>> sets;
    std::string assigned;
    for (const NetChange& row : rows) {
      find_assigned(route, row, row.old_key != row.new_key, assigned);
      sets[assigned].push_back(row);
    }
    for (const auto& [columns, set] : sets) run_set({&route, Verb::update, false, columns}, set);
  }

  void update_one(const Route& route, const NetChange& row, const RoutedChange* change) {
    Shape shape{&route, Verb::update};
    find_assigned(route, row, !change->before.empty() || route.target->observed, shape.assigned);
    bool may_replace = false;
    for (std::size_t column = 0; column < route.columns.size(); ++column) {
      may_replace |= shape.assigned[column] == '1' && route.target_column(column).immutable;
    }
    if (may_replace) {
      run_one(shape, row, {&route, change, std::nullopt, true});
      shape.verb = Verb::replace;
    }
    run_one(shape, row, {&route, change, 1});
  }

  static Shape insert_shape(const Route& route, const NetChange& row) {
    Shape shape{&route, Verb::insert};
    if (route.omits_values) find_assigned(route, row, true, shape.assigned);
    return shape;
  }

  void insert(const Route& route, std::span<const NetChange> rows) {
    if (!route.omits_values) return insert_set({&route, Verb::insert}, rows);
    std::map<Shape, std::vector<NetChange>> sets;
    const auto insert_sets = [&] {
      for (const auto& [shape, set] : std::exchange(sets, {})) insert_set(shape, set);
    };
    for (const NetChange& row : rows) {
      const Shape shape = insert_shape(route, row);
      if (route.is_history && !sets.contains(shape)) insert_sets();
      sets[shape].push_back(row);
    }
    insert_sets();
  }

  void insert_set(const Shape& shape, std::span<const NetChange> rows) {
    const Route& route = *shape.route;
    if (rows.size() < kCopyFromRows || !has_values(shape) || !postgres_table(route).run_as.empty())
      return run_set(shape, rows);
    const Statement& copy = statement({&route, Verb::copy, true, shape.assigned});
    const bool binary = RowEncoder::can_copy_binary(route, copy.slots);
    auto row = rows.begin();
    pipeline_.copy(copy.sql, {&route, nullptr, rows.size()}, [&](std::string& piece) {
      if (binary && row == rows.begin()) piece += "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"sv;
      for (; row != rows.end() && piece.size() < kCopyPieceBytes; ++row) {
        encoder_.append_copy_row(piece, route, copy.slots, binary, row->after);
      }
      if (binary && row == rows.end()) put_fixed<std::int16_t>(piece, -1);
      return row != rows.end();
    });
  }

  postgres::Connection connection_;
  Pipeline pipeline_{connection_};
  RowEncoder encoder_;
  std::map<Shape, Statement> statements_;
  std::map<const mapping::Query*, Prepared> queries_;
  postgres::Result answer_;
  std::set<std::string> runners_;
  std::map<const TargetSequence*, Prepared> advances_;
  std::int64_t ticket_ = static_cast<std::int64_t>(random_id());

  Prepared begin_{"begin"};
  Prepared await_flush_;
  Prepared commit_{"commit"};
  Prepared wait_{"select pg_advisory_xact_lock_shared($1::int8)"};
  Prepared renew_{kRenewTicket};
  Prepared move_checkpoint_;
  Prepared discard_;
  Prepared usual_path_{"set local search_path to default"};
  Prepared own_path_{"set local search_path = pg_catalog, pg_temp"};
  Prepared save_{"savepoint attempt"};
  Prepared release_{"release attempt"};

  Prepared start_merging_{merge_switch(true)};
  Prepared end_merging_{merge_switch(false)};
  Prepared start_scans_{planner_switch(true)};
  Prepared end_scans_{planner_switch(false)};
};

class PostgresSchemaSession : public SchemaSession {
 public:
  PostgresSchemaSession(const Endpoint& endpoint, const ClaimedCheckpoint& checkpoint)
      : rows_(endpoint, checkpoint), catalog_(rows_.direct()) {}

  TargetSession& rows() override { return rows_; }
  TargetCatalog& catalog() override {
    rows_.direct();
    return catalog_;
  }
  void alter(const SchemaChange& change, const SchemaContext& context) override {
    with_usual_plans([&](postgres::Connection& connection) { apply_schema_change(connection, change, context); });
  }
  void run(const std::string& statement, const SchemaContext& context) override {
    with_usual_plans([&](postgres::Connection& connection) { DdlRunner(connection, context, false).run(statement); });
  }

 private:
  // Checking a foreign key or filling a view is no key lookup.
  template <class Action>
  void with_usual_plans(Action action) {
    constexpr const char* kSwitch =
        "set local enable_seqscan = {0}; set local enable_bitmapscan = {0}; set local enable_hashjoin = {0};"
        "set local enable_mergejoin = {0}";
    rows_.direct().execute(fmt::format(kSwitch, "on"));
    action(rows_.direct());
    rows_.direct().execute(fmt::format(kSwitch, "off"));
  }

  PostgresSession rows_;
  PostgresCatalog catalog_;
};

}  // namespace

std::unique_ptr<SchemaSession> open_postgres_schema_session(const Endpoint& endpoint,
                                                            const ClaimedCheckpoint& checkpoint) {
  return std::make_unique<PostgresSchemaSession>(endpoint, checkpoint);
}

void enter_replica_mode(postgres::Connection& connection) {
  try {
    connection.execute(R"(set session_replication_role = replica;
        select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off')");
  } catch (const postgres::ServerError& error) {
    if (error.code != kPrivilege) throw;
    const std::string role = display_name(connection.user());
    throw Error(kPrivilege, fmt::format("role {} may not set session_replication_role on the target", role),
                "Without it, triggers and cascades would fire a second time.",
                fmt::format("As a superuser, run: GRANT SET ON PARAMETER session_replication_role TO {};", role));
  }
}

std::unique_ptr<TargetSession> open_postgres_session(const Endpoint& endpoint, const ClaimedCheckpoint& checkpoint) {
  return std::make_unique<PostgresSession>(endpoint, checkpoint);
}

}  // namespace cairn::replicat
