// Points in time, as stored and as shown.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace cairn {

// Microseconds since 1970-01-01 UTC; zero stands for "never".
enum class Timestamp : std::int64_t {};

using SteadyClock = std::chrono::steady_clock;

Timestamp now();
double seconds_between(Timestamp earlier, Timestamp later);

// "2027-01-02T06:00:12.000042Z"
std::string format_utc(Timestamp time);
// "2027-01-02 07:00:12", in the machine's time zone.
std::string format_local(Timestamp time);
enum class TimeZone { utc, local };
// A date with an optional time and UTC offset.
Timestamp parse_timestamp(const std::string& text, TimeZone without_offset = TimeZone::utc);

}  // namespace cairn
