// Numbers of fixed width, for dates and decimals, without the cost of a format string.
#pragma once

#include <fmt/format.h>

#include <string>

namespace cairn {

inline void append_padded(std::string& out, std::int64_t number, std::size_t width) {
  const fmt::format_int digits(number);
  if (number >= 0 && digits.size() < width) out.append(width - digits.size(), '0');
  out.append(digits.data(), digits.size());
}

}  // namespace cairn
