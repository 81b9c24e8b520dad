// What needs an operator. A kind and a subject have one alarm at most.
#include "common/language/manager.h"
#include "common/text.h"
#include "tools/admin/overview.h"

namespace cairn::admin {
namespace {

// A process that has never run is not missed.
std::optional<Alarm> process_alarm(const std::string& subject, const std::string& title, const ProcessStatus& status,
                                   const std::string& how_to_start) {
  if (status.problem) {
    const bool abended = status.state == ProcessState::abended;
    return Alarm{"process", subject, abended,
                 fmt::format("{} {}: {}", title, abended ? "has abended" : "keeps trying", status.problem->message),
                 status.problem->hint};
  }
  if (status.state == ProcessState::running || status.started == Timestamp{}) return std::nullopt;
  return Alarm{"process", subject, false, title + " is stopped", how_to_start};
}

std::optional<Alarm> far_alarm(const std::string& path, const trail::LinkState& link) {
  for (const trail::FarReplicat& far : link.replicats) {
    auto alarm = process_alarm(path, fmt::format("Replicat {} at {}", far.name, link.remote), far.status,
                               "Start it in that deployment.");
    if (alarm && link.connected()) return alarm;
  }
  return std::nullopt;
}

std::optional<Alarm> peer_alarm(const PeerHealth& health) {
  const auto& [peer, link] = health;
  if (link.connected()) return far_alarm(peer.name, link);
  return Alarm{"peer", peer.name, false,
               fmt::format("Path {} {}{}", peer.name,
                           link.contact == Timestamp{} ? "has not connected yet"
                                                       : "was last connected at " + format_local(link.contact),
                           link.problem ? ": " + link.problem->message : ""),
               fmt::format("Check that the service runs here, and the path in the other deployment.{}",
                           peer.sends ? " The trail is kept for it until: DELETE DISTPATH " + peer.name : "")};
}

std::optional<Alarm> log_alarm(const Pipeline& pipeline, const AlarmLimits& limits) {
  if (!pipeline.source || pipeline.source->problem) return std::nullopt;
  const Group& extract = pipeline.groups.front().group;
  const extract::SlotState& slot = pipeline.source->slot;
  if (slot.lost) {
    return Alarm{"log", extract.name, true, fmt::format("The source has lost the slot of {}", extract.title()),
                 fmt::format("Run: cairn reload {} --all", extract.flow())};
  }
  if (slot.retained_bytes < limits.log_bytes) return std::nullopt;
  return Alarm{"log", extract.name, true,
               fmt::format("The source holds {} of log for {}", format_bytes(slot.retained_bytes), extract.title()),
               "Start the Extract, or end a transaction that is open for long. Remove a flow that is not needed."};
}

AlarmLimits limits_of(const Deployment& deployment, std::vector<Alarm>& alarms) {
  try {
    return read_manager_parameters(deployment).limits;
  } catch (const Error& error) {
    alarms.push_back({"process", kManager, false, error.what(), error.hint});
    return {};
  }
}

}  // namespace

std::vector<Alarm> find_alarms(const Deployment& deployment, const std::vector<Pipeline>& pipelines) {
  std::vector<Alarm> alarms;
  const AlarmLimits limits = limits_of(deployment, alarms);
  const auto raise = [&](const std::optional<Alarm>& alarm) {
    if (alarm) alarms.push_back(*alarm);
  };
  for (const Pipeline& pipeline : pipelines) {
    for (const GroupHealth& health : pipeline.groups) {
      const Group& group = health.group;
      const auto own = process_alarm(group.name, group.title(), health.status,
                                     fmt::format("In the shell, run: START {} {}", group.keyword(), group.name));
      raise(own ? own : far_alarm(group.name, health.link));
      // Changes wait for a load, however long that takes.
      if (health.lag_seconds < limits.lag_seconds || !pipeline.loads.empty()) continue;
      alarms.push_back({"lag", group.name, true,
                        fmt::format("{} lags by {}", group.title(), format_seconds(health.lag_seconds)),
                        "\"cairn status\" shows at which stage changes wait."});
    }
    for (const PeerHealth& health : pipeline.peers) raise(peer_alarm(health));
    raise(log_alarm(pipeline, limits));
    if (const auto warning = pipeline.disk_warning())
      alarms.push_back({"disk", pipeline.trail, true, warning->message + ". " + warning->detail, warning->hint});
  }
  std::ranges::stable_partition(alarms, &Alarm::is_critical);
  return alarms;
}

}  // namespace cairn::admin
