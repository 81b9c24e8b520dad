// Requesting loads. Callers of those that do hold the deployment's lock.
#pragma once

#include "tools/admin/flows.h"

namespace cairn::admin {

// Those that the Replicat still awaits.
std::vector<trail::PendingLoad> pending_loads(const Deployment& deployment, const Group& replicat);
// The same for a flow, whose Replicat may be far.
std::vector<trail::PendingLoad> pending_loads(const Deployment& deployment, const Flow& flow);

// Creates the tables that the survey found missing, and requests the rows of all. For a peer, `reader` is the path,
// and the far Replicat creates them.
trail::Load request_load(const trail::Trail& trail, const std::string& reader, const Endpoint& target,
                         const Survey& survey, const LoadOptions& options);
// Tables with keys have just those rows replaced, and the others all.
void request_repair(const Deployment& deployment, const Flow& flow, std::vector<trail::LoadTable> tables,
                    const Effort& effort);

// Copies tables again, or adds them to the flow, and starts whichever process is not running.
Survey reload_tables(const Deployment& deployment, const Flow& flow, const std::vector<NamePattern>& tables,
                     const LoadOptions& options);

}  // namespace cairn::admin
