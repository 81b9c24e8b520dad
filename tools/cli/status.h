// cairn status.
#pragma once

#include <string>

#include "tools/admin/overview.h"

namespace cairn::cli {

// "of 3 tables: 60%, 1.2 GB of 2.0 GB, …"
std::string describe_load(const admin::LoadHealth& load);

std::string status_text(const admin::Overview& overview, bool colour);

}  // namespace cairn::cli
