#include "tools/admin/overview.h"

#include "tools/admin/groups.h"

namespace cairn::admin {
namespace {

Pipeline& pipeline_of(const Deployment& deployment, const std::string& name, std::vector<Pipeline>& pipelines) {
  const auto known = std::ranges::find(pipelines, name, &Pipeline::trail);
  if (known != pipelines.end() && !name.empty()) return *known;
  Pipeline& added = pipelines.emplace_back(Pipeline{name});
  if (name.empty()) return added;
  const trail::Trail trail = trail_named(deployment, name);
  added.trail_bytes = trail.bytes();
  added.outlook = trail::outlook(trail);
  return added;
}

}  // namespace

std::optional<Problem> Pipeline::disk_warning() const {
  const auto warning = trail.empty() ? std::nullopt : outlook.warning(trail);
  return warning ? std::optional(Problem::of(*warning)) : std::nullopt;
}

Overview overview(const Deployment& deployment, const std::string& flow, const SourceLookup& lookup) {
  Overview found{flow.empty() ? load_flows(deployment) : std::vector{load_flow(deployment, flow)}};
  for (const std::string& name : flows_cut_over(deployment)) {
    const auto record = flow.empty() || flow == name ? find_cutover(deployment, name) : std::nullopt;
    if (record) found.cutovers.emplace_back(name, *record);
  }
  for (const Group& group : flow.empty() ? load_groups(deployment) : found.flows.front().groups()) {
    Pipeline& pipeline = pipeline_of(deployment, group.trail, found.pipelines);
    if (group.kind == GroupKind::extract) pipeline.source = lookup(deployment, group);
    pipeline.groups.push_back(group_health(deployment, group));
  }
  for (const trail::Peer& peer : trail::load_peers(deployment)) {
    if (!flow.empty() && found.flows.front().trail() != peer.trail) continue;
    pipeline_of(deployment, peer.trail, found.pipelines)
        .peers.push_back({peer, trail::read_link_state(deployment, peer.name)});
  }
  for (const Flow& each : found.flows) {
    const auto load = each.ended ? std::nullopt : load_health(deployment, each);
    if (!load) continue;
    pipeline_of(deployment, each.trail(), found.pipelines)
        .loads.emplace_back(each.sends() ? each.link : each.replicat.name, *load);
  }
  found.alarms = find_alarms(deployment, found.pipelines);
  return found;
}

}  // namespace cairn::admin
