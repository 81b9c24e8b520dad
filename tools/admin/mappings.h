// What TABLE and MAP clauses need from the source before its changes are captured.
#pragma once

#include <span>

#include "common/language/parameters.h"
#include "extract/source.h"

namespace cairn::admin {

// Has whole rows logged for the tables whose filters or computed columns need them.
void log_needed_columns(const Parameters& capture, std::span<const Parameters> applies, const std::string& slot,
                        extract::SourceSetup& source);

// The same for the group's trail, after checking the group's names. It connects only if a statement has clauses or
// switches.
void prepare_mappings(const Deployment& deployment, const Group& group);

}  // namespace cairn::admin
