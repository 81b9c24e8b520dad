#include "tools/cli/status.h"

#include <fmt/color.h>

#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "common/text.h"

namespace cairn::cli {
namespace {

using admin::GroupHealth;
using admin::Pipeline;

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

std::string heartbeat_line(const ProcessStatus& status) {
  return status.heartbeat ? indented(admin::describe_heartbeat(*status.heartbeat)) : "";
}

std::string far_lines(const trail::LinkState& link) {
  std::string text;
  for (const auto& [name, status] : link.connected() ? link.replicats : std::vector<trail::FarReplicat>()) {
    text +=
        indented(fmt::format("There, Replicat {} is {}, with {} to go.", name, state_name(status.state),
                             counted(link.written - std::min(link.written, status.last.transaction), "transaction")));
    text += heartbeat_line(status);
    if (status.problem) text += indented(status.problem->error().render());
  }
  return text;
}

std::string peer_lines(const admin::PeerHealth& health) {
  const auto& [peer, link] = health;
  if (!link.connected()) return fmt::format("  Peer     {}  not connected\n", peer.name);
  return fmt::format("  Peer     {}  {} {}, {}/s\n", peer.name, peer.sends ? "pulls to" : "sends from", link.remote,
                     format_bytes(std::llround(link.bytes_per_second))) +
         far_lines(link);
}

std::string rate_of(const GroupHealth& health) {
  const ProcessStatus& status = health.status;
  if (health.group.kind != GroupKind::path)
    return fmt::format("{:>9} rows/s  {:>11} rows", with_commas(std::llround(status.rows_per_second)),
                       with_commas(status.rows));
  if (!status.connected) return "not connected";
  return fmt::format("{:>12}/s    {} {}", format_bytes(std::llround(health.link.bytes_per_second)),
                     health.group.pulls ? "from" : "to", health.link.remote);
}

std::string group_lines(const GroupHealth& health, std::size_t name_width, bool colour) {
  const ProcessStatus& status = health.status;
  const bool waiting = status.state == ProcessState::running && status.problem;
  const auto shade = status.state == ProcessState::abended              ? fmt::terminal_color::red
                     : waiting || status.state == ProcessState::stopped ? fmt::terminal_color::yellow
                                                                        : fmt::terminal_color::green;
  std::string text =
      fmt::format("  {:<9}{:<{}}  {}  lag {:<8} {}", kind_title(health.group.kind), health.group.name, name_width,
                  fmt::format(colour ? fmt::fg(shade) : fmt::text_style{}, "{}", state_name(status.state)),
                  format_seconds(health.lag_seconds), rate_of(health));
  if (health.waiting_transactions > 0)
    text += fmt::format("  ({} to go)", counted(health.waiting_transactions, "transaction"));
  text += '\n' + heartbeat_line(status) + far_lines(health.link);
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

std::string status_text(const admin::Overview& overview, bool colour) {
  std::string text;
  for (const auto& [name, record] : overview.cutovers) text += cutover_line(name, record);
  for (const Pipeline& pipeline : overview.pipelines) {
    std::size_t name_width = 0;
    for (const GroupHealth& health : pipeline.groups) name_width = std::max(name_width, health.group.name.size());
    text += fmt::format("{}{}\n", text.empty() ? "" : "\n", pipeline.trail.empty() ? "(no trail)" : pipeline.trail);
    if (pipeline.source) text += source_lines(pipeline);
    for (const admin::PeerHealth& health : pipeline.peers) text += health.peer.sends ? "" : peer_lines(health);
    for (const GroupHealth& health : pipeline.groups) text += group_lines(health, name_width, colour);
    for (const admin::PeerHealth& health : pipeline.peers) text += health.peer.sends ? peer_lines(health) : "";
    for (const auto& [replicat, load] : pipeline.loads) {
      text += fmt::format("  Load     {}\n", describe_load(load));
      if (load.problem) text += indented("Keeps trying after " + load.problem->error().render());
    }
    text += fmt::format("  Trail    takes {}\n", format_bytes(pipeline.trail_bytes));
    if (const auto warning = pipeline.disk_warning()) text += indented(warning->error().render());
  }
  if (!overview.alarms.empty()) text += '\n';
  for (const admin::Alarm& alarm : overview.alarms) text += fmt::format("ALARM ({}): {}\n", alarm.kind, alarm.message);
  return text;
}

}  // namespace cairn::cli
