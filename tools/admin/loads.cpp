#include "tools/admin/loads.h"

#include <boost/algorithm/string/replace.hpp>

#include "common/language/login.h"
#include "common/log.h"
#include "common/process/control.h"
#include "common/text.h"
#include "tools/admin/groups.h"
#include "tools/admin/mappings.h"
#include "tools/admin/processes.h"
#include "tools/admin/sources.h"
#include "trail/retention.h"

namespace cairn::admin {
namespace {

// File times come from a coarser clock.
constexpr auto kFileTimeSlack = std::chrono::milliseconds(10);

void wake_extract(const Deployment& deployment, const Flow& flow) {
  ask_process(deployment.process_file(flow.extract.name, "socket"), "load");
}

bool edited_since_start(const Deployment& deployment, const Flow& flow) {
  return std::ranges::any_of(flow.groups(), [&](const Group& group) {
    if (!group.owner.empty()) return false;
    const auto written = std::chrono::file_clock::to_sys(last_write_time(deployment.parameter_file(group.name)));
    const std::chrono::microseconds started(static_cast<std::int64_t>(read_status(deployment, group.name).started));
    return written.time_since_epoch() >= started - kFileTimeSlack;
  });
}

// The Extract's parameter file, changed to take in the tables. An exclusion gives way only to its very own pattern.
std::string widened(const Path& file, const std::vector<extract::SourceTable>& all,
                    const std::vector<NamePattern>& patterns) {
  std::string text = read_file(file);
  const auto selection = [&] { return parse_parameters(file, text).tables; };
  for (const NamePattern& pattern : patterns) {
    const auto matching = matching_tables(all, pattern);
    boost::replace_all(text, fmt::format("\nTABLEEXCLUDE {}\n", pattern.text()), "\n");
    const TableSelection tables = selection();
    if (std::ranges::all_of(matching, [&](const auto& table) { return tables.excludes(table.def); })) {
      throw Error(kWrongState, fmt::format("the flow excludes {}", pattern.text()), "",
                  fmt::format("Change the TABLEEXCLUDE lines in {}, stop the flow, and try again.", file.string()));
    }
    const auto lacks = [&](const auto& table) { return !tables.contains(table.def) && !tables.excludes(table.def); };
    if (std::ranges::none_of(matching, lacks)) continue;
    text += fmt::format("{}TABLE {};\n", text.ends_with('\n') ? "" : "\n", pattern.text());
  }
  return text;
}

FlowEnds sending_ends(const Deployment& deployment, const Flow& flow, const LoadOptions& options) {
  if (!options.replaces) {
    throw Error(kTargetHasRows, "the target is in another deployment, so nothing here tells whose rows it has", "",
                "Add --replace to delete those of these tables, and copy the source's.");
  }
  const Parameters capture = read_parameters(deployment, flow.extract);
  return {login_of(deployment, capture), {std::string(kPeerEngine)}, capture};
}

}  // namespace

std::vector<trail::PendingLoad> pending_loads(const Deployment& deployment, const Group& replicat) {
  const trail::Trail trail = trail_named(deployment, replicat.trail);
  if (trail::Load::all(trail).empty()) return {};
  return trail::pending_loads(trail, replicat.name, read_status(deployment, replicat.name).durable_transaction);
}

std::vector<trail::PendingLoad> pending_loads(const Deployment& deployment, const Flow& flow) {
  if (!flow.sends()) return pending_loads(deployment, flow.replicat);
  const trail::Trail trail = trail_named(deployment, flow.trail());
  std::vector<trail::PendingLoad> pending;
  for (const trail::Load& load : trail::Load::all(trail)) {
    const auto request = load.request();
    const auto far = trail::find_reader(trail, load.far_reader());
    if (request && request->path == flow.link && far && !load.is_done_by(far->transaction))
      pending.push_back({load, *request});
  }
  return pending;
}

trail::Load request_load(const trail::Trail& trail, const std::string& reader, const Endpoint& target,
                         const Survey& survey, const LoadOptions& options) {
  trail::Load load = trail::Load::prepare(trail);
  try {
    const bool is_far = target.is_peer();
    if (survey.schema) store_schema(*survey.schema, load.folder());
    if (survey.schema && !is_far) create_schema(*survey.schema, target, load.folder());
    load.publish({is_far ? load.far_reader() : reader, survey.load, options.replaces, options.effort,
                  is_far ? reader : "", trail::Arrival::ready, survey.is_of_new_flow});
  } catch (const std::exception&) {
    load.erase();
    throw;
  }
  return load;
}

void request_repair(const Deployment& deployment, const Flow& flow, std::vector<trail::LoadTable> tables,
                    const Effort& effort) {
  trail::Load::prepare(trail_named(deployment, flow.replicat.trail))
      .publish({flow.replicat.name, std::move(tables), true, effort});
  wake_extract(deployment, flow);
}

Survey reload_tables(const Deployment& deployment, const Flow& flow, const std::vector<NamePattern>& tables,
                     const LoadOptions& options) {
  require_live(flow);
  flow.replicat.require_whole();
  CheckRequest request{flow.sends() ? sending_ends(deployment, flow, options) : flow_ends(deployment, flow), options,
                       tables};
  const auto source = open_source(request.ends.source);
  const Path file = deployment.parameter_file(flow.extract.name);
  const std::string parameters = widened(file, source->tables(), tables);
  request.ends.capture = parse_parameters(file, parameters);
  request.captured = own_tables(deployment, flow.extract.name, *source);
  Survey found = survey(request);
  found.findings.throw_obstacles("the reload");
  if (found.load.empty() && found.spared_tables > 0) throw Error(found.findings.notices.front());
  if (found.load.size() + found.spared_tables < found.tables.size()) {
    throw Error(kWrongState, fmt::format("{} does not map all these tables", flow.replicat.title()), "",
                fmt::format("Add MAP statements to {}, stop the flow, and try again.",
                            deployment.parameter_file(flow.replicat.name).string()));
  }

  for (const Group& group : flow.groups()) prepare_mappings(deployment, group);
  // A process reads its file when it starts, and the user may have edited it since.
  if (parameters != read_file(file) || edited_since_start(deployment, flow)) {
    stop_groups(deployment, flow.groups());
    replace_file(file, parameters);
  }
  LoadOptions replacing = options;
  replacing.replaces = true;  // the check has refused rows that are not the flow's
  request_load(trail_named(deployment, flow.trail()), flow.sends() ? flow.link : flow.replicat.name,
               request.ends.target, found, replacing);
  record_tables(deployment, flow.extract.name, found.tables);
  start_groups(deployment, flow.groups());
  wake_extract(deployment, flow);
  return found;
}

}  // namespace cairn::admin
