// The resources for flows, which run the command line's commands.
#include "common/deployment/record.h"
#include "common/text.h"
#include "tools/admin/wait.h"
#include "tools/cli/options.h"
#include "tools/service/lookout.h"
#include "tools/service/route.h"

namespace cairn::service {
namespace {

std::optional<unsigned> number_in(const Call& call, const char* pointer, unsigned most) {
  if (call.find(pointer) == nullptr) return std::nullopt;
  const auto number = parse_number<unsigned>(call.text(pointer));
  if (number < 1U || number > most) throw Error(kUsage, fmt::format("\"{}\" must be from 1 to {}", pointer + 1, most));
  return number;
}

// The route has let through only its own fields.
cli::Options options_of(const Call& call) {
  cli::Options options;
  options.name = call.values.contains("name") ? call.name() : "flow";
  options.source = call.text("/source", "");
  options.target = call.text("/target", "");
  options.tables = call.texts("/tables");
  options.excluded = call.texts("/exclude");
  options.workers = number_in(call, "/workers", kMaxWorkers);
  if (call.find("/owner") != nullptr) options.owner = call.text("/owner");
  options.timeout = number_in(call, "/timeout", 86'400).value_or(60);
  options.switching = {call.flag("/reverse", false), call.flag("/dry_run", false),
                       static_cast<double>(number_in(call, "/max_pause", 86'400).value_or(60)), call.texts("/spare")};
  options.no_load = !call.flag("/load", true);
  options.no_ddl = !call.flag("/ddl", true);
  options.encrypt = call.flag("/encrypt", false);
  options.replace = call.flag("/replace", false);
  options.repair = call.flag("/repair", false);
  options.counts = call.flag("/counts", false);
  options.all = call.flag("/all", false);
  options.force = call.values.contains("force");
  options.json = true;
  if (options.repair && options.counts) throw Error(kUsage, R"("repair" and "counts" exclude each other)");
  if (options.all && !options.tables.empty()) throw Error(kUsage, R"("all" and "tables" exclude each other)");
  return options;
}

json::value run(cli::Command* command, const Call& call) {
  command(call.deployment, options_of(call));
  return printed_lines();
}

json::array findings_json(const std::vector<Error>& findings) {
  json::array items;
  for (const Error& finding : findings) {
    items.push_back(admin::problem_json(Problem::of(finding)));
    if (finding.code == ErrorCode{}) items.back().as_object().erase("code");
  }
  return items;
}

void require_both_ends(const Call& call) {
  call.text("/source");
  call.text("/target");
}

}  // namespace

json::value list_flows(const Call& call) { return json::object{{"items", status(call).at("flows")}}; }

json::value show_flow(const Call& call) {
  return admin::overview_json(call.deployment, call.lookout->overview(call.name()));
}

json::value check_flow(const Call& call) {
  require_both_ends(call);
  const admin::Findings findings =
      admin::check_flow(call.deployment, cli::flow_request(call.deployment, "flow", options_of(call))).findings;
  return {{"ready", findings.obstacles.empty()},
          {"facts", to_json(findings.facts)},
          {"notices", findings_json(findings.notices)},
          {"obstacles", findings_json(findings.obstacles)}};
}

json::value create_flow(const Call& call) {
  require_both_ends(call);
  return run(cli::start, call);
}

json::value change_flow(const Call& call) { return run(call.wants_running() ? cli::start : cli::stop, call); }

json::value delete_flow(const Call& call) { return run(cli::remove, call); }
json::value reload_flow(const Call& call) { return run(cli::reload, call); }
json::value wait_for_flow(const Call& call) { return run(cli::wait, call); }
json::value cut_over(const Call& call) { return run(cli::cutover, call); }
json::value roll_back(const Call& call) { return run(cli::rollback, call); }

json::value verify_flow(const Call& call) {
  cli::verify(call.deployment, options_of(call));
  return parse_json(take_printed());
}

json::value trace_flow(const Call& call) {
  cli::trace(call.deployment, options_of(call));
  return parse_json(take_printed());
}

}  // namespace cairn::service
