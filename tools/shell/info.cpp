// The commands that show things. Monitoring scripts scrape GoldenGate's words and columns, so these keep them.
#include <fmt/format.h>

#include <cmath>

#include "common/text.h"
#include "tools/admin/groups.h"
#include "tools/admin/health.h"
#include "tools/shell/commands.h"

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

void print_group(const Deployment& deployment, const GroupHealth& health, bool detail) {
  const Group& group = health.group;
  const ProcessStatus& status = health.status;
  const auto line = [](std::string_view label, const std::string& text) { fmt::print("{:<20} {}\n", label, text); };
  fmt::print(
      "{:<10} {:<9} {}   Status {}\n", kind_keyword(group.kind), upper(group.name),
      status.started == Timestamp{} ? "Initialized" : "Last Started " + format_local(status.started).substr(0, 16),
      state_word(status));
  line("Checkpoint Lag", fmt::format("{} (updated {} ago)", clock_span(health.lag_seconds), since_checkpoint(status)));
  if (status.pid != 0) line("Process ID", std::to_string(status.pid));
  if (!group.trail.empty()) {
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
    if (group.kind == GroupKind::replicat) line("Checkpoint Table", group.checkpoint_table.text());
    line("Parameter File", deployment.parameter_file(group.name));
    line("Report File", deployment.report_file(group.name));
  }
  if (status.problem) fmt::print("{}\n", status.problem->error().render());
  fmt::print("\n");
}

void print_counts(const GroupHealth& health, const TableCounts& table) {
  const bool extract = health.group.kind == GroupKind::extract;
  fmt::print("{} from {} to {}:\n", extract ? "Extracting" : "Replicating", table.source.text(), table.target.text());
  fmt::print("*** Total statistics since {} ***\n", format_local(health.status.started));
  const auto line = [](std::string_view label, std::uint64_t count) {
    fmt::print("        Total {:<26}{:>20}.00\n", label, with_commas(count));
  };
  line("inserts", table.counts.inserts);
  line("updates", table.counts.updates);
  line("deletes", table.counts.deletes);
  if (table.counts.truncates > 0) line("truncates", table.counts.truncates);
  line("operations", table.counts.total());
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
  for (const Group& group : load_groups(shell.deployment())) {
    const GroupHealth health = admin::group_health(shell.deployment(), group);
    fmt::print("{:<11} {:<11} {:<11} {:<13} {}\n", kind_keyword(group.kind), state_word(health.status),
               upper(group.name), clock_span(health.lag_seconds), since_checkpoint(health.status));
  }
}

void info_groups(Shell& shell, Statement& statement) {
  const auto groups = shell.take_groups(statement);
  const bool detail = !statement.done();
  if (detail) statement.expect("DETAIL");
  statement.finish();
  for (const Group& group : groups)
    print_group(shell.deployment(), admin::group_health(shell.deployment(), group), detail);
}

void info_credential_store(Shell& shell, Statement& statement) {
  statement.finish();
  const CredentialStore store(shell.deployment());
  for (const auto& [alias, endpoint] : store.all()) {
    fmt::print("Alias: {}  Domain: {}  Login: {}\n", alias.name, alias.domain, endpoint.address);
  }
}

void info_table_trandata(Shell& shell, Statement& statement) {
  print_trandata(shell, statement, statement.parsed("the table", NamePattern::parse));
}

void info_schema_trandata(Shell& shell, Statement& statement) {
  print_trandata(shell, statement, statement.parsed("the schema", NamePattern::parse_schema));
}

void show_lag(Shell& shell, Statement& statement) {
  const auto groups = shell.take_groups(statement);
  statement.finish();
  for (const Group& group : groups) {
    const GroupHealth health = admin::group_health(shell.deployment(), group);
    fmt::print("Sending GETLAG request to {} {} ...\nLast record lag {} seconds.\n", kind_keyword(group.kind),
               upper(group.name), std::llround(health.lag_seconds));
    if (health.status.state != ProcessState::running) {
      fmt::print("{} {} is not currently running.\n", kind_keyword(group.kind), upper(group.name));
    } else if (health.status.connected && health.lag_seconds == 0) {
      fmt::print("At EOF, no more records to process\n");
    }
  }
}

void show_statistics(Shell& shell, Statement& statement) {
  const auto groups = shell.take_groups(statement);
  std::optional<NamePattern> only;
  while (!statement.done()) {
    if (statement.choose({"TOTAL", "TABLE"}) == "TABLE") only = statement.parsed("the table", NamePattern::parse);
  }
  for (const Group& group : groups) {
    const GroupHealth health = admin::group_health(shell.deployment(), group, true);
    fmt::print("Sending STATS request to {} {} ...\nStart of Statistics at {}.\n", kind_keyword(group.kind),
               upper(group.name), format_local(now()));
    if (group.kind == GroupKind::extract) fmt::print("Output to {}:\n", group.trail);
    for (const TableCounts& table : health.status.tables) {
      if (!only || only->matches(table.source)) print_counts(health, table);
    }
    fmt::print("End of Statistics.\n");
  }
}

void view_parameters(Shell& shell, Statement& statement) {
  const std::string name = statement.parsed("the group's name", parse_group_name);
  statement.finish();
  print_file(shell.deployment().parameter_file(name), name + " has no parameter file");
}

void view_report(Shell& shell, Statement& statement) {
  const auto groups = shell.take_groups(statement);
  statement.finish();
  for (const Group& group : groups) {
    print_file(shell.deployment().report_file(group.name), group.title() + " has no report, since it has never run");
  }
}

}  // namespace cairn::shell
