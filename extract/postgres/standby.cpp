#include "extract/postgres/standby.h"

#include <future>

#include "common/clock.h"
#include "common/text.h"

namespace cairn::extract {
namespace {

using namespace std::chrono_literals;
using postgres::Connection;

constexpr auto kReplayPatience = 60s;

std::string setting(Connection& connection, const std::string& name) {
  return connection.query("select current_setting($1)", {name}).front().text(0);
}

// Without these the primary vacuums away catalog rows that a slot on the standby needs, which invalidates it.
std::optional<std::string> lack_of_feedback(Connection& standby) {
  if (setting(standby, "hot_standby_feedback") != "on") {
    return "On the standby, run ALTER SYSTEM SET hot_standby_feedback = on; and SELECT pg_reload_conf();";
  }
  if (setting(standby, "primary_slot_name").empty()) {
    return "Create a physical slot on the primary, and name it in the standby's primary_slot_name.";
  }
  return std::nullopt;
}

Error unready(const std::string& cause, std::string fix) {
  return {kFailoverUnready, "a failover of the source would mean a reload", cause, std::move(fix)};
}

std::optional<Error> risk_on_standby(Connection& primary, Connection& standby, const std::optional<std::string>& slot) {
  if (const auto fix = lack_of_feedback(standby)) return unready("The standby cannot keep a copy of the slot.", *fix);
  if (setting(standby, "sync_replication_slots") != "on") {
    return unready("The standby does not copy slots.",
                   "On the standby, set sync_replication_slots = on, and put a dbname into primary_conninfo.");
  }
  const std::string physical = setting(standby, "primary_slot_name");
  const auto awaited = primary.query(
      "select $1 = any (regexp_split_to_array(current_setting('synchronized_standby_slots'), '[\\s,\"]+'))",
      {physical});
  if (!awaited.front().flag(0)) {
    return unready("Extract can capture commits that the standby does not have.",
                   fmt::format("On the primary, add {} to synchronized_standby_slots.", physical));
  }
  const char* copied =
      "select from pg_replication_slots where slot_name = $1 and synced and not temporary and invalidation_reason is "
      "null";
  if (!slot || !standby.query(copied, {*slot}).empty()) return std::nullopt;
  return unready("The standby has no usable copy of the slot yet.",
                 "It gets one after the source has written for a moment. If not, the standby's log says why.");
}

}  // namespace

bool is_standby(Connection& connection) { return connection.execute("select pg_is_in_recovery()").front().flag(0); }

Endpoint require_standby(const Endpoint& endpoint) {
  Endpoint standby = endpoint;
  standby.address += " target_session_attrs=standby";
  try {
    const Connection answers(standby, "cairn");
  } catch (Error& error) {
    if (error.code != kUnreachable) throw;
    throw Error(kUnreachable, "the source's standby does not answer", error.detail,
                std::string("Start it. If it is gone for good, leave target_session_attrs out of the login, and ") +
                    kReloadAll);
  }
  return standby;
}

Endpoint slot_server(const Endpoint& endpoint, const std::string& slot) {
  if (!endpoint.reads_standby) return endpoint;
  try {
    if (!Connection(endpoint, "cairn").query("select from pg_replication_slots where slot_name = $1", {slot}).empty())
      return endpoint;
  } catch (const Error& error) {
    if (error.code != kUnreachable) throw;
  }
  return require_standby(endpoint);
}

std::vector<Error> standby_obstacles(Connection& standby) {
  if (standby.server_version() < 160000) {
    return {{kServerSetting, "a standby's log can be read only from PostgreSQL 16 on", "",
             "Leave target_session_attrs out of the source's address."}};
  }
  std::vector<Error> found;
  if (setting(standby, "wal_level") != "logical") {
    found.emplace_back(kServerSetting, "the standby's wal_level is not logical", "",
                       "On the standby, run ALTER SYSTEM SET wal_level = logical; and restart it.");
  }
  if (const auto fix = lack_of_feedback(standby)) {
    found.emplace_back(kServerSetting, "the primary could invalidate a slot on the standby", "", *fix);
  }
  return found;
}

Csn create_on_standby(Connection& primary, Connection& standby, const std::function<Csn()>& create) {
  const std::string end = primary.execute("select pg_current_wal_flush_lsn()").front().text(0);
  for (const auto deadline = SteadyClock::now() + kReplayPatience;
       !standby.query("select pg_last_wal_replay_lsn() >= $1", {end}).front().flag(0);
       std::this_thread::sleep_for(10ms)) {
    if (SteadyClock::now() < deadline) continue;
    throw Error(kServerBusy, fmt::format("the standby has not caught up within {} s", kReplayPatience.count()), "",
                "Try again when it has.");
  }
  // A slot begins at a list of running transactions. The primary logs one every 15 s, unless it is asked to.
  auto created = std::async(std::launch::async, create);
  while (created.wait_for(50ms) == std::future_status::timeout) {
    if (primary.execute("select has_function_privilege('pg_log_standby_snapshot()', 'execute')").front().flag(0)) {
      primary.execute("select pg_log_standby_snapshot()");
    } else {
      primary.execute("select pg_logical_emit_message(true, 'cairn', '')");  // an idle primary logs no list
      created.wait_for(1s);
    }
  }
  return created.get();
}

std::optional<Error> failover_risk(const Endpoint& endpoint, Connection& primary,
                                   const std::optional<std::string>& slot) {
  if (endpoint.reads_standby || !contains(primary.option("host") + primary.option("hostaddr"), ',')) {
    return std::nullopt;
  }
  if (primary.server_version() < 170000) {
    return unready("A slot follows a failover only from PostgreSQL 17 on.",
                   "On 16, reading the log from the standby has the same effect: add target_session_attrs=standby.");
  }
  try {
    Connection standby(require_standby(endpoint), "cairn");
    return risk_on_standby(primary, standby, slot);
  } catch (const Error& error) {
    return unready("No standby answers: " + error.detail,
                   "Start one at one of the hosts in the source's address. Capture waits for any that the primary's "
                   "synchronized_standby_slots names.");
  }
}

}  // namespace cairn::extract
