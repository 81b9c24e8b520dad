#include "extract/postgres/continuity.h"

#include <fmt/core.h>

#include <sstream>
#include <thread>

#include "common/postgres/sql.h"

namespace cairn::extract {
namespace {

constexpr const char* kStartOver =
    "The changes in between cannot be recovered. Remove the flow, and start it again on a fresh copy of the data.";

// Where the server's history left `timeline`, if it ever was on it.
std::optional<Csn> switch_point(postgres::Connection& replication, const std::string& current,
                                const std::string& timeline) {
  if (current == "1") return std::nullopt;
  std::istringstream history(replication.execute("TIMELINE_HISTORY " + current).front().text(1));
  for (std::string line; std::getline(history, line);) {
    std::string parent;
    std::string point;
    if (std::istringstream(line) >> parent >> point && parent == timeline) return parse_csn(point);
  }
  return std::nullopt;
}

void check_server(postgres::Connection& replication, const trail::SourceIdentity& server,
                  const trail::SourceIdentity& followed, Csn resume) {
  if (server.server != followed.server || server.database != followed.database) {
    throw Error(kSourceDiverged, "this is not the database that the trail was captured from",
                fmt::format("The trail follows database {} of system {}; this is database {} of system {}.",
                            followed.database, followed.server, server.database, server.server),
                "Point the Extract's alias at the original source, or create a new flow for this one.");
  }
  if (server.history == followed.history) return;
  const auto left_at = switch_point(replication, server.history, followed.history);
  if (left_at && *left_at >= resume) return;
  throw Error(kSourceDiverged, "the source's history has parted from the trail's",
              fmt::format("The trail ends at {} on timeline {}. The server is on timeline {}{}.", format_csn(resume),
                          followed.history, server.history, left_at ? ", since " + format_csn(*left_at) : ""),
              kStartOver);
}

// The sender of a connection that has just ended holds the slot a moment longer.
void await_release(postgres::Connection& replication, const std::string& slot) {
  const std::string held = "select from pg_replication_slots where active and slot_name = " + postgres::literal(slot);
  for (int attempt = 0; attempt < 100 && !replication.execute(held).empty(); ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

void check_slot(postgres::Connection& replication, const std::string& slot, Csn resume) {
  const auto found = replication.execute(
      "select confirmed_flush_lsn, wal_status = 'lost', active_pid from pg_replication_slots"
      " where database = current_database() and slot_name = " +
      postgres::literal(slot));
  if (found.empty()) {
    throw Error(kSlotLost, fmt::format("replication slot {} no longer exists", slot),
                "It was dropped, or this server is a promoted or restored copy without it.", kStartOver);
  }
  const auto state = found.front();
  if (state.flag(1)) {
    throw Error(kSlotLost, fmt::format("the source has invalidated replication slot {}", slot),
                "It discarded WAL that was not yet captured, as max_slot_wal_keep_size allows.", kStartOver);
  }
  // Whoever holds the slot could still move it after this check.
  if (!state.null(2)) {
    throw Error(kServerBusy, fmt::format("replication slot {} is in use by server process {}", slot, state.text(2)), "",
                "It is released when that connection ends or wal_sender_timeout passes.");
  }
  if (const Csn confirmed = parse_csn(state.text(0)); confirmed > resume) {
    throw Error(
        kSlotLost, fmt::format("replication slot {} is ahead of the trail", slot),
        fmt::format("The trail ends at {} and the slot resumes at {}: it was advanced or recreated, or the trail "
                    "was restored from an older copy.",
                    format_csn(resume), format_csn(confirmed)),
        kStartOver);
  }
}

}  // namespace

trail::SourceIdentity check_continuity(postgres::Connection& replication, const std::string& slot,
                                       const std::optional<trail::SourceIdentity>& followed, Csn resume) {
  const auto system = replication.execute("IDENTIFY_SYSTEM");
  // By object id, since a database can be renamed, or dropped and created again.
  const auto database = replication.execute("select oid from pg_database where datname = current_database()");
  trail::SourceIdentity server{"postgresql", system.front().text(0), database.front().text(0), system.front().text(1)};
  if (followed) check_server(replication, server, *followed, resume);
  if (const Csn end = parse_csn(system.front().text(2)); resume > end) {
    throw Error(kSourceDiverged, "the trail is ahead of the source",
                fmt::format("The trail ends at {} and the server's log at {}: it was restored to an earlier time.",
                            format_csn(resume), format_csn(end)),
                kStartOver);
  }
  await_release(replication, slot);
  check_slot(replication, slot, resume);
  return server;
}

}  // namespace cairn::extract
