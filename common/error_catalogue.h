// What each error code means. docs/errors.md is printed from here.
#pragma once

#include <string>
#include <string_view>

#include "common/error.h"

namespace cairn {

enum class ErrorEffect { stops, retries, warns };

struct Explanation {
  ErrorEffect effect = ErrorEffect::stops;
  std::string_view cause;  // empty for a number that is no code
  std::string_view remedy;
};

Explanation explain(ErrorCode code);
// In Markdown.
std::string error_reference();

}  // namespace cairn
