// cairn status.
#pragma once

#include <string>

#include "common/deployment/deployment.h"

namespace cairn::cli {

// An empty `flow` means everything in the deployment.
std::string status_text(const Deployment& deployment, const std::string& flow, bool colour);
std::string status_json(const Deployment& deployment, const std::string& flow);

}  // namespace cairn::cli
