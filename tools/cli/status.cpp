#include "tools/cli/status.h"

#include <fmt/color.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <cmath>

#include "common/deployment/record.h"
#include "common/text.h"
#include "tools/admin/cutover_record.h"
#include "tools/admin/groups.h"
#include "trail/outlook.h"

namespace cairn::cli {
namespace {

namespace json = boost::json;
using admin::GroupHealth;

// An Extract with all that reads its trail.
struct Pipeline {
  std::string trail;
  std::vector<GroupHealth> groups;
  std::optional<admin::SourceHealth> source;
  std::uint64_t trail_bytes = 0;
  std::vector<std::pair<std::string, admin::LoadHealth>> loads;  // by Replicat
  trail::Outlook outlook;

  std::optional<Problem> disk_warning() const {
    const auto warning = trail.empty() ? std::nullopt : outlook.warning(trail);
    return warning ? std::optional(Problem::of(*warning)) : std::nullopt;
  }
};

std::vector<Pipeline> gather(const Deployment& deployment, const std::string& flow) {
  std::vector<Pipeline> pipelines;
  for (const Group& group : flow.empty() ? load_groups(deployment) : admin::load_flow(deployment, flow).groups()) {
    auto pipeline = std::ranges::find(pipelines, group.trail, &Pipeline::trail);
    if (pipeline == pipelines.end() || group.trail.empty()) {
      pipeline = pipelines.insert(pipelines.end(), {group.trail});
      if (!group.trail.empty()) {
        const trail::Trail trail = admin::trail_named(deployment, group.trail);
        pipeline->trail_bytes = trail.bytes();
        pipeline->outlook = trail::outlook(trail);
      }
    }
    if (group.kind == GroupKind::extract) pipeline->source = admin::source_health(deployment, group);
    pipeline->groups.push_back(admin::group_health(deployment, group));
    if (group.kind != GroupKind::replicat) continue;
    const auto load = admin::load_health(deployment, {{}, pipeline->groups.front().group, group});
    if (load) pipeline->loads.emplace_back(group.name, *load);
  }
  return pipelines;
}

std::vector<std::pair<std::string, admin::CutoverRecord>> cutovers(const Deployment& deployment,
                                                                   const std::string& flow) {
  std::vector<std::pair<std::string, admin::CutoverRecord>> found;
  for (const std::string& name : admin::flows_cut_over(deployment)) {
    const auto record = flow.empty() || flow == name ? admin::find_cutover(deployment, name) : std::nullopt;
    if (record) found.emplace_back(name, *record);
  }
  return found;
}

std::string cutover_line(const std::string& flow, admin::CutoverRecord record) {
  if (record.switching || record.fence(record.writer)) {
    return fmt::format(
        "Flow {0} is being switched, or that was interrupted: both databases may be fenced.\n"
        "If it was, run \"cairn cutover {0}\" or \"cairn rollback {0}\".\n",
        flow);
  }
  const admin::Side idle = other(record.writer);
  return fmt::format("Flow {} is {}: the {} takes the writes{}.\n", flow,
                     record.writer == admin::kTarget ? "cut over" : "rolled back", side_name(record.writer),
                     record.fence(idle) ? fmt::format(", and the {} is fenced", side_name(idle)) : "");
}

std::string indented(const std::string& text) { return "    " + boost::replace_all_copy(text, "\n", "\n    ") + '\n'; }

std::string group_lines(const GroupHealth& health, std::size_t name_width, bool colour) {
  const ProcessStatus& status = health.status;
  const bool waiting = status.state == ProcessState::running && status.problem;
  const auto shade = status.state == ProcessState::abended              ? fmt::terminal_color::red
                     : waiting || status.state == ProcessState::stopped ? fmt::terminal_color::yellow
                                                                        : fmt::terminal_color::green;
  std::string text = fmt::format(
      "  {:<9}{:<{}}  {}  lag {:<8} {:>9} rows/s  {:>11} rows", kind_title(health.group.kind), health.group.name,
      name_width, fmt::format(colour ? fmt::fg(shade) : fmt::text_style{}, "{}", state_name(status.state)),
      format_seconds(health.lag_seconds), with_commas(std::llround(status.rows_per_second)), with_commas(status.rows));
  if (health.waiting_transactions > 0)
    text += fmt::format("  ({} to go)", counted(health.waiting_transactions, "transaction"));
  text += '\n';
  if (status.index_builds > 0)
    text += indented(fmt::format("Building {} concurrently.", status.index_builds == 1 ? "an index" : "indexes"));
  if (status.discards > 0) {
    text += indented(fmt::format("The target lacks {}: see \"cairn discards {}\".",
                                 counted(status.discards, "discarded change"), health.group.name));
  }
  for (const std::string& note : status.notes) text += indented("Note: " + note);
  if (status.problem) text += indented((waiting ? "Keeps trying after " : "") + status.problem->error().render());
  return text;
}

std::string source_lines(const Pipeline& pipeline) {
  const admin::SourceHealth& source = *pipeline.source;
  if (source.problem) return fmt::format("  Source   unknown: {}\n", source.problem->message);
  std::string text = source.slot.lost
                         ? "  Source   has lost the Extract's slot\n"
                         : fmt::format("  Source   holds {} of log\n", format_bytes(source.slot.retained_bytes));
  if (source.failover_risk) text += indented(source.failover_risk->error().render());
  for (const Error& error : admin::coverage_errors(pipeline.groups.front().group.name, source.coverage)) {
    text += indented(error.render());
  }
  if (!source.coverage.not_in_log.empty()) {
    text +=
        indented("Unlogged, so copied only by a load or a cutover: " + admin::list_tables(source.coverage.not_in_log));
  }
  return text;
}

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

json::object process_json(const GroupHealth& health) {
  const ProcessStatus& status = health.status;
  json::object process{{"name", health.group.name},
                       {"kind", lower(std::string(kind_title(health.group.kind)))},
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
  }
  return process;
}

json::object load_json(const std::string& replicat, const admin::LoadHealth& load) {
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
  const admin::SourceHealth& source = *pipeline.source;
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

std::string describe_load(const admin::LoadHealth& load) {
  const LoadProgress& progress = load.progress;
  const std::string head = fmt::format("of {}: ", counted(load.tables, "table"));
  if (progress.indexing) return head + counted(progress.rows, "row") + " copied, building indexes and constraints";
  if (progress.total_bytes == 0) return head + (load.problem ? load.problem->message : "starting");
  const auto left = load.seconds_left();
  return head +
         fmt::format("{}%, {} of {}, {}", 100 * progress.bytes / progress.total_bytes, format_bytes(progress.bytes),
                     format_bytes(progress.total_bytes), counted(progress.rows, "row")) +
         (left ? fmt::format(", {}/s, {} left", format_bytes(std::llround(progress.bytes_per_second)),
                             format_seconds(*left))
               : "");
}

std::string status_text(const Deployment& deployment, const std::string& flow, bool colour) {
  std::string text;
  for (const auto& [name, record] : cutovers(deployment, flow)) text += cutover_line(name, record);
  for (const Pipeline& pipeline : gather(deployment, flow)) {
    std::size_t name_width = 0;
    for (const GroupHealth& health : pipeline.groups) name_width = std::max(name_width, health.group.name.size());
    text += fmt::format("{}{}\n", text.empty() ? "" : "\n", pipeline.trail.empty() ? "(no trail)" : pipeline.trail);
    if (pipeline.source) text += source_lines(pipeline);
    for (const GroupHealth& health : pipeline.groups) text += group_lines(health, name_width, colour);
    for (const auto& [replicat, load] : pipeline.loads) {
      text += fmt::format("  Load     {}\n", describe_load(load));
      if (load.problem) text += indented("Keeps trying after " + load.problem->error().render());
    }
    text += fmt::format("  Trail    takes {}\n", format_bytes(pipeline.trail_bytes));
    if (const auto warning = pipeline.disk_warning()) text += indented(warning->error().render());
  }
  return text.empty() ? fmt::format("There are no flows in {}.\n", deployment.home().string()) : text;
}

std::string status_json(const Deployment& deployment, const std::string& flow) {
  json::array processes;
  json::array sources;
  json::array trails;
  json::array loads;
  json::array switched;
  for (const auto& [name, record] : cutovers(deployment, flow)) {
    switched.push_back({{"flow", name},
                        {"writer", side_name(record.writer)},
                        {"switching", record.switching},
                        {"source_fenced", record.source_fence.has_value()},
                        {"target_fenced", record.target_fence.has_value()}});
  }
  for (const Pipeline& pipeline : gather(deployment, flow)) {
    for (const GroupHealth& health : pipeline.groups) processes.push_back(process_json(health));
    if (pipeline.source) sources.push_back(source_json(pipeline));
    for (const auto& [replicat, load] : pipeline.loads) loads.push_back(load_json(replicat, load));
    if (!pipeline.trail.empty()) trails.push_back(trail_json(pipeline));
  }
  return json::serialize(json::object{{"processes", processes},
                                      {"sources", sources},
                                      {"trails", trails},
                                      {"loads", loads},
                                      {"cutovers", switched}}) +
         '\n';
}

}  // namespace cairn::cli
