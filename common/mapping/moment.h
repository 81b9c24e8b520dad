// Dates and times in expressions, and @DATE's formats.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace cairn::mapping {

inline constexpr std::int64_t kMicrosPerSecond = 1'000'000;
inline constexpr std::int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;

inline constexpr std::int64_t kJulianDayOf1970 = 2'440'588;
// A Julian day begins at noon.
inline constexpr std::int64_t kJulianMicrosOf1970 = kJulianDayOf1970 * kMicrosPerDay - kMicrosPerDay / 2;

struct Moment {
  std::int64_t written = 0;  // microseconds since 1970, by the clock that it is written in
  std::int64_t offset = 0;   // of that clock from UTC

  std::int64_t instant() const { return written - offset; }
  std::int64_t day() const { return written / kMicrosPerDay - (written % kMicrosPerDay < 0 ? 1 : 0); }
  bool is_infinite() const { return written == INT64_MAX || written == INT64_MIN; }
};

// "2027-01-02", perhaps with a time after a blank, T or colon, an offset, and BC.
std::optional<Moment> parse_moment(std::string_view text);
// "2027-01-02 07:00:12.000042+01:00", in the machine's time zone.
std::string local_moment(std::int64_t instant, bool with_fraction);

// The first letters of the format that stand for nothing, if any.
std::optional<std::string> unknown_in_format(std::string_view format);

struct DateInput {
  std::string_view format;
  std::string_view text;
  bool is_moment = false;  // so it may go on beyond the format
};

// Nothing if a text does not fit its format, or there is no such date.
std::optional<std::string> convert_date(std::string_view format, std::span<const DateInput> inputs);

}  // namespace cairn::mapping
