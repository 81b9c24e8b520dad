// A misspelt name in a statement with clauses would let through what they are to keep out.
#pragma once

#include <span>

#include "common/language/parameters.h"
#include "extract/source.h"

namespace cairn::admin {

// A name counts if the source has it, or had it when it was registered, since those changes may be still to come.
void check_names(const Parameters& parameters, std::span<const extract::SourceTable> tables,
                 std::span<const CapturedTable> registered);

}  // namespace cairn::admin
