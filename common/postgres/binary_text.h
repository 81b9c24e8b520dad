// PostgreSQL's binary wire values as the text that the server would print under Cairn's session settings.
#pragma once

#include <string>
#include <string_view>

#include "common/table.h"

namespace cairn::postgres {

// Throws Malformed for a kind that has no binary form here, or for bytes that are no such value.
void append_as_text(std::string& out, TypeKind kind, std::string_view bytes);

}  // namespace cairn::postgres
