#include "common/postgres/snapshot.h"

#include <fmt/format.h>

#include "common/error_catalogue.h"
#include "common/postgres/sql.h"
#include "common/random.h"
#include "common/text.h"
#include "common/threads.h"

namespace cairn::postgres {
namespace {

constexpr auto kWatchInterval = std::chrono::milliseconds(200);

// A backend whose client has given way must notice it soon, and one that cannot have its lock must not queue.
constexpr const char* kReading = R"(
set client_connection_check_interval = '100ms'; set lock_timeout = '1s';
set enable_seqscan = off; set max_parallel_workers_per_gather = 0;)";

// A suspended process cannot give way, so the server ends a reader that holds a table's lock and takes nothing.
constexpr const char* kWhileLocked =
    "set local idle_in_transaction_session_timeout = '10s'; set local tcp_user_timeout = '10s';";

void begin(Connection& connection, const std::string& snapshot) {
  try {
    connection.execute("begin isolation level repeatable read read only;" +
                       (snapshot.empty() ? "" : "set transaction snapshot " + literal(snapshot)));
  } catch (const ServerError& error) {
    if (error.code != kStatementFailed) throw;
    throw Error(kUnreachable, "the connection that held the snapshot has been lost", error.what());
  }
}

// Locked, dropped or renamed, itself or one of its columns.
bool shows_disturbance(const ServerError& error) {
  constexpr std::string_view kStates[] = {"55P03", "40P01", "42P01", "42703", "3F000"};
  return contains(kStates, error.sqlstate);
}

}  // namespace

Error disturbed(const std::string& table, std::string detail) {
  return {kTableDisturbed, table + " is locked, or was altered or truncated while it was being read", std::move(detail),
          std::string(explain(kTableDisturbed).remedy)};
}

ExportedSnapshot::ExportedSnapshot(const Endpoint& endpoint, std::chrono::milliseconds patience,
                                   const std::stop_token& stop)
    : connection_(endpoint, "cairn", Connection::Mode::replication) {
  const std::stop_callback on_stop(stop, [&] { connection_.interrupt(); });
  connection_.execute(fmt::format("set lock_timeout = {}", patience.count()));
  try {
    const auto slot = connection_.execute(fmt::format(
        "CREATE_REPLICATION_SLOT cairn_snapshot_{:x} TEMPORARY LOGICAL pgoutput (SNAPSHOT 'export')", random_id()));
    csn_ = parse_csn(slot.front().text(1));
    name_ = slot.front().text(2);
  } catch (const ServerError& error) {
    if (error.sqlstate == "53400") {
      throw Error(kServerBusy, "the source has no replication slot free for a snapshot", "",
                  "Drop one that is unused, or raise max_replication_slots and restart the source.");
    }
    if (error.sqlstate != "55P03") throw;
    throw Error(kSnapshotDelayed, "a snapshot has to wait for transactions that are open on the source",
                open_transactions(connection_), "End them, or wait until they end.");
  }
}

Snapshot::Snapshot(const Endpoint& endpoint, const std::string& imported)
    : endpoint_(endpoint), leader_(endpoint, "cairn"), backends_{leader_.backend()} {
  begin(leader_, imported);
  name_ = leader_.execute("select pg_export_snapshot()").front().text(0);
  watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

// The catalog's rows are the snapshot's. The sizes are today's, and so cover all its rows.
std::vector<StoredTable> Snapshot::stored(std::span<const TableId> tables) {
  std::vector<StoredTable> found;
  try {
    for (const auto row : leader_.execute(fmt::format(R"(set local lock_timeout = '1s';
        select c.oid, nspname, relname, relfilenode, pg_relation_size(c.oid) / current_setting('block_size')::int,
               pg_relation_size(c.oid) + coalesce(pg_relation_size(nullif(reltoastrelid, 0)), 0),
               pg_relation_filenode(c.oid) = relfilenode
        from pg_class c join pg_namespace n on n.oid = relnamespace where c.oid = any ('{}') and relkind = 'r')",
                                                      oid_array(tables)))) {
      const auto figure = [&](int column) { return static_cast<std::uint64_t>(row.number(column)); };
      found.push_back({TableId{figure(0)}, {row.text(1), row.text(2)}, figure(3), figure(4), figure(5), !row.flag(6)});
    }
  } catch (const ServerError& error) {
    if (shows_disturbance(error)) throw disturbed("a table", error.what());
    throw;
  }
  return found;
}

// After a rewrite or a TRUNCATE, an older snapshot would see an empty table, without any error.
void Snapshot::read(unsigned worker, const StoredTable& table, const std::function<void(Connection&)>& reading) {
  const std::string name = identifier(table.name);
  try {
    Connection& connection = reader(worker);
    const auto file =
        connection.execute(fmt::format("{} lock table only {} in access share mode; select pg_relation_filenode({})",
                                       kWhileLocked, name, literal(name)));
    const bool intact = static_cast<std::uint64_t>(file.front().number(0)) == table.file;
    if (intact) reading(connection);
    connection.execute("rollback to unlocked");
    if (!intact) throw disturbed(table.name.text(), "");
  } catch (const ServerError& error) {
    if (const std::lock_guard lock(mutex_); ended_by_) throw Error(*ended_by_);
    if (!shows_disturbance(error)) throw;
    reader(worker).execute("rollback to unlocked");
    throw disturbed(table.name.text(), error.what());
  }
}

void Snapshot::interrupt() {
  const std::lock_guard lock(mutex_);
  interrupted_ = true;
  leader_.interrupt();
  for (const auto& [worker, connection] : readers_) connection.interrupt();
}

Connection& Snapshot::reader(unsigned worker) {
  std::unique_lock lock(mutex_);
  if (const auto known = readers_.find(worker); known != readers_.end()) return known->second;
  lock.unlock();
  Connection connection(endpoint_, "cairn");
  connection.execute(kReading);
  begin(connection, name_);
  connection.execute("savepoint unlocked");
  lock.lock();
  if (interrupted_) connection.interrupt();
  backends_.push_back(connection.backend());
  return readers_.emplace(worker, std::move(connection)).first->second;
}

// Besides table locks, CREATE INDEX CONCURRENTLY and the like wait for old snapshots to end.
void Snapshot::watch(const std::stop_token& stop) {
  try {
    std::optional<Connection> connection;
    while (sleep_unless_stopped(kWatchInterval, stop)) {
      if (!connection) connection.emplace(endpoint_, "cairn");
      const std::stop_callback on_stop(stop, [&] { connection->interrupt(); });
      std::unique_lock lock(mutex_);
      const std::string ours = fmt::format("{{{}}}", fmt::join(backends_, ","));
      lock.unlock();
      // Nothing waits for a snapshot's row locks, since it takes none.
      const auto waiting = connection->query(R"(select pid from pg_locks
          where not granted and locktype in ('relation', 'virtualxid') and pg_blocking_pids(pid) && $1)",
                                             {ours});
      if (waiting.empty()) continue;
      throw Error(kGaveWay, fmt::format("gave way to server process {}, which wanted a lock", waiting.front().text(0)),
                  "", std::string(explain(kGaveWay).remedy));
    }
  } catch (const std::exception&) {
    if (stop.stop_requested()) return;
    {
      const std::lock_guard lock(mutex_);
      ended_by_ = current_error();
    }
    interrupt();
  }
}

std::string in_blocks(BlockRange blocks) {
  return fmt::format("t.ctid >= '({},0)' and t.ctid < '({},0)'", blocks.first, blocks.end);
}

}  // namespace cairn::postgres
