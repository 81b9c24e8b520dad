// The commands that start, stop and move groups.
#include <csignal>

#include "common/language/foreign.h"
#include "common/text.h"
#include "tools/admin/groups.h"
#include "tools/admin/load_task.h"
#include "tools/admin/paths.h"
#include "tools/admin/processes.h"
#include "tools/shell/commands.h"

namespace cairn::shell {
namespace {

void say(const Group& group, std::string_view what) {
  fmt::print("{} {} {}.\n", group.keyword(), upper(group.name), what);
}

const Group& one_replicat(const Statement& statement, const std::vector<Group>& groups, std::string_view option) {
  if (groups.size() == 1 && groups.front().kind == GroupKind::replicat) return groups.front();
  throw statement.error(fmt::format("{} is for one Replicat", option),
                        fmt::format("Name it, as in: START REPLICAT name, {}", option));
}

void stop(const Shell& shell, const std::vector<Group>& groups) {
  const auto stopped = admin::stop_groups(shell.deployment(), groups);
  for (const Group& group : groups) {
    say(group, std::ranges::count(stopped, group.name, &Group::name) > 0 ? "stopped" : "is already stopped");
  }
}

void kill(const Shell& shell, const std::vector<Group>& groups) {
  const auto killed = admin::stop_groups(shell.deployment(), groups, SIGKILL);
  for (const Group& group : groups) {
    say(group, std::ranges::count(killed, group.name, &Group::name) > 0 ? "killed" : "is not running");
  }
}

// A time without an offset is local, as in GoldenGate.
Timestamp take_time(Statement& statement) {
  if (statement.accept("NOW")) return now();
  std::string written = statement.text("NOW or a time");
  if (contains(statement.peek(), ':')) written += ' ' + statement.word("the time of day");
  try {
    return parse_timestamp(written, TimeZone::local);
  } catch (const Error& problem) {
    throw statement.error(problem.what(), "Write NOW, or a time like 2027-01-31 14:05:00.");
  }
}

}  // namespace

std::optional<admin::TrailPosition> take_trail_position(Statement& statement) {
  if (statement.accept("BEGIN")) return take_time(statement);
  if (statement.peek() == "EXTRBA")
    throw statement.error("EXTRBA needs EXTSEQNO before it", "Write: EXTSEQNO n, EXTRBA n");
  if (!statement.accept("EXTSEQNO")) return std::nullopt;
  trail::Location place{static_cast<std::uint32_t>(statement.number("EXTSEQNO", 0, 999'999'999))};
  if (statement.accept("EXTRBA")) place.offset = statement.number("EXTRBA", 0, INT64_MAX);
  return place;
}

void expect_now(Statement& statement) {
  if (statement.accept("NOW")) return;
  throw statement.error("an Extract can begin NOW or at an LSN, but not at a time",
                        "To pass over what was committed before a time, give BEGIN to the Replicat.");
}

void start_groups(Shell& shell, Statement& statement) {
  const auto groups = admin::with_own_paths(shell.deployment(), shell.take_groups(statement));
  const std::string_view option = statement.done() ? "" : statement.choose({"AFTERCSN", "ATCSN", "SKIPTRANSACTION"});
  const auto csn = static_cast<std::uint64_t>(option.ends_with("CSN") ? statement.parsed("the CSN", parse_csn) : Csn{});
  statement.finish();
  if (groups.front().is_load_task) return say(groups.front(), admin::run_load_task(shell.deployment(), groups.front()));
  if (option == "SKIPTRANSACTION") {
    const admin::Skipped skipped = admin::skip_transaction(shell.deployment(), one_replicat(statement, groups, option));
    fmt::print("Skipped transaction {}, CSN {}. See it with: cairn-logdump {}\n", skipped.commit.transaction,
               format_csn(skipped.commit.csn), skipped.record.string());
  } else if (!option.empty()) {
    admin::set_after_csn(shell.deployment(), one_replicat(statement, groups, option),
                         Csn{option == "ATCSN" && csn > 0 ? csn - 1 : csn});
  }
  const auto started = admin::start_groups(shell.deployment(), groups);
  for (const Group& group : groups) {
    say(group, std::ranges::count(started, group.name, &Group::name) > 0 ? "started" : "is already running");
  }
}

void stop_groups(Shell& shell, Statement& statement) {
  statement.drop_suffix('!');
  const auto groups = admin::with_own_paths(shell.deployment(), shell.take_groups(statement));
  statement.finish();
  stop(shell, groups);
}

void kill_groups(Shell& shell, Statement& statement) {
  const auto groups = shell.take_groups(statement);
  statement.finish();
  kill(shell, groups);
}

void alter_groups(Shell& shell, Statement& statement) {
  const Deployment& deployment = shell.deployment();
  const auto groups = shell.take_groups(statement);
  if (std::ranges::count(groups, GroupKind::path, &Group::kind) > 0)
    throw statement.error("a path or a pump always goes on where its receiver is", "Move the Replicat instead.");
  if (groups.front().kind != groups.back().kind) {
    throw statement.error("Extracts and Replicats have different positions", "Write ALTER EXTRACT or ALTER REPLICAT.");
  }
  for (const Group& group : groups) admin::require_stopped(deployment, group);
  if (groups.front().kind == GroupKind::replicat) {
    const auto position = take_trail_position(statement);
    if (!position) statement.choose({"BEGIN", "EXTSEQNO"});
    statement.finish();
    for (const Group& group : groups) {
      const Commit last = admin::reposition_replicat(deployment, group, *position);
      say(group, fmt::format("altered: it goes on after transaction {}", last.transaction));
    }
    return;
  }
  refuse_foreign(statement, "ADD EXTRACT");
  statement.accept("TRANLOG");
  const std::string_view option = statement.choose({"BEGIN", "LSN", "ETROLLOVER"});
  if (option == "BEGIN") expect_now(statement);
  const auto csn = option == "LSN" ? std::optional(statement.parsed("the LSN", parse_csn)) : std::nullopt;
  statement.finish();
  for (const Group& group : groups) {
    if (option == "ETROLLOVER") {
      admin::roll_over(deployment, group);
      say(group, "altered: its trail has a new segment");
    } else {
      say(group, "altered: it captures after CSN " + format_csn(admin::reposition_extract(deployment, group, csn)));
    }
  }
}

void send_request(Shell& shell, Statement& statement) {
  const auto groups = shell.take_groups(statement);
  refuse_foreign(statement, "SEND");
  const std::string_view request =
      statement.choose({"STATUS", "GETLAG", "LOGEND", "REPORT", "STOP", "FORCESTOP", "ROLLOVER", "SHOWTRANS"});
  statement.finish();
  for (const Group& group : groups) {
    if (!running_pid(shell.deployment(), group.name)) {
      throw Error(kWrongState, fmt::format("{} {} is not currently running", group.keyword(), upper(group.name)), "",
                  "INFO, LAG and STATS also answer for a group that is stopped.");
    }
    if (request != "GETLAG")
      fmt::print("Sending {} request to {} {} ...\n", request, group.keyword(), upper(group.name));
    if (request == "STOP") {
      stop(shell, {group});
    } else if (request == "FORCESTOP") {
      kill(shell, {group});
    } else if (request == "ROLLOVER") {
      admin::roll_over(shell.deployment(), group);
      fmt::print("Request processed.\n");
    } else {
      answer_request(shell.deployment(), group, request);
    }
  }
}

}  // namespace cairn::shell
