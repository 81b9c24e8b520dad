#include "replicat/postgres/checkpoint.h"

#include <fmt/core.h>

#include "common/language/parameters.h"
#include "common/postgres/sql.h"

namespace cairn::replicat {
namespace {

using postgres::identifier;

constexpr int kCheckpointVersion = 1;

bool is_default(const TableName& table) { return table == Group{}.checkpoint_table; }

Error fenced(const CheckpointKey& key) {
  return {kFenced, fmt::format("another process has taken over Replicat {}'s checkpoint", key.replicat), "",
          "Run one copy of this deployment only. Starting this Replicat again would stop the other."};
}

Error checkpoint_lost(const CheckpointKey& key) {
  return {kCheckpoint,
          fmt::format("{} on the target has no checkpoint for Replicat {}", key.table.text(), key.replicat),
          "It had one. The target was replaced or restored, or the alias names another database.",
          std::string("Point the alias at the original target. To fill this one, ") + kReloadAll};
}

}  // namespace

void create_checkpoint_table(postgres::Connection& connection, const TableName& table) {
  postgres::Transaction transaction(connection);
  postgres::lock_cairn_schema(connection);
  postgres::create_missing_table(connection, table, "target", R"(
      replicat_id bigint primary key,
      replicat text not null,
      format_version int not null,
      epoch bigint not null default 0,
      owner bigint not null default 0,
      trail_incarnation bigint not null,
      transaction bigint not null default 0,
      split bigint not null default 0,
      csn bigint not null default 0,
      commit_time timestamptz not null default 'epoch',
      applied_at timestamptz)");
  const auto marks = connection.query(
      "select from pg_attribute where attrelid = $1::regclass and attname = 'trail_incarnation'", {identifier(table)});
  if (marks.empty()) {
    throw Error(kAlreadyExists, fmt::format("{} exists and is not a checkpoint table", table.text()), "",
                "Choose another name.");
  }
  transaction.commit();
}

void drop_checkpoint_table(postgres::Connection& connection, const TableName& table, bool force) {
  // Naming the column keeps this from dropping a user's table.
  const auto users = connection.execute("select replicat, trail_incarnation from " + identifier(table));
  if (!users.empty() && !force) {
    throw Error(kWrongState, fmt::format("{} holds the checkpoint of Replicat {}", table.text(), users.front().text(0)),
                "", "Delete that Replicat first, or end this command with ! to drop the table all the same.");
  }
  connection.execute("drop table " + identifier(table));
}

void erase_checkpoint(postgres::Connection& connection, const CheckpointKey& key) {
  postgres::Transaction transaction(connection);
  postgres::lock_cairn_schema(connection);
  if (postgres::table_exists(connection, key.table)) {
    erase_lanes(connection, key);
    connection.execute(fmt::format("delete from {} where replicat_id = {}", identifier(key.table), key.id));
  }
  if (is_default(key.table)) postgres::drop_if_empty(connection, key.table);
  transaction.commit();
}

std::vector<CheckpointKey> idle_checkpoints(postgres::Connection& connection, const TableName& table,
                                            const std::string& replicat) {
  std::vector<CheckpointKey> keys;
  if (!postgres::table_exists(connection, table)) return keys;
  for (const auto row :
       connection.query(fmt::format("select replicat_id from {} where replicat = $1", identifier(table)), {replicat})) {
    const CheckpointKey key{table, replicat, static_cast<std::uint64_t>(row.number(0))};
    if (connection.query("select from pg_stat_activity where application_name = $1", {key.session_name()}).empty())
      keys.push_back(key);
  }
  return keys;
}

ClaimedCheckpoint claim_checkpoint(postgres::Connection& connection, const Claim& claim) {
  const CheckpointKey& key = claim.key;
  const std::string table = identifier(key.table);
  if (claim.may_create && is_default(key.table)) create_checkpoint_table(connection, key.table);
  if (!postgres::table_exists(connection, key.table)) {
    if (!claim.may_create) throw checkpoint_lost(key);
    throw Error(kCheckpoint, fmt::format("the target has no checkpoint table {}", key.table.text()), "",
                fmt::format("After DBLOGIN to the target, run: ADD CHECKPOINTTABLE {}", key.table.text()));
  }
  if (claim.may_create) {
    connection.query(fmt::format("insert into {} (replicat_id, replicat, format_version, trail_incarnation)"
                                 " values ({}, $1, {}, {}) on conflict do nothing",
                                 table, key.id, kCheckpointVersion, claim.incarnation),
                     {key.replicat});
  }

  const std::string row = fmt::format("replicat_id = {}", key.id);
  // A lower epoch is that of a target which has been restored.
  const std::string entitled =
      claim.held_epoch == 0 ? "true" : fmt::format("(owner = {} or epoch < {})", claim.owner, claim.held_epoch);
  const auto found =
      connection.execute(fmt::format("select {}, format_version from {} where {}", entitled, table, row));
  if (found.empty()) throw checkpoint_lost(key);
  if (found.front().number(1) != kCheckpointVersion) {
    throw Error(kCheckpoint, fmt::format("the checkpoint has format version {}", found.front().number(1)), "",
                "Use the newer Cairn that wrote it.");
  }
  if (!found.front().flag(0)) throw fenced(key);
  // An older connection whose client has vanished could hold its locks for hours.
  connection.query(
      "select pg_terminate_backend(pid) from pg_stat_activity"
      " where application_name = $1 and usename = session_user and datname = current_database()"
      " and pid <> pg_backend_pid()",
      {key.session_name()});
  // This waits for a commit that is still under way, since that holds the row.
  const auto raised = connection.execute(
      fmt::format("update {} set epoch = greatest(epoch, {}) + 1, owner = {} where {} and {} returning epoch", table,
                  claim.held_epoch, claim.owner, row, entitled));
  if (raised.empty()) throw fenced(key);
  return {key, raised.front().number(0)};
}

Checkpoint read_checkpoint(postgres::Connection& connection, const ClaimedCheckpoint& claimed) {
  const auto found = connection.execute(fmt::format(
      "select epoch, trail_incarnation, transaction, csn, (extract(epoch from commit_time) * 1e6)::int8, split"
      " from {} where replicat_id = {}",
      identifier(claimed.key.table), claimed.key.id));
  if (found.empty()) throw checkpoint_lost(claimed.key);
  const auto row = found.front();
  if (row.number(0) > claimed.epoch) throw fenced(claimed.key);
  if (row.number(0) < claimed.epoch) throw Error(kCheckpointMoved, "the checkpoint has been set back");
  return {static_cast<std::uint64_t>(row.number(1)),
          {static_cast<std::uint64_t>(row.number(2)), static_cast<Csn>(row.number(3)), Timestamp{row.number(4)}},
          claimed.epoch,
          static_cast<std::uint64_t>(row.number(5))};
}

ClaimedCheckpoint claim_lane(postgres::Connection& connection, const ClaimedCheckpoint& claimed, unsigned lane,
                             std::uint64_t incarnation) {
  read_checkpoint(connection, claimed);  // a process that has been fenced must not take lanes over
  const CheckpointKey key{claimed.key.table, fmt::format("{}/{}", claimed.key.replicat, lane),
                          claimed.key.id + 1 + lane};
  connection.execute(fmt::format("delete from {} where replicat_id = {} and trail_incarnation <> {}",
                                 identifier(key.table), key.id, incarnation));
  return {key, claim_checkpoint(connection, {.key = key, .may_create = true, .incarnation = incarnation}).epoch,
          claimed.key.id};
}

void erase_lanes(postgres::Connection& connection, const CheckpointKey& key) {
  connection.execute(fmt::format("delete from {} where replicat_id - {} between 1 and {}", identifier(key.table),
                                 key.id, kMaxWorkers + 1));
}

std::uint64_t visible_transaction(postgres::Connection& connection, const CheckpointKey& key) {
  const auto found = connection.execute(
      fmt::format("select transaction from {} where replicat_id = {}", identifier(key.table), key.id));
  if (found.empty()) throw checkpoint_lost(key);
  return found.front().number(0);
}

std::string move_checkpoint_sql(const ClaimedCheckpoint& claimed) {
  return fmt::format(
      "update {} set transaction = $2::int8, split = $6::int8, csn = $3::int8, applied_at = clock_timestamp(),"
      " commit_time = timestamptz 'epoch' + $4::int8 * interval '1 microsecond'"
      " where replicat_id = {} and epoch = {} and transaction = $1::int8 and split = $5::int8",
      identifier(claimed.key.table), claimed.key.id, claimed.epoch);
}

}  // namespace cairn::replicat
