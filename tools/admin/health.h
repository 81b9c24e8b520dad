// How groups and flows are doing.
#pragma once

#include <optional>

#include "common/process/status.h"
#include "tools/admin/flows.h"
#include "tools/admin/sources.h"
#include "trail/path/peer.h"

namespace cairn::admin {

struct GroupHealth {
  Group group;
  ProcessStatus status;
  // Extract: from commit to capture. The others: the age of the oldest transaction still to send or apply, or the time
  // by which a heartbeat is overdue. All go on growing while the process is down.
  double lag_seconds = 0;
  std::uint64_t waiting_transactions = 0;  // in the trail
  trail::LinkState link;                   // of a path
};

GroupHealth group_health(const Deployment& deployment, const Group& group, bool with_tables = false);

// "Heartbeat: 2 ms end to end (shop_ex 1 ms, …), 3.1 s ago."
std::string describe_heartbeat(const Heartbeat& beat);

// That of its Replicat. For a sending half, that of the far one which is furthest from done, as it has been reported
// after `since`.
ProcessStatus applier_status(const Deployment& deployment, const Flow& flow, Timestamp since = {});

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
