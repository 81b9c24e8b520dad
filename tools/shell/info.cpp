// The commands that show things. Monitoring scripts scrape GoldenGate's words and columns, so these keep them.
#include <fmt/format.h>

#include <cmath>

#include "common/language/manager.h"
#include "common/process/control.h"
#include "common/text.h"
#include "tools/admin/groups.h"
#include "tools/admin/health.h"
#include "tools/admin/remote_parameters.h"
#include "tools/shell/commands.h"
#include "trail/retention.h"

namespace cairn::shell {
namespace {

using admin::GroupHealth;

std::string clock_span(double seconds) {
  const auto whole = static_cast<std::int64_t>(seconds);
  return fmt::format("{:02}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string since_checkpoint(const ProcessStatus& status) {
  return clock_span(status.checkpointed == Timestamp{} ? 0
                                                       : std::max(0.0, seconds_between(status.checkpointed, now())));
}

std::string state_word(const ProcessStatus& status) { return upper(std::string(state_name(status.state))); }

void line(std::string_view label, const std::string& text) { fmt::print("{:<20} {}\n", label, text); }

void print_link(const trail::LinkState& link) {
  if (link.contact == Timestamp{}) return line("Remote", "never connected");
  line("Remote", fmt::format("{}, {} {}", link.remote, link.connected() ? "connected, last heard" : "last heard",
                             format_local(link.contact)));
  line("Transactions", fmt::format("{} received of {}", link.received, std::max(link.written, link.received)));
  for (const auto& [name, status] : link.replicats)
    line("Remote Replicat",
         fmt::format("{} {}, at transaction {}", upper(name), state_word(status), status.last.transaction));
}

void print_peer(const Deployment& deployment, const trail::Peer& peer) {
  const trail::LinkState link = trail::read_link_state(deployment, peer.name);
  fmt::print("DISTPATH   {:<9} Run by the other deployment   Status {}\n", upper(peer.name),
             link.connected() ? "RUNNING" : "STOPPED");
  line(peer.sends ? "Reads Trail" : "Writes Trail", peer.trail);
  print_link(link);
  fmt::print("{}\n", link.problem ? link.problem->error().render() + '\n' : "");
}

void print_group(const Deployment& deployment, const GroupHealth& health, bool detail) {
  const Group& group = health.group;
  const ProcessStatus& status = health.status;
  fmt::print(
      "{:<10} {:<9} {}   Status {}\n", group.keyword(), upper(group.name),
      status.started == Timestamp{} ? "Initialized" : "Last Started " + format_local(status.started).substr(0, 16),
      state_word(status));
  line("Checkpoint Lag", fmt::format("{} (updated {} ago)", clock_span(health.lag_seconds), since_checkpoint(status)));
  if (!group.description.empty()) line("Description", group.description);
  if (status.pid != 0) line("Process ID", std::to_string(status.pid));
  if (group.kind == GroupKind::path) {
    line(group.pulls ? "Writes Trail" : "Reads Trail", group.trail);
    print_link(health.link);
  } else if (!group.trail.empty()) {
    line(group.kind == GroupKind::extract ? "Trail Checkpoint" : "Log Read Checkpoint",
         "File " + admin::trail_named(deployment, group.trail).segment_path(status.segment).string());
    line("",
         fmt::format("{}  RBA {}", status.last.time == Timestamp{} ? "First Record" : format_local(status.last.time),
                     status.offset));
    line("Last Transaction", fmt::format("{}  CSN {}", status.last.transaction, format_csn(status.last.csn)));
  }
  if (detail) {
    if (const auto registration = find_registration(deployment, group.name))
      line("Replication Slot", registration->slot);
    if (group.kind == GroupKind::replicat) {
      const auto reader = trail::find_reader(admin::trail_named(deployment, group.trail), group.name);
      line("Checkpoint Table", group.checkpoint_table.text());
      line("Recovery Checkpoint", fmt::format("Transaction {}", reader.value_or(trail::ReaderPosition{}).transaction));
    } else if (group.kind == GroupKind::extract) {
      line("Read Checkpoint", "CSN " + format_csn(status.captured_through));
    }
    line("Parameter File", deployment.parameter_file(group.name));
    line("Report File", deployment.report_file(group.name));
  }
  if (status.discards > 0) line("Discards", with_commas(status.discards));
  for (const std::string& note : status.notes) line("Note", note);
  if (status.problem) fmt::print("{}\n", status.problem->error().render());
  fmt::print("\n");
}

bool is_at_end(const GroupHealth& health) { return health.status.connected && health.lag_seconds == 0; }

void print_lag(const GroupHealth& health) {
  const Group& group = health.group;
  fmt::print("Sending GETLAG request to {} {} ...\nLast record lag {} seconds.\n", group.keyword(), upper(group.name),
             std::llround(health.lag_seconds));
  if (health.status.state != ProcessState::running) {
    fmt::print("{} {} is not currently running.\n", group.keyword(), upper(group.name));
  } else if (is_at_end(health)) {
    fmt::print("At EOF, no more records to process\n");
  }
  if (health.status.heartbeat) fmt::print("{}\n", admin::describe_heartbeat(*health.status.heartbeat));
}

void print_trandata(Shell& shell, Statement& statement, const NamePattern& pattern) {
  statement.finish();
  for (const auto& table :
       admin::matching_tables(admin::open_source(shell.deployment(), shell.login())->tables(), pattern)) {
    std::vector<std::string> key;
    for (const Column& column : table.def.columns) {
      if (column.logged) key.push_back(display_name(column.name));
    }
    fmt::print("{}: {}\n", table.def.name.text(),
               !table.in_log           ? "unlogged, so it cannot be captured"
               : table.needs_preparing ? "logs no key"
               : table.def.full_images ? "logs all columns"
                                       : fmt::format("logs its key ({})", fmt::join(key, ", ")));
  }
}

void print_file(const Path& path, const std::string& missing) {
  if (!exists(path)) throw Error(kNotFound, missing, fmt::format("It would be {}.", path.string()));
  fmt::print("{}", read_file(path));
}

}  // namespace

void info_all(Shell& shell, Statement& statement) {
  statement.finish();
  fmt::print("Program     Status      Group       Lag at Chkpt  Time Since Chkpt\n\n");
  // Scripts take a stopped one for a fault, and most deployments need none.
  if (const bool runs = running_pid(shell.deployment(), kManager).has_value();
      runs || exists(shell.deployment().parameter_file(kManager)))
    fmt::print("MANAGER     {}\n", runs ? "RUNNING" : "STOPPED");
  for (const Group& group : load_groups(shell.deployment())) {
    const GroupHealth health = admin::group_health(shell.deployment(), group);
    fmt::print("{:<11} {:<11} {:<11} {:<13} {}\n", group.keyword(), state_word(health.status), upper(group.name),
               clock_span(health.lag_seconds), since_checkpoint(health.status));
  }
}

void info_groups(Shell& shell, Statement& statement) {
  std::vector<trail::Peer> peers;
  const auto groups = shell.take_groups(statement, &peers);
  const bool detail = !statement.done();
  while (!statement.done()) statement.choose({"DETAIL", "SHOWCH"});
  statement.finish();
  for (const Group& group : groups)
    print_group(shell.deployment(), admin::group_health(shell.deployment(), group), detail);
  for (const trail::Peer& peer : peers) print_peer(shell.deployment(), peer);
}

void info_table_trandata(Shell& shell, Statement& statement) {
  print_trandata(shell, statement, statement.parsed("the table", NamePattern::parse));
}

void info_schema_trandata(Shell& shell, Statement& statement) {
  print_trandata(shell, statement, statement.parsed("the schema", NamePattern::parse_schema));
}

void info_trails(Shell& shell, Statement& statement) {
  const std::string wanted =
      statement.done() || statement.accept("*") ? "" : statement.parsed("the trail's name", parse_trail_name);
  statement.finish();
  auto groups = load_groups(shell.deployment());
  std::erase_if(groups, [&](const Group& group) {
    return group.kind != GroupKind::extract || group.trail.empty() || (!wanted.empty() && group.trail != wanted);
  });
  if (groups.empty() && !wanted.empty())
    throw Error(kNotFound, "no Extract writes trail " + wanted, "", "INFO EXTTRAIL * lists the trails.");
  for (const Group& group : groups) {
    const trail::Trail trail = admin::trail_named(shell.deployment(), group.trail);
    const trail::Location end = trail.mark().end;
    fmt::print(
        "       Extract Trail: {}\n             Extract: {}\n               Seqno: {}\n                 RBA: {}\n      "
        "     File Size: {}M\n\n",
        (trail.folder() / trail.name()).string(), upper(group.name), end.segment, end.offset, group.segment_megabytes);
  }
}

void show_lag(Shell& shell, Statement& statement) {
  const auto groups = shell.take_groups(statement);
  statement.finish();
  for (const Group& group : groups) print_lag(admin::group_health(shell.deployment(), group));
}

void show_status(Shell& shell, Statement& statement) {
  const auto groups = shell.take_groups(statement);
  statement.finish();
  for (const Group& group : groups) {
    fmt::print("{} {}: {}\n", group.keyword(), upper(group.name),
               state_word(read_status(shell.deployment(), group.name)));
  }
}

void answer_request(const Deployment& deployment, const Group& group, std::string_view request) {
  const GroupHealth health = admin::group_health(deployment, group);
  const ProcessStatus& status = health.status;
  if (request == "GETLAG") return print_lag(health);
  if (request == "LOGEND") return fmt::print("{}.\n", is_at_end(health) ? "YES" : "NO");
  if (request == "REPORT") {
    ask_process(deployment.process_file(group.name, "socket"), "report");
    return fmt::print("Request processed.\n");
  }
  if (request == "SHOWTRANS") {
    if (group.kind != GroupKind::extract) throw Error(kWrongState, "SHOWTRANS is for an Extract");
    const std::string open =
        admin::open_source(deployment, load_registration(deployment, group.name).login)->open_transactions();
    return fmt::print("{}\n", open.empty() ? "No transactions found." : open);
  }
  fmt::print("  Current status: {}\n  Sequence #: {}\n  RBA: {}\n  CSN: {}\n",
             status.problem      ? "Waiting: " + status.problem->message
             : is_at_end(health) ? "At EOF"
                                 : "Processing data",
             status.segment, status.offset, format_csn(status.last.csn));
}

void view_events(Shell& shell, Statement& statement) {
  statement.finish();
  print_file(shell.deployment().event_file(), "there is no event yet, since no group has run");
}

void view_parameters(Shell& shell, Statement& statement) {
  const Path file = take_parameter_file(shell, statement);
  statement.finish();
  if (lower(file.stem()) == kManager) shell.require_on_machine("VIEW PARAMS MGR");  // a webhook's address is a secret
  if (shell.has_visitor()) admin::shown_parameters(file);
  print_file(file, fmt::format("{} has no parameter file", file.stem().string()));
}

void view_report(Shell& shell, Statement& statement) {
  if (statement.accept("MGR")) {
    statement.finish();
    return print_file(shell.deployment().report_file(kManager), "the service has no report, since it has never run");
  }
  const auto groups = shell.take_groups(statement);
  statement.finish();
  for (const Group& group : groups) {
    print_file(shell.deployment().report_file(group.name), group.title() + " has no report, since it has never run");
  }
}

}  // namespace cairn::shell
