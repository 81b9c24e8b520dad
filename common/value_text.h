// Values as the source's canonical text, whatever their encoding.
#pragma once

#include <string>
#include <string_view>

#include "common/change.h"
#include "common/table.h"

namespace cairn {

// The result points into `bytes` or `scratch`.
std::string_view value_text(const Column& column, std::string_view bytes, std::string& scratch);

// Of a column whose kind is integer.
std::int64_t integer_of(const Column& column, std::string_view bytes);

// A value on one line, safe for a terminal: 42, 'it''s', NULL. Longer text is cut at `limit` bytes.
std::string display_value(const Column& column, const Value& value, std::size_t limit);

}  // namespace cairn
