#include "tools/admin/health.h"

#include "common/text.h"
#include "tools/admin/groups.h"
#include "tools/admin/loads.h"
#include "trail/reader.h"

namespace cairn::admin {
namespace {

constexpr double kHeartbeatSlackSeconds = 2;

double seconds_since(Timestamp time) { return time == Timestamp{} ? 0 : std::max(0.0, seconds_between(time, now())); }

void measure_backlog(const Deployment& deployment, GroupHealth& health, std::uint64_t done) {
  try {
    trail::Reader reader(trail_named(deployment, health.group.trail));
    if (reader.mark().last_transaction <= done) return;
    health.waiting_transactions = reader.mark().last_transaction - done;
    reader.seek_after(done);
    if (const trail::Record* begin = reader.next()) health.lag_seconds = seconds_since(begin->commit.time);
  } catch (const Error&) {
    health.lag_seconds =
        seconds_since(health.status.last.time);  // Replicat itself reports what is wrong with the trail
  }
}

}  // namespace

GroupHealth group_health(const Deployment& deployment, const Group& group, bool with_tables) {
  GroupHealth health{group, read_status(deployment, group.name, with_tables)};
  if (group.kind == GroupKind::path) health.link = trail::read_link_state(deployment, group.name);
  if (!group.writes_trail()) {
    measure_backlog(deployment, health, health.status.last.transaction);
    const double overdue = health.status.heartbeat ? health.status.heartbeat->overdue_seconds() : 0;
    if (overdue > kHeartbeatSlackSeconds) health.lag_seconds = std::max(health.lag_seconds, overdue);
  } else if (group.pulls && health.status.connected) {
    // The next transaction's time is known only to the sender.
    const trail::LinkState& link = health.link;
    if (link.written > link.received && link.received > 0) measure_backlog(deployment, health, link.received - 1);
    health.waiting_transactions = link.written - std::min(link.written, link.received);
  } else {
    health.lag_seconds =
        health.status.connected ? health.status.capture_lag : seconds_since(health.status.checkpointed);
  }
  return health;
}

std::string describe_heartbeat(const Heartbeat& beat) {
  std::vector<std::string> stages;
  for (std::size_t stage = 1; stage < beat.stamps.size(); ++stage)
    stages.push_back(beat.stamps[stage].stage + ' ' + format_seconds(std::max(0.0, beat.stage_seconds(stage))));
  return fmt::format("Heartbeat: {} end to end ({}), {} ago.", format_seconds(beat.travel_seconds()),
                     fmt::join(stages, ", "), format_seconds(seconds_since(beat.sent())));
}

ProcessStatus applier_status(const Deployment& deployment, const Flow& flow, Timestamp since) {
  if (!flow.sends()) return read_status(deployment, flow.replicat.name);
  const trail::LinkState link = trail::read_link_state(deployment, flow.link);
  if (!link.connected() || link.contact <= since) return {.state = ProcessState::running, .problem = link.problem};
  if (link.replicats.empty()) {
    return {.state = ProcessState::running,
            .connected = true,
            .last = {link.received},
            .durable_transaction = link.received};
  }
  const auto progress = [](const trail::FarReplicat& far) {
    return std::pair(far.status.state == ProcessState::running, far.status.durable_transaction);
  };
  return std::ranges::min(link.replicats, {}, progress).status;
}

std::optional<double> LoadHealth::seconds_left() const {
  if (progress.indexing || progress.bytes_per_second <= 0) return std::nullopt;
  return static_cast<double>(progress.total_bytes - progress.bytes) / progress.bytes_per_second;
}

std::optional<LoadHealth> load_health(const Deployment& deployment, const Flow& flow) {
  const auto loads = pending_loads(deployment, flow);
  if (loads.empty()) return std::nullopt;
  return LoadHealth{loads.front().request.tables.size(), applier_status(deployment, flow).load.value_or(LoadProgress{}),
                    flow.receives() ? std::nullopt : read_status(deployment, flow.extract.name).load_problem};
}

SourceHealth source_health(const Deployment& deployment, const Group& extract) {
  try {
    const Registration registration = load_registration(deployment, extract.name);
    const auto source = open_source(deployment, registration.login);
    const auto risk = source->failover_risk(registration.slot);
    return {source->slot_state(registration.slot), check_coverage(deployment, extract.name, *source),
            risk ? std::optional(Problem::of(*risk)) : std::nullopt};
  } catch (const Error& error) {
    return {.problem = Problem::of(error)};
  }
}

}  // namespace cairn::admin
