#include "common/mapping/moment.h"

#include <array>
#include <chrono>
#include <ctime>

#include "common/digits.h"
#include "common/text.h"

namespace cairn::mapping {
namespace {

namespace chrono = std::chrono;

enum Field : std::uint8_t {
  kCentury,
  kYearOfCentury,
  kYear,
  kMonth,
  kMonthName,
  kDay,
  kDayOfYear,
  kWeekday,
  kWeekdayFromOne,
  kWeekdayName,
  kHour,
  kMinute,
  kSecond,
  kFraction,
  kJulianDay,
  kJulianMicros,
  kUnixSeconds,
  kFields
};
using Fields = std::array<std::optional<std::int64_t>, kFields>;

struct Descriptor {
  std::string_view letters;
  Field field;
  std::size_t width;  // 0 for as many digits as it takes
};

// Each comes before those that it begins with.
constexpr Descriptor kDescriptors[] = {
    {"YYYY", kYear, 4},     {"YY", kYearOfCentury, 2}, {"CC", kCentury, 2},          {"C", kUnixSeconds, 0},
    {"MMM", kMonthName, 3}, {"MM", kMonth, 2},         {"MI", kMinute, 2},           {"DDD", kDayOfYear, 3},
    {"DD", kDay, 2},        {"DOW0", kWeekday, 1},     {"DOW1", kWeekdayFromOne, 1}, {"DOWA", kWeekdayName, 3},
    {"HH24", kHour, 2},     {"HH", kHour, 2},          {"SS", kSecond, 2},           {"FFFFFF", kFraction, 6},
    {"FFF", kFraction, 3},  {"JUL", kJulianDay, 0},    {"JTS", kJulianMicros, 0}};

constexpr std::array<std::string_view, 12> kMonths = {"JAN", "FEB", "MAR", "APR", "MAY", "JUN",
                                                      "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"};
constexpr std::array<std::string_view, 7> kWeekdays = {"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"};
constexpr std::int64_t kLastYear = 30'000;
constexpr std::int64_t kLastDay = 365 * (kLastYear - 1970);

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return c >= 'A' && c <= 'Z'; }

const Descriptor* take_descriptor(std::string_view& format) {
  for (const Descriptor& descriptor : kDescriptors) {
    if (format[0] != descriptor.letters[0] || !format.starts_with(descriptor.letters)) continue;
    format.remove_prefix(descriptor.letters.size());
    return &descriptor;
  }
  return nullptr;
}

bool take_one_of(std::string_view& text, std::string_view marks) {
  if (text.empty() || !contains(marks, text[0])) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view take_digits(std::string_view& text, std::size_t most = 18) {
  const auto digits =
      text.substr(0, std::min<std::size_t>(most, std::ranges::find_if_not(text, is_digit) - text.begin()));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<std::int64_t> take_number(std::string_view& text, std::size_t most = 18) {
  return parse_number<std::int64_t>(take_digits(text, most));
}

std::int64_t take_fraction(std::string_view& text) {
  std::string digits(take_digits(text));
  digits.resize(6, '0');
  return *parse_number<std::int64_t>(digits);
}

// "10", "10:30" or "10:30:05", as seconds.
std::optional<std::int64_t> take_offset(std::string_view& text) {
  auto seconds = take_number(text, 2);
  for (int part = 0; part < 2 && seconds; ++part) {
    take_one_of(text, ":");
    seconds = *seconds * 60 + take_number(text, 2).value_or(0);
  }
  return seconds;
}

std::optional<std::int64_t> day_of(const Fields& fields) {
  if (fields[kJulianDay]) return *fields[kJulianDay] - kJulianDayOf1970;
  const std::int64_t two_digits = fields[kYearOfCentury].value_or(70);
  const std::int64_t number =
      fields[kYear].value_or(100 * fields[kCentury].value_or(two_digits < 50 ? 20 : 19) + two_digits);
  if (std::abs(number) > kLastYear) return std::nullopt;
  const chrono::year year(static_cast<int>(number));
  const auto date = year / static_cast<int>(fields[kMonth].value_or(1)) / static_cast<int>(fields[kDay].value_or(1));
  const std::int64_t of_year = fields[kDayOfYear].value_or(1);
  if (!date.ok() || of_year < 1 || of_year > (year.is_leap() ? 366 : 365)) return std::nullopt;
  return chrono::sys_days(fields[kDayOfYear] ? year / 1 / 1 : date).time_since_epoch().count() + of_year - 1;
}

std::optional<std::int64_t> micros_of(const Fields& fields) {
  if (fields[kJulianMicros]) return *fields[kJulianMicros] - kJulianMicrosOf1970;
  const auto day = fields[kUnixSeconds] ? *fields[kUnixSeconds] / 86'400 : day_of(fields);
  if (!day || *day > kLastDay || fields[kHour] > 23 || fields[kMinute] > 59 || fields[kSecond] > 59)
    return std::nullopt;
  const std::int64_t of_day =
      (fields[kHour].value_or(0) * 60 + fields[kMinute].value_or(0)) * 60 + fields[kSecond].value_or(0);
  return fields[kUnixSeconds].value_or(*day * 86'400 + of_day) * kMicrosPerSecond + fields[kFraction].value_or(0);
}

Fields fields_of(std::int64_t micros) {
  const std::int64_t days = Moment{micros}.day();
  const chrono::sys_days day{chrono::days(days)};
  const chrono::year_month_day date(day);
  const std::int64_t of_day = micros - days * kMicrosPerDay;
  const std::int64_t seconds = of_day / kMicrosPerSecond;
  Fields fields;
  fields[kYear] = static_cast<int>(date.year());
  fields[kCentury] = *fields[kYear] / 100;
  fields[kYearOfCentury] = *fields[kYear] % 100;
  fields[kMonth] = fields[kMonthName] = static_cast<unsigned>(date.month());
  fields[kDay] = static_cast<unsigned>(date.day());
  fields[kDayOfYear] = (day - chrono::sys_days(date.year() / 1 / 1)).count() + 1;
  fields[kWeekday] = fields[kWeekdayName] = chrono::weekday(day).c_encoding();
  fields[kWeekdayFromOne] = *fields[kWeekday] + 1;
  fields[kHour] = seconds / 3600;
  fields[kMinute] = seconds / 60 % 60;
  fields[kSecond] = seconds % 60;
  fields[kFraction] = of_day % kMicrosPerSecond;
  fields[kJulianDay] = days + kJulianDayOf1970;
  fields[kJulianMicros] = micros + kJulianMicrosOf1970;
  fields[kUnixSeconds] = days * 86'400 + seconds;
  return fields;
}

bool take_field(const Descriptor& descriptor, std::string_view& text, Fields& fields) {
  if (descriptor.field == kMonthName || descriptor.field == kWeekdayName) {
    const std::string name = upper(std::string(text.substr(0, 3)));
    text.remove_prefix(name.size());
    if (descriptor.field == kWeekdayName) return contains(kWeekdays, name);
    fields[kMonth] = std::ranges::find(kMonths, name) - kMonths.begin() + 1;
    return contains(kMonths, name);
  }
  auto& field = fields[descriptor.field];
  field = descriptor.field == kFraction ? take_fraction(text)
                                        : take_number(text, descriptor.width > 0 ? descriptor.width : 18);
  return field.has_value();
}

// Any mark separates as well as another, and a text may end before the time or the fraction does.
bool read_date(const DateInput& input, Fields& fields) {
  std::string_view text = trimmed(input.text);
  if (text.ends_with("BC")) return false;
  if (input.is_moment && text.ends_with("+00")) text.remove_suffix(3);
  for (std::string_view format = input.format; !format.empty();) {
    const Descriptor* descriptor = take_descriptor(format);
    if (descriptor == nullptr) {
      format.remove_prefix(1);
      if (!text.empty() && is_digit(text[0])) return false;
      text.remove_prefix(text.empty() ? 0 : 1);
      continue;
    }
    const bool may_lack = descriptor->field >= kHour && descriptor->field <= kFraction && fields != Fields{};
    if (!(text.empty() && may_lack) && !take_field(*descriptor, text, fields)) return false;
  }
  return text.empty() || input.is_moment;
}

std::string write_date(std::string_view format, const Fields& fields) {
  std::string text;
  while (!format.empty()) {
    const Descriptor* descriptor = take_descriptor(format);
    if (descriptor == nullptr) {
      text += format[0];
      format.remove_prefix(1);
      continue;
    }
    const std::int64_t value = *fields[descriptor->field];
    if (descriptor->field == kMonthName) {
      text += kMonths.at(value - 1);
    } else if (descriptor->field == kWeekdayName) {
      text += kWeekdays.at(value);
    } else {
      append_padded(text, descriptor->letters == "FFF" ? value / 1000 : value, descriptor->width);
    }
  }
  return text;
}

}  // namespace

std::optional<Moment> parse_moment(std::string_view text) {
  text = trimmed(text);
  if (text == "infinity" || text == "-infinity") return Moment{text == "infinity" ? INT64_MAX : INT64_MIN};
  const bool before_christ = text.ends_with(" BC");
  text.remove_suffix(before_christ ? 3 : 0);
  if (text.find('-') < 4) return std::nullopt;
  Fields fields;
  fields[kYear] = take_number(text);
  for (const auto& [field, marks] :
       {std::pair{kMonth, "-"}, {kDay, "-"}, {kHour, " T:"}, {kMinute, ":"}, {kSecond, ":"}}) {
    if (!take_one_of(text, marks)) break;
    fields[field] = take_number(text, 2);
    if (!fields[field]) return std::nullopt;
  }
  if (!fields[kYear] || !fields[kDay]) return std::nullopt;
  if (before_christ) fields[kYear] = 1 - *fields[kYear];
  if (fields[kSecond] && take_one_of(text, ".")) fields[kFraction] = take_fraction(text);
  const std::int64_t sign = text.starts_with('-') ? -1 : 1;
  const auto offset = take_one_of(text, "+-") ? take_offset(text) : 0;
  const auto micros = micros_of(fields);
  if (!micros || !offset || (!text.empty() && text != "Z")) return std::nullopt;
  return Moment{*micros, sign * *offset * kMicrosPerSecond};
}

std::string local_moment(std::int64_t instant, bool with_fraction) {
  const std::time_t seconds = instant / kMicrosPerSecond;
  std::tm local{};
  localtime_r(&seconds, &local);
  const auto minutes = std::abs(local.tm_gmtoff) / 60;
  return write_date(with_fraction ? "YYYY-MM-DD HH:MI:SS.FFFFFF" : "YYYY-MM-DD HH:MI:SS",
                    fields_of(instant + local.tm_gmtoff * kMicrosPerSecond)) +
         fmt::format("{}{:02}:{:02}", local.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

std::optional<std::string> unknown_in_format(std::string_view format) {
  while (!format.empty()) {
    if (take_descriptor(format) != nullptr) continue;
    if (is_letter(format[0]) && format[0] != 'T' && format[0] != 'Z')
      return std::string(format.begin(), std::ranges::find_if_not(format, is_letter));
    format.remove_prefix(1);
  }
  return std::nullopt;
}

std::optional<std::string> convert_date(std::string_view format, std::span<const DateInput> inputs) {
  Fields fields;
  if (!std::ranges::all_of(inputs, [&](const DateInput& input) { return read_date(input, fields); }))
    return std::nullopt;
  const auto micros = micros_of(fields);
  return micros ? std::optional(write_date(format, fields_of(*micros))) : std::nullopt;
}

}  // namespace cairn::mapping
