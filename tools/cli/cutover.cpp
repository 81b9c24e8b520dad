// The commands that end a migration.
#include <boost/algorithm/string/replace.hpp>

#include "common/text.h"
#include "tools/admin/connections.h"
#include "tools/admin/recovery.h"
#include "tools/cli/options.h"

namespace cairn::cli {
namespace {

using admin::Side;

void print_rehearsal(const admin::Pause& pause, Side to) {
  fmt::print("Nothing stands in the way, and nothing has been changed.\n");
  fmt::print("Sessions that the fence would end on the {}: {}.\n", side_name(other(to)),
             pause.sessions.empty() ? "none" : listed(pause.sessions));
  fmt::print("To be copied before it: {} and {}.\n", counted(pause.unlogged_tables, "unlogged table"),
             counted(pause.large_objects, "large object"));
  fmt::print("Draining and comparing took {}. Writes would stop for that long, and a little more.\n",
             format_seconds(pause.seconds));
}

void print_pause(const admin::Pause& pause, Side to) {
  fmt::print("The {} is fenced. Sessions ended: {}.\n", side_name(other(to)),
             pause.sessions.empty() ? "none" : listed(pause.sessions));
  fmt::print("Carried {}, {} and {}.\n", counted(pause.sequences, "sequence"),
             counted(pause.unlogged_tables, "unlogged table"), counted(pause.large_objects, "large object"));
  if (pause.materialized_views > 0) {
    fmt::print("Refreshed {}{}.\n", counted(pause.materialized_views, "materialized view"),
               pause.views_are_current ? "" : " just before the fence, so without the last moments' changes");
  }
  fmt::print("Writes were stopped for {:.3f} s.\n", pause.seconds);
}

void print_removal(const std::string& name, admin::CutoverRecord& record) {
  fmt::print("Flow {} is removed.\n", name);
  for (const Side side : {admin::kSource, admin::kTarget}) {
    if (!record.fence(side)) continue;
    const std::string lift = "SET default_transaction_read_only = off;\n" + record.fence(side)->lift;
    fmt::print("The {} stays fenced. To lift the fence, run this there:\n  {}\n", side_name(side),
               boost::replace_all_copy(lift.substr(0, lift.size() - 1), ";\n", ";\n  "));
  }
  std::fflush(stdout);
}

int move(const Deployment& deployment, const Options& options, Side to) {
  const std::string name = parse_group_name(options.name);
  admin::SwitchOptions switching = options.switching;
  switching.reverse |= to == admin::kSource;
  const File lock = deployment.lock();
  const admin::SwitchOutcome outcome = admin::move_writer(deployment, name, to, switching);
  if (switching.dry_run) {
    if (outcome.pause) print_rehearsal(*outcome.pause, to);
    if (!outcome.pause) fmt::print("The {} has the writer already.\n", side_name(to));
    return 0;
  }
  if (outcome.pause) print_pause(*outcome.pause, to);
  if (outcome.undone) fmt::print("The interrupted {} is undone.\n", to == admin::kSource ? "cutover" : "rollback");
  fmt::print("The {} is open for writes{}.\n", side_name(to), outcome.pause ? ": point the application at it" : "");
  if (outcome.flows_back) {
    fmt::print("Flow {} carries them to the {}.\n", to == admin::kSource ? name : admin::flow_back(name),
               side_name(other(to)));
  } else {
    fmt::print("No flow carries them to the {}.\n", side_name(other(to)));
  }
  return 0;
}

}  // namespace

int cutover(const Deployment& deployment, const Options& options) { return move(deployment, options, admin::kTarget); }

int rollback(const Deployment& deployment, const Options& options) {
  if (!options.force) return move(deployment, options, admin::kSource);
  const File lock = deployment.lock();
  admin::force_rollback(deployment, parse_group_name(options.name), options.switching.max_pause_seconds);
  fmt::print(
      "The source is open for writes. It lacks any of the target's that were not captured, and the target is not "
      "fenced.\n");
  return 0;
}

int remove(const Deployment& deployment, const Options& options) {
  const std::string name = parse_group_name(options.name);
  const File lock = deployment.lock();
  if (!options.source.empty()) {
    if (options.target.empty())
      throw Error(kUsage, "the target is missing", "", "Run: cairn remove NAME SOURCE TARGET");
    const auto dropped = admin::remove_lost_flow(deployment,
                                                 {name, admin::resolve_endpoint(deployment, options.source),
                                                  admin::resolve_endpoint(deployment, options.target), options.slot},
                                                 options.force);
    for (const std::string& what : dropped) fmt::print("Dropped {}.\n", what);
    if (dropped.empty())
      fmt::print("Neither database has anything of a flow {} that is idle and not this deployment's.\n", name);
  } else if (admin::find_cutover(deployment, name)) {
    admin::remove_after_cutover(deployment, name, options.force,
                                [&](admin::CutoverRecord record) { print_removal(name, record); });
  } else {
    admin::remove_flow(deployment, name, options.force);
    fmt::print("Flow {} is removed.\n", name);
  }
  return 0;
}

}  // namespace cairn::cli
