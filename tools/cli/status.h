// cairn status.
#pragma once

#include <string>

#include "tools/admin/health.h"

namespace cairn::cli {

// "of 3 tables: 60%, 1.2 GB of 2.0 GB, …"
std::string describe_load(const admin::LoadHealth& load);

// An empty `flow` means everything in the deployment.
std::string status_text(const Deployment& deployment, const std::string& flow, bool colour);
std::string status_json(const Deployment& deployment, const std::string& flow);

}  // namespace cairn::cli
