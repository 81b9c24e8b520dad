#include "common/postgres/binary_text.h"

#include <fmt/format.h>

#include <bit>
#include <boost/algorithm/hex.hpp>
#include <charconv>
#include <cmath>
#include <ctime>
#include <limits>

#include "common/bytes.h"
#include "common/digits.h"
#include "common/postgres/types.h"

namespace cairn::postgres {
namespace {

constexpr std::int64_t kMicros = 1'000'000;
constexpr std::int64_t kSecondsPerDay = 86'400;

void append_integer(std::string& out, ByteReader in) {
  const auto size = in.rest().size();
  const std::int64_t value = size == 2   ? in.fixed<std::int16_t>()
                             : size == 4 ? in.fixed<std::int32_t>()
                                         : in.fixed<std::int64_t>();
  out += fmt::format_int(value).c_str();
}

template <class Float>
void append_float(std::string& out, Float value) {
  if (std::isnan(value)) {
    out += "NaN";
  } else if (std::isinf(value)) {
    out += value < 0 ? "-Infinity" : "Infinity";
  } else {
    const Float size = std::abs(value);
    const bool plain = size == 0 || (size >= Float(1e-4) && size < std::pow(10, std::numeric_limits<Float>::digits10));
    char digits[64];
    const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
    out.append(digits, std::to_chars(std::begin(digits), std::end(digits), value, format).ptr);
  }
}

// The wire form is base-10000 digits, the weight of the first, a sign and the number of decimals to show.
void append_numeric(std::string& out, ByteReader in) {
  const int count = in.fixed<std::uint16_t>();
  const int weight = in.fixed<std::int16_t>();
  const auto sign = in.fixed<std::uint16_t>();
  const int scale = in.fixed<std::uint16_t>();
  if (sign >= 0xC000) {
    out += sign == 0xC000 ? "NaN" : sign == 0xD000 ? "Infinity" : "-Infinity";
    return;
  }
  const std::string_view digits = in.take(2 * static_cast<std::size_t>(count));
  const auto digit = [&](int index) {
    return index < 0 || index >= count ? 0 : ByteReader(digits.substr(2 * index)).fixed<std::uint16_t>();
  };
  if (sign != 0) out += '-';
  out += fmt::format_int(weight < 0 ? 0 : digit(0)).c_str();
  for (int i = 1; i <= weight; ++i) append_padded(out, digit(i), 4);
  if (scale == 0) return;
  out += '.';
  const std::size_t end = out.size() + scale;
  for (int i = weight + 1; out.size() < end; ++i) append_padded(out, digit(i), 4);
  out.resize(end);
}

void append_time_of_day(std::string& out, std::int64_t micros) {
  const std::int64_t seconds = micros / kMicros;
  append_padded(out, seconds / 3600, 2);
  append_padded(out += ':', seconds / 60 % 60, 2);
  append_padded(out += ':', seconds % 60, 2);
  if (micros % kMicros == 0) return;
  append_padded(out += '.', micros % kMicros, 6);
  out.erase(out.find_last_not_of('0') + 1);
}

// `ticks` counts from 2000-01-01, in days for a date and in microseconds otherwise.
template <class Ticks>
void append_moment(std::string& out, TypeKind kind, Ticks ticks) {
  if (ticks == std::numeric_limits<Ticks>::max() || ticks == std::numeric_limits<Ticks>::min()) {
    out += ticks < 0 ? "-infinity" : "infinity";
    return;
  }
  const std::int64_t per_day = kind == TypeKind::date ? 1 : kSecondsPerDay * kMicros;
  const std::int64_t in_day = (ticks % per_day + per_day) % per_day;
  const std::int64_t day = ticks / per_day - (ticks % per_day < 0 ? 1 : 0);
  const std::time_t midnight = day * kSecondsPerDay + kEpochSeconds;
  std::tm date{};
  gmtime_r(&midnight, &date);
  const int year = date.tm_year + 1900;
  append_padded(out, year > 0 ? year : 1 - year, 4);
  append_padded(out += '-', date.tm_mon + 1, 2);
  append_padded(out += '-', date.tm_mday, 2);
  if (kind != TypeKind::date) append_time_of_day(out += ' ', in_day);
  if (kind == TypeKind::timestamp_tz) out += "+00";
  if (year <= 0) out += " BC";
}

void append_hex(std::string& out, std::string_view bytes) {
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), std::back_inserter(out));
}

}  // namespace

void append_as_text(std::string& out, TypeKind kind, std::string_view bytes) {
  ByteReader in(bytes);
  switch (kind) {
    case TypeKind::boolean: out += in.byte() != 0 ? 't' : 'f'; return;
    case TypeKind::integer: return append_integer(out, in);
    case TypeKind::floating:
      if (bytes.size() == 4) return append_float(out, std::bit_cast<float>(in.fixed<std::uint32_t>()));
      return append_float(out, std::bit_cast<double>(in.fixed<std::uint64_t>()));
    case TypeKind::decimal: return append_numeric(out, in);
    case TypeKind::bytes: return append_hex(out += "\\x", bytes);
    case TypeKind::date: return append_moment(out, kind, in.fixed<std::int32_t>());
    case TypeKind::time: return append_time_of_day(out, in.fixed<std::int64_t>());
    case TypeKind::timestamp:
    case TypeKind::timestamp_tz: return append_moment(out, kind, in.fixed<std::int64_t>());
    case TypeKind::uuid:
      append_hex(out, in.take(4));
      for (const int size : {2, 2, 2, 6}) append_hex(out += '-', in.take(size));
      return;
    case TypeKind::json:
      if (in.byte() != 1) throw Malformed("a jsonb value has an unknown version");
      out += in.rest();
      return;
    default: throw Malformed("a column of this type has no binary form");
  }
}

}  // namespace cairn::postgres
