// The flow in the other direction. It is made before the fence, while the flow that it follows still writes to its
// source, and begins after the last of those writes.
#pragma once

#include "tools/admin/flows.h"

namespace cairn::admin {

// With `has_files`, it has run before, and its own parameter files count.
FlowRequest plan_reverse(const Deployment& deployment, const FlowEnds& ends, const std::string& name, bool has_files,
                         Findings& findings);
void create_reverse(const Deployment& deployment, const FlowRequest& request, bool has_files);
// Returns once both processes are connected.
void start_reverse(const Deployment& deployment, const std::string& name);

}  // namespace cairn::admin
