#include "replicat/postgres/heartbeats.h"

#include <fmt/format.h>

#include "common/postgres/sql.h"

namespace cairn::replicat {
namespace {

constexpr int kHeartbeatVersion = 1;
const TableName kLatest{"cairn", "heartbeat"};
const TableName kHistory{"cairn", "heartbeat_history"};

constexpr std::string_view kColumns = R"(
    replicat_id bigint not null,
    format_version int not null,
    remote_database text not null,
    incoming_path text not null,
    frequency int not null,
    sent_at timestamptz not null,
    captured_at timestamptz not null,
    received_at timestamptz not null,
    read_at timestamptz not null,
    applied_at timestamptz not null,
    primary key )";

// Unlike GoldenGate's, the lag grows while no beat arrives.
constexpr const char* kView = R"(
    create view cairn.gg_lag as
    select current_database()::text as local_database, now() as current_local_ts, remote_database,
           extract(epoch from now() - sent_at) as incoming_heartbeat_age, incoming_path,
           greatest(extract(epoch from applied_at - sent_at), extract(epoch from now() - sent_at) - frequency)
             as incoming_lag,
           extract(epoch from captured_at - sent_at) as extract_lag,
           extract(epoch from received_at - captured_at) as path_lag,
           extract(epoch from applied_at - received_at) as replicat_lag
    from cairn.heartbeat)";

// Nobody's lock on these tables may hold changes up, and a beat is not worth a flush.
constexpr const char* kBegin = "begin; set local lock_timeout = '200ms'; set local synchronous_commit = off";

void create_tables(postgres::Connection& connection) {
  postgres::lock_cairn_schema(connection);
  if (postgres::table_exists(connection, kLatest)) return;
  postgres::create_missing_table(connection, kLatest, "target", fmt::format("{}(replicat_id)", kColumns));
  postgres::create_missing_table(connection, kHistory, "target", fmt::format("{}(replicat_id, sent_at)", kColumns));
  connection.execute(kView);
}

}  // namespace

void record_heartbeat(postgres::Connection& connection, const CheckpointKey& key, const Heartbeat& beat) {
  if (beat.settings.seconds == 0) return erase_heartbeats(connection, key);
  postgres::Transaction transaction(connection, kBegin);
  if (!postgres::table_exists(connection, kLatest)) create_tables(connection);
  // The source, Extract, any paths, Replicat and the target.
  const auto& stamps = beat.stamps;
  std::vector<std::string> stages;
  for (std::size_t i = 1; i + 1 < stamps.size(); ++i) stages.push_back(stamps[i].stage);
  std::string row = fmt::format("{}, {}, {}, {}, {}", key.id, kHeartbeatVersion, postgres::literal(beat.database),
                                postgres::literal(fmt::to_string(fmt::join(stages, " ==> "))), beat.settings.seconds);
  for (const std::size_t i : {std::size_t{0}, std::size_t{1}, stamps.size() - 3, stamps.size() - 2, stamps.size() - 1})
    row += fmt::format(", '{}'", format_utc(stamps[i].time));
  connection.execute(fmt::format(R"(
      delete from cairn.heartbeat where replicat_id = {0};
      insert into cairn.heartbeat values ({1});
      delete from cairn.heartbeat_history where replicat_id = {0} and sent_at < now() - {2} * interval '1 day';
      insert into cairn.heartbeat_history values ({1}) on conflict do nothing)",
                                 key.id, row, beat.settings.days));
  transaction.commit();
}

void erase_heartbeats(postgres::Connection& connection, const CheckpointKey& key) {
  postgres::Transaction transaction(connection);
  postgres::lock_cairn_schema(connection);
  // Another role's Replicat may have made them.
  if (connection
          .execute("select from pg_class c join pg_namespace n on n.oid = relnamespace where nspname = 'cairn' and"
                   " relname = 'heartbeat' and has_table_privilege(c.oid, 'delete')")
          .empty())
    return;
  connection.execute(
      fmt::format("delete from cairn.heartbeat where replicat_id = {0}; delete from cairn.heartbeat_history where "
                  "replicat_id = {0}",
                  key.id));
  // A user's own view may depend on them, and they then stay.
  connection.execute(R"(
      do $$ begin
        if not exists (select from cairn.heartbeat) then
          drop view if exists cairn.gg_lag;
          drop table cairn.heartbeat, cairn.heartbeat_history;
        end if;
      exception when dependent_objects_still_exist or insufficient_privilege then null;
      end $$)");
  postgres::drop_schema_if_empty(connection);
  transaction.commit();
}

}  // namespace cairn::replicat
