// The commands for heartbeats, whose settings hold for all Extracts of the deployment.
#include "common/deployment/heartbeats.h"

#include "common/language/foreign.h"
#include "common/log.h"
#include "common/process/control.h"
#include "common/text.h"
#include "tools/admin/health.h"
#include "tools/shell/commands.h"

namespace cairn::shell {
namespace {

void set_heartbeats(const Deployment& deployment, const HeartbeatSettings& settings) {
  save_heartbeat_settings(deployment, settings);
  for (const Group& group : load_groups(deployment)) {
    if (group.kind == GroupKind::extract) ask_process(deployment.process_file(group.name, "socket"), "beat 0");
  }
}

void print_settings(const HeartbeatSettings& settings) {
  if (settings.seconds == 0) return fmt::print("Heartbeats are off.\n");
  fmt::print("Frequency interval: {}.\nHistory retention time: {}.\n", counted(settings.seconds, "second"),
             counted(settings.days, "day"));
}

}  // namespace

void add_heartbeats(Shell& shell, Statement& statement) {
  HeartbeatSettings settings = find_heartbeat_settings(shell.deployment()).value_or(HeartbeatSettings{});
  if (settings.seconds == 0) settings.seconds = HeartbeatSettings{}.seconds;
  while (!statement.done()) {
    if (const auto notice = take_foreign_option(statement, "HEARTBEATTABLE")) {
      log::notice("{}", *notice);
    } else if (statement.choose({"FREQUENCY", "RETENTION_TIME"}) == "FREQUENCY") {
      settings.seconds = statement.number("FREQUENCY", 0, 86'400);
    } else {
      settings.days = statement.number("RETENTION_TIME", 1, 36'500);
    }
  }
  set_heartbeats(shell.deployment(), settings);
  print_settings(settings);
}

void delete_heartbeats(Shell& shell, Statement& statement) {
  statement.drop_suffix('!');
  statement.finish();
  set_heartbeats(shell.deployment(), {.seconds = 0});
  print_settings({.seconds = 0});
}

void info_heartbeats(Shell& shell, Statement& statement) {
  statement.finish();
  const auto settings = find_heartbeat_settings(shell.deployment());
  if (!settings) fmt::print("Only the Extracts of flows beat.\n");
  print_settings(settings.value_or(HeartbeatSettings{}));
  for (const Group& group : load_groups(shell.deployment())) {
    if (const auto beat = read_status(shell.deployment(), group.name).heartbeat)
      fmt::print("{} {}  {}\n", group.keyword(), upper(group.name), admin::describe_heartbeat(*beat));
  }
}

}  // namespace cairn::shell
