// Publications and slots.
#include <fmt/format.h>

#include <set>
#include <thread>

#include "common/log.h"
#include "common/postgres/sql.h"
#include "common/text.h"
#include "extract/postgres/ddl/known_schema.h"
#include "extract/postgres/ddl/triggers.h"
#include "extract/postgres/engine.h"
#include "extract/postgres/publications.h"
#include "extract/postgres/standby.h"
#include "extract/postgres/trandata.h"

namespace cairn::extract {
namespace {

using namespace std::chrono_literals;
using postgres::Connection;
using postgres::identifier;

// Each takes a lock, and the server's lock table is small.
constexpr std::size_t kTablesPerStatement = 200;
constexpr int kSlotPatienceSeconds = 120;

std::vector<Error> server_obstacles(Connection& connection, int slots) {
  const auto result = connection.execute(R"(
      select current_setting('wal_level'), current_setting('server_encoding'), pg_is_in_recovery(),
             has_database_privilege(current_database(), 'create'))");
  const auto server = result.front();
  std::vector<Error> found;
  if (server.text(0) != "logical") {
    found.emplace_back(kServerSetting,
                       fmt::format("the source's wal_level is {}, and capture needs logical", server.text(0)),
                       "Managed services have a parameter for it, such as rds.logical_replication.",
                       "As a superuser, run ALTER SYSTEM SET wal_level = logical; and restart the source.");
  }
  if (server.text(1) == "SQL_ASCII") {
    found.emplace_back(kServerSetting, "the source database's encoding is SQL_ASCII",
                       "Its text is in no known encoding, and one byte that is not UTF-8 would stop capture for good.",
                       "Convert the database to a real encoding, such as UTF8.");
  }
  if (server.flag(2))
    found.emplace_back(kServerSetting, "the source is a standby",
                       "Publications and triggers can be created only on the primary.",
                       "Give the primary's address. To read the log from the standby, name both hosts, as in "
                       "postgresql://PRIMARY,STANDBY/DATABASE?target_session_attrs=standby");
  for (const auto room : connection.execute(R"(
      select name, what, current_setting(name)::int, taken from (values
        ('max_replication_slots', 'replication slots', (select count(*) from pg_replication_slots)),
        ('max_wal_senders', 'WAL senders', (select count(*) from pg_stat_replication))) v (name, what, taken))")) {
    if (room.number(3) + slots <= room.number(2)) continue;
    found.emplace_back(kServerSetting,
                       fmt::format("{} of the source's {} {} are taken", room.number(3), room.number(2), room.text(1)),
                       "Capture needs one, and a load or a verification another for a moment.",
                       fmt::format("Free some, or run ALTER SYSTEM SET {} = {}; and restart the source.", room.text(0),
                                   room.number(2) + 10));
  }
  if (const auto danger = synchronous_standby_danger(connection)) found.push_back(*danger);
  if (!server.flag(3)) {
    const std::string role = display_name(connection.user());
    found.emplace_back(kPrivilege, fmt::format("role {} may not create a publication on the source", role), "",
                       fmt::format("As the database's owner, run: GRANT CREATE ON DATABASE {} TO {};",
                                   display_name(connection.database()), role));
  }
  return found;
}

Csn create_logical_slot(Connection& connection, const std::string& slot, bool follows_failover) {
  postgres::Transaction transaction(connection,
                                    fmt::format("begin; set local statement_timeout = '{}s'", kSlotPatienceSeconds));
  const auto created =
      connection.query(fmt::format("select lsn from pg_create_logical_replication_slot($1, 'pgoutput'{})",
                                   follows_failover ? ", failover => true" : ""),
                       {slot});
  transaction.commit();
  return parse_csn(created.front().text(0));
}

class PostgresSetup : public SourceSetup {
 public:
  explicit PostgresSetup(const Endpoint& endpoint) : endpoint_(endpoint), connection_(endpoint, "cairn") {}

  std::string instance() override { return postgres::instance_of(connection_); }

  std::vector<Error> obstacles(std::span<const TableId> tables, bool registers, bool loads) override {
    std::vector<Error> found = server_obstacles(connection_, (registers ? 1 : 0) + (loads ? 1 : 0));
    try {
      const Connection may_replicate(endpoint_, "cairn", Connection::Mode::replication);
      if (registers && endpoint_.reads_standby) {
        Connection standby(require_standby(endpoint_), "cairn");
        std::ranges::move(standby_obstacles(standby), std::back_inserter(found));
      }
    } catch (const Error& error) {
      found.push_back(error);
    }
    auto logged = read_tables(connection_, tables);
    std::erase_if(logged, [](const CatalogTable& table) { return !table.table.in_log; });
    for (const Error& error : preparation_obstacles(connection_, logged, Trandata::for_slot)) found.push_back(error);
    return found;
  }

  std::vector<SourceTable> tables() override {
    const auto ids = requested_tables(connection_);
    const std::set<TableId> requested(ids.begin(), ids.end());
    std::vector<SourceTable> tables;
    for (CatalogTable& found : read_tables(connection_)) {
      found.table.has_trandata = requested.contains(found.table.def.id);
      tables.push_back(std::move(found.table));
    }
    return tables;
  }

  void add_trandata(std::span<const TableId> tables, bool all_columns) override {
    const IdentityLock lock(connection_);
    prepare_tables(connection_, read_tables(connection_, tables), all_columns ? Trandata::all_columns : Trandata::key);
  }

  void log_whole_rows(const std::string& slot, std::span<const TableId> tables,
                      const std::vector<NamePattern>& patterns) override {
    keep_whole_rows(connection_, slot, patterns);
    if (tables.empty()) return;
    const IdentityLock lock(connection_);
    prepare_tables(connection_, read_tables(connection_, tables), Trandata::for_mapping);
  }

  void remove_trandata(std::span<const TableId> tables) override {
    const IdentityLock lock(connection_);
    withdraw_requests(connection_, tables);
    restore_tables(connection_);
  }

  // Decoding sees the catalog as it was, so the publication must be older than the slot.
  void prepare_slot(const std::string& slot, std::span<const TableId> tables) override {
    if (lacks_decoding_fixes(connection_.server_version())) log::warning("{}", kLacksDecodingFixes);
    // From 18, an identity with an unpublished generated column makes the application's UPDATE fail.
    const bool generated = connection_.server_version() >= 180000;
    for (const std::string& publication : publications_of(slot)) {
      connection_.execute("create publication " + identifier(publication) +
                          (generated ? " with (publish_generated_columns = stored)" : ""));
    }
    add_tables(slot, tables);
  }

  std::optional<std::string> follow_schema(const std::string& slot, const TableSelection& tables) override {
    return extract::follow_schema(connection_, slot, tables);
  }
  void stop_following_schema(const std::string& slot) override { extract::stop_following_schema(connection_, slot); }
  std::int64_t schema_stamp() override { return extract::schema_stamp(connection_); }

  std::string describe_schema() override {
    for (int attempt = 1;; ++attempt) {
      try {
        const postgres::Transaction transaction(
            connection_, "begin isolation level repeatable read read only; set local enable_seqscan = off");
        return KnownSchema::encode_baseline(postgres::describe_all(connection_));
      } catch (const postgres::ServerError& error) {
        // "cache lookup failed", for an object that is dropped meanwhile.
        if (error.sqlstate != "XX000" || attempt == 10) throw;
      }
    }
  }

  Csn create_slot(const std::string& slot) override {
    try {
      if (!endpoint_.reads_standby)
        return create_logical_slot(connection_, slot, connection_.server_version() >= 170000);
      Connection standby(require_standby(endpoint_), "cairn");
      return create_on_standby(connection_, standby, [&] { return create_logical_slot(standby, slot, false); });
    } catch (const postgres::ServerError& error) {
      if (error.sqlstate != "57014") throw;
      throw Error(
          kServerBusy,
          fmt::format("transactions that were open on the source did not end within {} s", kSlotPatienceSeconds),
          open_transactions(), "Capture can begin only after them. End them, and try again.");
    }
  }

  void add_tables(const std::string& slot, std::span<const TableId> ids) override {
    const IdentityLock lock(connection_);
    const auto known = published_tables(connection_, slot);
    const std::set<TableId> published(known.begin(), known.end());
    std::vector<TableId> missing(ids.begin(), ids.end());
    std::erase_if(missing, [&](TableId table) { return published.contains(table); });
    if (missing.empty()) return;
    auto tables = read_tables(connection_, missing);
    std::erase_if(tables, [](const CatalogTable& table) { return !table.table.in_log; });
    prepare_tables(connection_, tables, Trandata::for_slot);
    for (std::size_t first = 0; first < tables.size(); first += kTablesPerStatement) {
      std::vector<std::string> names;
      for (std::size_t i = first; i < std::min(tables.size(), first + kTablesPerStatement); ++i) {
        names.push_back("only " + identifier(tables[i].table.def.name));
      }
      run_politely(connection_,
                   fmt::format("alter publication {} add table {}", identifier(slot), fmt::join(names, ", ")),
                   "publish the tables");
    }
  }

  void drop_slot(const std::string& slot) override {
    Connection& server = server_of(slot);
    // The sender of an Extract that has just ended may hold the slot a moment longer.
    for (int attempt = 1;; ++attempt) {
      try {
        server.query("select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_name = $1",
                     {slot});
        break;
      } catch (const postgres::ServerError& error) {
        if (error.sqlstate != "55006" || attempt == 200) throw;
        if (attempt == 20) {
          server.query("select pg_terminate_backend(active_pid) from pg_replication_slots where slot_name = $1",
                       {slot});
        }
        std::this_thread::sleep_for(25ms);
      }
    }
    for (const std::string& publication : publications_of(slot)) {
      run_politely(connection_, "drop publication if exists " + identifier(publication), "drop the publication");
    }
    stop_following_schema(slot);
    const IdentityLock lock(connection_);
    restore_tables(connection_);
  }

  std::vector<TableId> captured(const std::string& slot) override { return published_tables(connection_, slot); }

  SlotState slot_state(const std::string& slot) override {
    const auto found =
        server_of(slot).query(fmt::format("select wal_status = 'lost', {} - restart_lsn from pg_replication_slots"
                                          " where slot_name = $1 and database = current_database()",
                                          kLogEnd),
                              {slot});

    if (found.empty()) return {.lost = true};
    return {found.front().flag(0), static_cast<std::uint64_t>(std::max<std::int64_t>(0, found.front().number(1)))};
  }

  std::vector<FoundSlot> slots() override {
    std::map<std::string, FoundSlot> found;
    for (const auto row : connection_.execute(R"(select pubname from pg_publication where pubname ~ '^cairn_\w+$')")) {
      found[row.text(0)] = {.name = row.text(0), .present = false};
    }
    const auto look_on = [&](Connection& server) {
      for (const auto row : server.execute("select slot_name, active from pg_replication_slots where database = "
                                           "current_database() and slot_name ~ '^cairn_'")) {
        found[row.text(0)] = {row.text(0), row.flag(1)};
      }
    };
    if (endpoint_.reads_standby) look_on(server_of(""));
    look_on(connection_);
    std::vector<FoundSlot> all;
    all.reserve(found.size());
    for (const auto& [name, slot] : found) all.push_back(slot);
    return all;
  }

  std::optional<Error> failover_risk(const std::optional<std::string>& slot) override {
    return extract::failover_risk(endpoint_, connection_, slot);
  }

  std::string open_transactions() override { return postgres::open_transactions(connection_); }

  // The sender reads only flushed WAL. Committing a message flushes all before it, asynchronous commits included.
  Csn current_csn() override {
    connection_.execute("set synchronous_commit = local");
    return parse_csn(connection_
                         .execute(R"(
        select case when pg_current_wal_flush_lsn() >= inserted then inserted
                    else pg_logical_emit_message(true, 'cairn', '') end
        from pg_current_wal_insert_lsn() inserted)")
                         .front()
                         .text(0));
  }

  // A message needs no table on the source, and leaves nothing to vacuum.
  void beat(const std::string& slot, std::uint64_t tracer) override {
    connection_.execute(
        fmt::format("set synchronous_commit = local;"
                    "select pg_logical_emit_message(true, {}, '{} ' || current_database())",
                    postgres::literal(slot), tracer));
  }

  void interrupt() override { connection_.interrupt(); }

 private:
  Connection& server_of(const std::string& slot) {
    return endpoint_.reads_standby ? slot_server_.emplace(slot_server(endpoint_, slot), "cairn") : connection_;
  }

  Endpoint endpoint_;
  Connection connection_;
  std::optional<Connection> slot_server_;
};

}  // namespace

std::unique_ptr<SourceSetup> open_postgres_setup(const Endpoint& endpoint) {
  return std::make_unique<PostgresSetup>(endpoint);
}

}  // namespace cairn::extract
