#include "common/csn.h"

#include <fmt/core.h>

#include "common/error.h"
#include "common/text.h"

namespace cairn {

std::string format_csn(Csn csn) {
  const auto value = static_cast<std::uint64_t>(csn);
  return fmt::format("{:X}/{:X}", value >> 32, static_cast<std::uint32_t>(value));
}

Csn parse_csn(std::string_view text) {
  if (const auto slash = text.find('/'); slash != std::string_view::npos) {
    const auto high = parse_number<std::uint32_t>(text.substr(0, slash), 16);
    const auto low = parse_number<std::uint32_t>(text.substr(slash + 1), 16);
    if (high && low) return Csn{std::uint64_t{*high} << 32 | *low};
  } else if (const auto decimal = parse_number<std::uint64_t>(text)) {
    return Csn{*decimal};
  }
  throw Error(kUsage, fmt::format("\"{}\" is not a CSN", text), "",
              "Write an LSN such as 0/16B3748, or its decimal value such as 23803720.");
}

}  // namespace cairn
