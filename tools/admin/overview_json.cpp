// The overview as "status --json" and the service give it.
#include <cmath>

#include "common/deployment/record.h"
#include "common/language/login.h"
#include "common/text.h"
#include "tools/admin/overview.h"

namespace cairn::admin {

namespace json = boost::json;

namespace {

json::value heartbeat_json(const std::optional<Heartbeat>& beat) {
  if (!beat) return nullptr;
  json::object object = stages_json(*beat);
  object["lag_seconds"] = seconds_json(beat->lag_seconds());
  object["age_seconds"] = seconds_json(beat->age_seconds());
  return object;
}

void describe_link(const trail::LinkState& link, json::object& object) {
  object["remote"] = link.remote;
  object["bytes"] = link.bytes;
  object["bytes_per_second"] = link.connected() ? std::llround(link.bytes_per_second) : 0;
  auto& replicats = object["replicats"].emplace_array();
  for (const auto& [name, status] : link.replicats) {
    replicats.push_back({{"name", name},
                         {"state", state_name(status.state)},
                         {"transaction", status.last.transaction},
                         {"error", problem_json(status.problem)},
                         {"heartbeat", heartbeat_json(status.heartbeat)}});
  }
}

json::object peer_json(const PeerHealth& health) {
  const auto& [peer, link] = health;
  json::object object{{"name", peer.name},
                      {"trail", peer.trail},
                      {"direction", peer.sends ? "sends" : "receives"},
                      {"connected", link.connected()},
                      {"contact", time_json(link.contact)},
                      {"transaction", link.received},
                      {"error", problem_json(link.problem)}};
  describe_link(link, object);
  return object;
}

json::value address_json(const Deployment& deployment, const Group& group) {
  if (group.name.empty()) return nullptr;
  try {
    return json::value(login_of(deployment, read_parameters(deployment, group)).address);
  } catch (const Error&) {
    return "";  // its start says why
  }
}

json::object flow_json(const Deployment& deployment, const Flow& flow) {
  json::array processes;
  for (const Group& group : flow.groups()) processes.emplace_back(group.name);
  return {{"name", flow.name},
          {"trail", flow.trail()},
          {"source", address_json(deployment, flow.extract)},
          {"target", address_json(deployment, flow.replicat)},
          {"processes", processes},
          {"whole", !flow.sends() && !flow.receives()}};
}

json::object process_json(const GroupHealth& health) {
  const ProcessStatus& status = health.status;
  json::object process{{"name", health.group.name},
                       {"kind", lower(std::string(kind_title(health.group.kind)))},
                       {"resource", fmt::format("{}/{}", collection_of(health.group), health.group.name)},
                       {"state", state_name(status.state)},
                       {"pid", status.pid != 0 ? json::value(status.pid) : json::value()},
                       {"lag_seconds", seconds_json(health.lag_seconds)},
                       {"connected", status.connected},
                       {"trail", health.group.trail},
                       {"transaction", status.last.transaction},
                       {"csn", format_csn(status.last.csn)},
                       {"rows", status.rows},
                       {"rows_per_second", std::llround(status.rows_per_second)},
                       {"error", problem_json(status.problem)}};
  if (health.group.kind == GroupKind::replicat) {
    process["waiting_transactions"] = health.waiting_transactions;
    process["fallbacks"] = status.fallbacks;
    process["discards"] = status.discards;
    process["index_builds"] = status.index_builds;
    process["notes"] = to_json(status.notes);
    process["heartbeat"] = heartbeat_json(status.heartbeat);
  }
  if (health.group.kind == GroupKind::path) {
    process["waiting_transactions"] = health.waiting_transactions;
    describe_link(health.link, process);
  }
  return process;
}

json::object load_json(const std::string& replicat, const LoadHealth& load) {
  const LoadProgress& progress = load.progress;
  const auto left = load.seconds_left();
  return {{"replicat", replicat},
          {"phase", progress.indexing ? "indexing" : "copying"},
          {"tables", load.tables},
          {"rows", progress.rows},
          {"bytes", progress.bytes},
          {"total_bytes", progress.total_bytes},
          {"bytes_per_second", std::llround(progress.bytes_per_second)},
          {"seconds_left", left ? json::value(std::llround(*left)) : json::value()},
          {"error", problem_json(load.problem)}};
}

json::object trail_json(const Pipeline& pipeline) {
  return {{"name", pipeline.trail},
          {"bytes", pipeline.trail_bytes},
          {"free_bytes", pipeline.outlook.free_bytes},
          {"warning", problem_json(pipeline.disk_warning())}};
}

json::object source_json(const Pipeline& pipeline) {
  const SourceHealth& source = *pipeline.source;
  json::array uncaptured;
  for (const auto& table : source.coverage.uncaptured) uncaptured.emplace_back(table.def.name.text());
  json::array replaced;
  for (const auto& [table, column] : source.coverage.replaced_columns) {
    replaced.emplace_back(table.text() + '.' + display_name(column));
  }
  json::array unlogged;
  for (const TableName& table : source.coverage.not_in_log) unlogged.emplace_back(table.text());
  return {{"extract", pipeline.groups.front().group.name},
          {"retained_log_bytes", source.problem ? json::value() : json::value(source.slot.retained_bytes)},
          {"slot_lost", source.slot.lost},
          {"uncaptured_tables", uncaptured},
          {"unlogged_tables", unlogged},
          {"replaced_columns", replaced},
          {"failover_risk", problem_json(source.failover_risk)},
          {"error", problem_json(source.problem)}};
}

}  // namespace

json::value problem_json(const std::optional<Problem>& problem) {
  if (!problem) return nullptr;
  return {{"code", code_name(problem->code)},
          {"message", problem->message},
          {"detail", problem->detail},
          {"hint", problem->hint}};
}

// Boost.JSON prints every double with an exponent, so figures that need no fraction are integers.
json::value seconds_json(double seconds) {
  const double rounded = std::round(seconds * 1e4) / 1e4;
  return rounded == std::floor(rounded) ? json::value(std::llround(rounded)) : json::value(rounded);
}

json::value time_json(Timestamp time) { return time == Timestamp{} ? json::value() : json::value(format_utc(time)); }

std::string_view collection_of(const Group& group) {
  if (group.kind == GroupKind::path) return group.pulls ? "targets" : "sources";
  return group.kind == GroupKind::extract ? "extracts" : "replicats";
}

json::object stages_json(const Heartbeat& beat) {
  json::array stages;
  for (std::size_t stage = 1; stage < beat.stamps.size(); ++stage) {
    stages.push_back({{"name", beat.stamps[stage].stage},
                      {"time", format_utc(beat.stamps[stage].time)},
                      {"seconds", seconds_json(beat.stage_seconds(stage))}});
  }
  return {{"sent", format_utc(beat.sent())}, {"lag_seconds", seconds_json(beat.travel_seconds())}, {"stages", stages}};
}

json::object alarm_json(const Alarm& alarm) {
  return {{"kind", alarm.kind},
          {"subject", alarm.subject},
          {"severity", alarm.severity()},
          {"message", alarm.message},
          {"hint", alarm.hint}};
}

json::object overview_json(const Deployment& deployment, const Overview& overview) {
  json::object all;
  for (const char* list : {"flows", "processes", "peers", "sources", "trails", "loads", "cutovers", "alarms"})
    all[list].emplace_array();
  const auto add = [&](const char* list, json::object item) { all[list].as_array().emplace_back(std::move(item)); };
  for (const Flow& flow : overview.flows) add("flows", flow_json(deployment, flow));
  for (const Pipeline& pipeline : overview.pipelines) {
    for (const GroupHealth& health : pipeline.groups) add("processes", process_json(health));
    for (const PeerHealth& health : pipeline.peers) add("peers", peer_json(health));
    if (pipeline.source) add("sources", source_json(pipeline));
    for (const auto& [replicat, load] : pipeline.loads) add("loads", load_json(replicat, load));
    if (!pipeline.trail.empty()) add("trails", trail_json(pipeline));
  }
  for (const auto& [name, record] : overview.cutovers) {
    add("cutovers", {{"flow", name},
                     {"writer", side_name(record.writer)},
                     {"switching", record.switching},
                     {"source_fenced", record.source_fence.has_value()},
                     {"target_fenced", record.target_fence.has_value()}});
  }
  for (const Alarm& alarm : overview.alarms) add("alarms", alarm_json(alarm));
  return all;
}

}  // namespace cairn::admin
