// How groups and flows are doing.
#pragma once

#include <optional>

#include "common/process/status.h"
#include "tools/admin/flows.h"
#include "tools/admin/sources.h"

namespace cairn::admin {

struct GroupHealth {
  Group group;
  ProcessStatus status;
  // Extract: from commit to capture. Replicat: the age of the oldest transaction still to apply.
  // Both go on growing while the process is down.
  double lag_seconds = 0;
  std::uint64_t waiting_transactions = 0;  // in the trail, for a Replicat
};

GroupHealth group_health(const Deployment& deployment, const Group& group, bool with_tables = false);

struct LoadHealth {
  std::size_t tables = 0;
  LoadProgress progress;
  std::optional<Problem> problem;  // why Extract sends nothing

  std::optional<double> seconds_left() const;  // for the rows
};

// Nothing unless the flow awaits a load.
std::optional<LoadHealth> load_health(const Deployment& deployment, const Flow& flow);

struct SourceHealth {
  extract::SlotState slot;
  Coverage coverage;
  std::optional<Problem> failover_risk;
  std::optional<Problem> problem;  // the source could not be asked
};

SourceHealth source_health(const Deployment& deployment, const Group& extract);

}  // namespace cairn::admin
