// Prometheus's text format, and the health check.
#include <boost/algorithm/string/replace.hpp>

#include "common/text.h"
#include "tools/service/lookout.h"
#include "tools/service/route.h"

namespace cairn::service {
namespace {

using Labels = std::vector<std::pair<std::string_view, std::string>>;

class Exposition {
 public:
  template <class Number>
  void add(std::string_view name, std::string_view help, const Labels& labels, Number value) {
    std::string& family = families_[std::string(name)];
    if (family.empty()) {
      family = fmt::format("# HELP cairn_{0} {1}\n# TYPE cairn_{0} {2}\n", name, help,
                           name.ends_with("_total") ? "counter" : "gauge");
    }
    std::vector<std::string> pairs;
    for (auto [label, text] : labels) {
      for (const auto& [special, escaped] : {std::pair{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}})
        boost::replace_all(text, special, escaped);
      pairs.push_back(fmt::format("{}=\"{}\"", label, text));
    }
    family += fmt::format("cairn_{}{{{}}} {}\n", name, fmt::join(pairs, ","), +value);
  }

  std::string text() const {
    std::string all;
    for (const auto& [name, family] : families_) all += family;
    return all;
  }

 private:
  std::map<std::string, std::string> families_;
};

Labels with(Labels labels, const Labels& more) {
  labels.insert(labels.end(), more.begin(), more.end());
  return labels;
}

void add_link(Exposition& out, const Labels& labels, const trail::LinkState& link) {
  out.add("path_connected", "Whether the path has a connection.", labels, link.connected());
  out.add("path_bytes_total", "Bytes on the path's present connection.", labels, link.bytes);
}

void add_heartbeat(Exposition& out, const Labels& labels, const Heartbeat& beat) {
  out.add("heartbeat_lag_seconds", "The last beat's time from source to target, or how overdue the next is.", labels,
          beat.lag_seconds());
  out.add("heartbeat_age_seconds", "Since the last beat that has arrived was sent.", labels, beat.age_seconds());
  for (std::size_t stage = 1; stage < beat.stamps.size(); ++stage) {
    out.add("heartbeat_stage_seconds", "The last beat's time from the stage before.",
            with(labels, {{"stage", fmt::format("{} {}", stage, beat.stamps[stage].stage)}}),
            beat.stage_seconds(stage));
  }
}

void add_tables(Exposition& out, const Labels& labels, const ProcessStatus& status) {
  for (TableCounts table : status.tables) {
    for (const Operation operation : {Operation::insert, Operation::update, Operation::remove, Operation::truncate}) {
      out.add("table_operations_total", "Operations since the process started.",
              with(labels, {{"source", table.source.text()},
                            {"target", table.target.text()},
                            {"operation", std::string(operation_name(operation))}}),
              table.counts[operation]);
    }
  }
}

void add_group(Exposition& out, const Call& call, const admin::GroupHealth& health) {
  const auto& [group, status, lag, waiting, link] = health;
  const Labels labels{
      {"process", group.name}, {"kind", lower(std::string(kind_title(group.kind)))}, {"trail", group.trail}};
  for (const ProcessState state : {ProcessState::running, ProcessState::stopped, ProcessState::abended}) {
    out.add("process_state", "1 for the state that the process is in.",
            with(labels, {{"state", std::string(state_name(state))}}), status.state == state);
  }
  out.add("process_connected", "Whether it is connected to its database or peer.", labels, status.connected);
  out.add("lag_seconds", "How far it is behind. It grows while a process is down.", labels, lag);
  out.add("waiting_transactions", "Transactions that it has yet to send or apply.", labels, waiting);
  if (group.kind == GroupKind::path) return add_link(out, {{"path", group.name}, {"trail", group.trail}}, link);
  out.add("rows_total", "Rows since the process started.", labels, status.rows);
  if (group.kind == GroupKind::replicat)
    out.add("discards", "Discarded changes that the target lacks.", labels, status.discards);
  if (status.heartbeat) add_heartbeat(out, labels, *status.heartbeat);
  if (call.values.contains("tables")) add_tables(out, labels, read_status(call.deployment, group.name, true));
}

}  // namespace

net::Reply metrics(const Call& call) {
  Exposition out;
  const admin::Overview overview = call.lookout->overview();
  out.add("build_info", "The release of Cairn.", {{"version", CAIRN_VERSION}}, 1);
  for (const admin::Pipeline& pipeline : overview.pipelines) {
    const Labels trail{{"trail", pipeline.trail}};
    for (const admin::GroupHealth& health : pipeline.groups) add_group(out, call, health);
    for (const auto& [peer, link] : pipeline.peers) add_link(out, {{"path", peer.name}, {"trail", peer.trail}}, link);
    for (const auto& [reader, load] : pipeline.loads) {
      out.add("load_copied_bytes", "What a load has copied.", with(trail, {{"process", reader}}), load.progress.bytes);
      out.add("load_size_bytes", "All that a load is to copy.", with(trail, {{"process", reader}}),
              load.progress.total_bytes);
    }
    if (pipeline.source && !pipeline.source->problem) {
      out.add("source_retained_log_bytes", "Log that the source holds for the Extract.",
              {{"process", pipeline.groups.front().group.name}}, pipeline.source->slot.retained_bytes);
    }
    if (pipeline.trail.empty()) continue;
    out.add("trail_bytes", "The size of the trail's files.", trail, pipeline.trail_bytes);
    out.add("trail_free_bytes", "Free space on the trail's disk.", trail, pipeline.outlook.free_bytes);
  }
  for (const admin::Alarm& alarm : overview.alarms) {
    out.add("alarm", "1 for each built-in alarm that is raised.",
            {{"kind", alarm.kind}, {"subject", alarm.subject}, {"severity", std::string(alarm.severity())}}, 1);
  }
  return {200, out.text(), {{"content-type", "text/plain; version=0.0.4; charset=utf-8"}}};
}

// Anyone may ask, so it names nothing.
net::Reply health(const Call& call) {
  const bool is_alarmed = call.lookout->has_critical_alarm();
  return {is_alarmed && call.values.contains("strict") ? 503U : 200U,
          fmt::format("{{\"status\":\"{}\"}}\n", is_alarmed ? "alarm" : "ok"),
          {{"content-type", "application/json"}}};
}

}  // namespace cairn::service
