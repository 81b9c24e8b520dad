// What TABLE and MAP clauses need from the source before its changes are captured.
#pragma once

#include <span>

#include "common/language/parameters.h"
#include "extract/source.h"

namespace cairn::admin {

// Throws for a name in COLS or COLSEXCEPT that no matching table has, or had when it was registered.
void require_known_columns(const Parameters& capture, std::span<const extract::SourceTable> tables,
                           std::span<const CapturedTable> registered);

// Has whole rows logged for the tables whose filters or computed columns need them.
void log_needed_columns(const Parameters& capture, std::span<const Parameters> applies, const std::string& slot,
                        extract::SourceSetup& source);

// Both, for the group's trail. It connects only if a statement has clauses or switches.
void prepare_mappings(const Deployment& deployment, const Group& group);

}  // namespace cairn::admin
