#include "extract/postgres/continuity.h"

#include <fmt/core.h>

#include <sstream>
#include <thread>

#include "common/postgres/sql.h"
#include "extract/overlap.h"
#include "extract/postgres/standby.h"

namespace cairn::extract {
namespace {

using postgres::Connection;

// Where the server's history left `timeline`, if it ever was on it.
std::optional<Csn> switch_point(Connection& replication, const std::string& current, const std::string& timeline) {
  if (current == "1") return std::nullopt;
  std::istringstream history(replication.execute("TIMELINE_HISTORY " + current).front().text(1));
  for (std::string line; std::getline(history, line);) {
    std::string parent;
    std::string point;
    if (std::istringstream(line) >> parent >> point && parent == timeline) return parse_csn(point);
  }
  return std::nullopt;
}

void check_identity(const trail::SourceIdentity& server, const trail::SourceIdentity& followed) {
  if (server.server == followed.server && server.database == followed.database) return;
  throw Error(kSourceDiverged, "this is not the database that the trail was captured from",
              fmt::format("The trail follows database {} of system {}; this is database {} of system {}.",
                          followed.database, followed.server, server.database, server.server),
              std::string("Point the Extract's alias at the original source. To follow this one, ") + kReloadAll);
}

void check_timeline(Connection& replication, const std::string& current, const std::string& followed, Csn resume) {
  if (current == followed) return;
  const auto left_at = switch_point(replication, current, followed);
  if (left_at && *left_at >= resume) return;
  throw source_diverged(
      "the source's history has parted from the trail's",
      fmt::format("The trail ends at {} on timeline {}. The server is on timeline {}{}.", format_csn(resume), followed,
                  current, left_at ? ", since " + format_csn(*left_at) : ""));
}

void check_length(Connection& replication, Csn end, Csn resume) {
  if (resume <= end) return;
  const std::string ends =
      fmt::format("The trail ends at {} and the server's log at {}", format_csn(resume), format_csn(end));
  if (is_standby(replication)) throw Error(kServerBusy, "the source's standby is behind the trail", ends + '.');
  throw source_diverged("the trail is ahead of the source", ends + ": it was restored to an earlier time.");
}

// The sender of a connection that has just ended holds the slot a moment longer.
void await_release(Connection& replication, const std::string& slot) {
  const std::string held = "select from pg_replication_slots where active and slot_name = " + postgres::literal(slot);
  for (int attempt = 0; attempt < 100 && !replication.execute(held).empty(); ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

// Returns the slot's position.
Csn check_slot(Connection& replication, const std::string& slot, Csn resume) {
  // Later releases have more columns.
  const auto found = replication.execute(R"(
      select confirmed_flush_lsn, wal_status = 'lost', active_pid, to_jsonb(s) ->> 'invalidation_reason',
             (to_jsonb(s) -> 'synced')::bool and pg_is_in_recovery()
      from pg_replication_slots s where database = current_database() and slot_name = )" +
                                         postgres::literal(slot));
  if (found.empty()) {
    throw slot_lost(fmt::format("replication slot {} no longer exists", slot),
                    "It was dropped, or this server is a promoted or restored copy without it.");
  }
  const auto state = found.front();
  if (state.flag(4)) {
    throw Error(kServerBusy, "the source is a standby, which has only a copy of the slot", "",
                "Promote it, or name the primary too in the source's address.");
  }
  if (state.flag(1)) {
    throw slot_lost(fmt::format("the source has invalidated replication slot {}", slot),
                    state.null(3) || state.text(3) == "wal_removed"
                        ? "It discarded WAL that was not yet captured, as max_slot_wal_keep_size allows."
                        : fmt::format("Its reason is {}.", state.text(3)));
  }
  // Whoever holds the slot could still move it after this check.
  if (!state.null(2)) {
    throw Error(kServerBusy, fmt::format("replication slot {} is in use by server process {}", slot, state.text(2)),
                "It is released when that connection ends or wal_sender_timeout passes.",
                "If another copy of this deployment is running, stop this one.");
  }
  const Csn confirmed = parse_csn(state.text(0));
  if (confirmed <= resume) return confirmed;
  throw slot_lost(fmt::format("replication slot {} is ahead of the trail", slot),
                  fmt::format("The trail ends at {} and the slot resumes at {}: it was advanced or recreated, or the "
                              "trail was restored from an older copy.",
                              format_csn(resume), format_csn(confirmed)));
}

}  // namespace

Error slot_lost(const std::string& message, const std::string& detail) {
  return {kSlotLost, message, detail, std::string("The changes in between cannot be recovered, so ") + kReloadAll};
}

Continuity check_continuity(const CaptureJob& job, Connection& replication,
                            const std::optional<trail::SourceIdentity>& followed, Csn resume) {
  const auto system = replication.execute("IDENTIFY_SYSTEM");
  // By object id, since a database can be renamed, or dropped and created again.
  const auto database = replication.execute("select oid from pg_database where datname = current_database()");
  trail::SourceIdentity server{"postgresql", system.front().text(0), database.front().text(0), system.front().text(1)};
  if (followed) check_identity(server, *followed);
  // A standby's stream goes on across a promotion, so the trail does not know its timeline. Overlap is proof enough.
  if (followed && !job.endpoint.reads_standby) {
    check_timeline(replication, server.history, followed->history, resume);
  }
  check_length(replication, parse_csn(system.front().text(2)), resume);
  await_release(replication, job.slot);
  return {server, check_slot(replication, job.slot, resume)};
}

}  // namespace cairn::extract
