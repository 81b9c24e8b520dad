// Moving a stopped group to another place in its log or trail. Callers hold the deployment's lock.
#pragma once

#include <variant>

#include "common/change.h"
#include "common/deployment/group.h"
#include "trail/trail.h"

namespace cairn::admin {

// It goes on with the first transaction that was committed at or after the time, or that begins at or after the place.
using TrailPosition = std::variant<Timestamp, trail::Location>;

// The last transaction before that, of those that the trail has now.
Commit last_before(const trail::Trail& trail, const TrailPosition& position);
// Returns the last transaction that it is not going to apply.
Commit reposition_replicat(const Deployment& deployment, Group replicat, const TrailPosition& position);

struct Skipped {
  Commit commit;
  Path record;  // which has all of it
};

Skipped skip_transaction(const Deployment& deployment, Group replicat);

// Forwards only. Without a CSN it is the source's present. Returns the CSN after which it captures.
Csn reposition_extract(const Deployment& deployment, Group extract, std::optional<Csn> csn);
// Begins a new segment. An Extract that runs is stopped for a moment.
void roll_over(const Deployment& deployment, const Group& extract);

}  // namespace cairn::admin
