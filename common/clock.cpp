#include "common/clock.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ctime>

#include "common/error.h"

namespace cairn {
namespace {

constexpr std::int64_t kMicros = 1'000'000;

std::time_t whole_seconds(Timestamp time) { return static_cast<std::int64_t>(time) / kMicros; }

}  // namespace

Timestamp now() {
  return Timestamp{std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds{1}};
}

double seconds_between(Timestamp earlier, Timestamp later) {
  return (static_cast<double>(later) - static_cast<double>(earlier)) / kMicros;
}

std::string format_utc(Timestamp time) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:06}Z", fmt::gmtime(whole_seconds(time)),
                     static_cast<std::int64_t>(time) % kMicros);
}

std::string format_local(Timestamp time) {
  return fmt::format("{:%Y-%m-%d %H:%M:%S}", fmt::localtime(whole_seconds(time)));
}

Timestamp parse_timestamp(const std::string& text, TimeZone without_offset) {
  std::string spaced = text;
  std::replace(spaced.begin(), spaced.end(), 'T', ' ');
  for (const char* format : {"%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d"}) {
    std::tm fields{};
    char* rest = strptime(spaced.c_str(), format, &fields);
    if (rest == nullptr) continue;
    const double fraction = *rest == '.' ? std::strtod(rest, &rest) : 0;
    const bool local = *rest == '\0' && without_offset == TimeZone::local;
    if (*rest != '\0') rest = strptime(rest, " %z", &fields);
    if (rest == nullptr || *rest != '\0' || fraction > 1) break;
    const std::int64_t offset = fields.tm_gmtoff;  // timegm resets it
    fields.tm_isdst = -1;
    return Timestamp{(local ? std::mktime(&fields) : timegm(&fields) - offset) * kMicros +
                     std::llround(fraction * kMicros)};
  }
  throw Error(kUsage, fmt::format("\"{}\" is not a time", text), "",
              "Write it like 2027-01-31, \"2027-01-31 14:05:00\" (UTC) or 2027-01-31T14:05:00+01:00.");
}

}  // namespace cairn
