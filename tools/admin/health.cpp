#include "tools/admin/health.h"

#include "tools/admin/groups.h"
#include "tools/admin/loads.h"
#include "trail/reader.h"

namespace cairn::admin {
namespace {

double seconds_since(Timestamp time) { return time == Timestamp{} ? 0 : std::max(0.0, seconds_between(time, now())); }

void measure_backlog(const Deployment& deployment, GroupHealth& health) {
  const Commit& applied = health.status.last;
  try {
    trail::Reader reader(trail_named(deployment, health.group.trail));
    if (reader.mark().last_transaction <= applied.transaction) return;
    health.waiting_transactions = reader.mark().last_transaction - applied.transaction;
    reader.seek_after(applied.transaction);
    if (const trail::Record* begin = reader.next()) health.lag_seconds = seconds_since(begin->commit.time);
  } catch (const Error&) {
    health.lag_seconds = seconds_since(applied.time);  // Replicat itself reports what is wrong with the trail
  }
}

}  // namespace

GroupHealth group_health(const Deployment& deployment, const Group& group, bool with_tables) {
  GroupHealth health{group, read_status(deployment, group.name, with_tables)};
  if (group.kind == GroupKind::replicat) {
    measure_backlog(deployment, health);
  } else {
    health.lag_seconds =
        health.status.connected ? health.status.capture_lag : seconds_since(health.status.checkpointed);
  }
  return health;
}

std::optional<double> LoadHealth::seconds_left() const {
  if (progress.indexing || progress.bytes_per_second <= 0) return std::nullopt;
  return static_cast<double>(progress.total_bytes - progress.bytes) / progress.bytes_per_second;
}

std::optional<LoadHealth> load_health(const Deployment& deployment, const Flow& flow) {
  const auto loads = pending_loads(deployment, flow.replicat);
  if (loads.empty()) return std::nullopt;
  return LoadHealth{loads.front().request.tables.size(),
                    read_status(deployment, flow.replicat.name).load.value_or(LoadProgress{}),
                    read_status(deployment, flow.extract.name).load_problem};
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
