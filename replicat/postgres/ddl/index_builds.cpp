#include "replicat/postgres/ddl/index_builds.h"

#include "common/log.h"
#include "common/postgres/sql.h"
#include "common/text.h"
#include "common/threads.h"
#include "replicat/postgres/ddl/objects.h"

namespace cairn::replicat {
namespace {

using postgres::identifier;
using postgres::literal;

constexpr auto kRetryPause = std::chrono::seconds(1);

TableName queue_of(const CheckpointKey& key) { return {key.table.schema, key.table.table + "_index_builds"}; }

}  // namespace

void queue_index_build(postgres::Connection& connection, const CheckpointKey& key,
                       const postgres::SchemaObject& index) {
  connection.execute(
      fmt::format("create table if not exists {0} (replicat_id bigint, name text, format_version int not null default "
                  "1, source_table bigint not null,"
                  " statement text not null, queued timestamptz not null default clock_timestamp(), primary key "
                  "(replicat_id, name));"
                  "insert into {0} (replicat_id, name, source_table, statement) values ({1}, {2}, {3}, {4})",
                  identifier(queue_of(key)), key.id, literal(identity_of(index)), index.table_id,
                  literal(create_index_sql(index, true))));
}

void erase_index_builds(postgres::Connection& connection, const CheckpointKey& key) {
  if (!postgres::table_exists(connection, queue_of(key))) return;
  for (const auto row : connection.execute(fmt::format("delete from {} where replicat_id = {} returning statement",
                                                       identifier(queue_of(key)), key.id))) {
    log::warning("this has not been run on the target, or not to its end: {};", row.text(0));
  }
  postgres::drop_if_empty(connection, queue_of(key));
}

PostgresIndexBuilds::PostgresIndexBuilds(Endpoint endpoint, ClaimedCheckpoint claimed, postgres::Connection& connection,
                                         Monitor& monitor)
    : endpoint_(std::move(endpoint)), claimed_(std::move(claimed)), connection_(connection), monitor_(monitor) {
  PostgresIndexBuilds::look();
  thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
}

void PostgresIndexBuilds::look() {
  const std::lock_guard lock(mutex_);
  if (postgres::table_exists(connection_, queue_of(key_))) {
    for (const auto row : connection_.execute(
             fmt::format("select source_table, name, statement from {} where replicat_id = {} order by queued",
                         identifier(queue_of(key_)), key_.id))) {
      if (std::ranges::count(builds_, row.text(1), &Build::name) == 0)
        builds_.push_back({row.number(0), row.text(1), row.text(2)});
    }
  }
  report();
}

// A build names its table, types and functions, and a foreign key may need it.
bool PostgresIndexBuilds::are_in_way_of(const SchemaChange& change) {
  const std::lock_guard lock(mutex_);
  if (builds_.empty()) return false;
  const postgres::NativeChange native = postgres::decode_native(change.native);
  return std::ranges::any_of(native.objects, [&](const postgres::ObjectChange& each) {
    const postgres::SchemaObject& object = each.object();
    if (native.concurrently && object.kind == "INDEX" && !each.before) return false;
    const auto is_building = [&](std::int64_t table) {
      return std::ranges::count(builds_, table, &Build::table_id) > 0;
    };
    const bool renamed =
        each.before && (!each.after || each.before->name != object.name || each.before->schema != object.schema);
    return is_building(object.table_id) || is_building(object.user_id) ||
           (object.catalog == "pg_class" && is_building(object.id)) || object.table_kind == "p" ||
           (renamed && !object.is_part() && object.catalog != "pg_class");
  });
}

void PostgresIndexBuilds::await(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, stop, [&] { return builds_.empty() || fenced_; });
  if (fenced_) throw Error(*fenced_);
}

void PostgresIndexBuilds::serve(const std::stop_token& stop) {
  for (std::unique_lock lock(mutex_);
       changed_.wait(lock, stop, [&] { return !builds_.empty(); }) && !stop.stop_requested();) {
    const Build next = builds_.front();
    lock.unlock();
    try {
      build(next, stop);
      lock.lock();
      builds_.erase(builds_.begin());
      report();
    } catch (const Error& error) {
      if (error.code == kFenced || error.code == kCheckpoint) {
        lock.lock();
        fenced_ = error;
        return report();
      }
      if (!stop.stop_requested()) log::warning("will build index {} again after: {}", next.name, error.what());
      sleep_unless_stopped(kRetryPause, stop);
      lock.lock();
    }
  }
}

// The server evaluates the index's expressions as the table's owner.
void PostgresIndexBuilds::build(const Build& build, const std::stop_token& stop) {
  postgres::Connection connection(endpoint_, key_.session_name());
  const std::stop_callback on_stop(stop, [&] { connection.interrupt(); });
  const auto drop_invalid = [&] {
    read_checkpoint(connection, claimed_);  // the unfinished index may be that of a Replicat which has taken over
    const auto found =
        connection.query("select indisvalid from pg_index where indexrelid = to_regclass($1)", {build.name});
    if (!found.empty() && !found.front().flag(0)) connection.execute("drop index concurrently " + build.name);
    return !found.empty() && found.front().flag(0);
  };
  try {
    if (!drop_invalid()) connection.execute(build.statement);
    log::info("built index {}", build.name);
  } catch (const Error& error) {
    if (error.transient()) throw;
    drop_invalid();
    monitor_.note(fmt::format("index {} is not carried: {}", build.name, error.what()));
  }
  connection.query(
      fmt::format("delete from {} where replicat_id = {} and name = $1", identifier(queue_of(key_)), key_.id),
      {build.name});
}

void PostgresIndexBuilds::report() {
  monitor_.update([&](ProcessStatus& status) { status.index_builds = builds_.size(); });
  changed_.notify_all();
}

}  // namespace cairn::replicat
