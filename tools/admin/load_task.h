// GoldenGate's SOURCEISTABLE: one copy from a snapshot straight to the target, without slot or trail.
#pragma once

#include "common/deployment/group.h"

namespace cairn::admin {

void add_load_task(const Deployment& deployment, const std::string& name, GroupKind kind);

// Returns a sentence with the rows copied and the snapshot's CSN, which also goes to the reports.
std::string run_load_task(const Deployment& deployment, const Group& extract);

}  // namespace cairn::admin
