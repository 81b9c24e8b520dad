#include "common/mapping/decimal.h"

#include <boost/multiprecision/cpp_int.hpp>

#include "common/text.h"

namespace cairn::mapping {
namespace {

using Integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

// All that PostgreSQL's numeric holds.
constexpr std::size_t kLongestNumber = 150'000;
constexpr int kLargestExponent = 1000;
constexpr std::uint64_t kChunk = 1'000'000'000'000'000'000;

struct Decimal {
  Integer digits;
  int scale = 0;

  void extend_to(int wider) {
    if (wider > scale) digits *= pow(Integer(10), wider - std::exchange(scale, wider));
  }

  void shorten() {
    for (; scale > 0 && digits % 10 == 0; --scale) digits /= 10;
  }

  std::string text() const {
    std::string written = abs(digits).str();
    const auto decimals = static_cast<std::size_t>(scale);
    if (written.size() <= decimals) written.insert(0, decimals + 1 - written.size(), '0');
    if (decimals > 0) written.insert(written.size() - decimals, 1, '.');
    return digits < 0 ? '-' + written : written;
  }
};

bool take_minus(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::optional<Decimal> parse(std::string_view text) {
  if (text.size() > kLongestNumber) return std::nullopt;
  text = trimmed(text);
  const bool negative = take_minus(text);
  Decimal number;
  bool has_point = false;
  bool has_digit = false;
  std::uint64_t chunk = 0;
  std::uint64_t weight = 1;
  for (; !text.empty() && text[0] != 'e' && text[0] != 'E'; text.remove_prefix(1)) {
    if (text[0] == '.' && !std::exchange(has_point, true)) continue;
    if (text[0] < '0' || text[0] > '9') return std::nullopt;
    has_digit = true;
    number.scale += has_point ? 1 : 0;
    chunk = 10 * chunk + (text[0] - '0');
    weight *= 10;
    if (weight == kChunk) number.digits = number.digits * std::exchange(weight, 1) + std::exchange(chunk, 0);
  }
  if (!has_digit) return std::nullopt;
  number.digits = number.digits * weight + chunk;
  if (negative) number.digits = -number.digits;
  if (text.empty()) return number;

  text.remove_prefix(1);
  const int sign = take_minus(text) ? -1 : 1;
  const auto exponent = parse_number<std::uint16_t>(text);
  if (!exponent || *exponent > kLargestExponent) return std::nullopt;
  number.scale -= sign * *exponent;
  number.extend_to(0);
  return number;
}

void align(Decimal& left, Decimal& right) {
  left.extend_to(right.scale);
  right.extend_to(left.scale);
}

// Both have one scale. Halves round away from zero.
Decimal divide(const Decimal& left, const Decimal& right) {
  const auto length = [](const Decimal& number) { return static_cast<int>(abs(number.digits).str().size()); };
  Decimal quotient{abs(left.digits)};
  quotient.extend_to(kQuotientDigits + std::max(0, length(right) - length(left)));
  // A quotient that ends has no more decimals than the divisor has bits.
  Decimal whole = quotient;
  whole.extend_to(static_cast<int>(msb(abs(right.digits))));
  if (whole.digits % right.digits == 0) quotient = whole;
  quotient.digits = (2 * quotient.digits + abs(right.digits)) / (2 * abs(right.digits));
  if ((left.digits < 0) != (right.digits < 0)) quotient.digits = -quotient.digits;
  quotient.shorten();
  return quotient;
}

int rank_of(std::string_view number) {
  if (number == "NaN") return 2;
  if (number == "Infinity") return 1;
  return number == "-Infinity" ? -1 : 0;
}

}  // namespace

std::optional<std::string> calculate(std::string_view left, char operation, std::string_view right) {
  auto a = parse(left);
  auto b = parse(right);
  if (!a || !b || ((operation == '/' || operation == '\\') && b->digits == 0)) return std::nullopt;
  if (operation == '*') return Decimal{a->digits * b->digits, a->scale + b->scale}.text();
  align(*a, *b);
  switch (operation) {
    case '+': return Decimal{a->digits + b->digits, a->scale}.text();
    case '-': return Decimal{a->digits - b->digits, a->scale}.text();
    case '/': return divide(*a, *b).text();
    default: return Decimal{a->digits % b->digits, a->scale}.text();
  }
}

std::optional<std::strong_ordering> compare_numbers(std::string_view left, std::string_view right) {
  if (const auto a = parse_number<std::int64_t>(left), b = parse_number<std::int64_t>(right); a && b) return *a <=> *b;
  auto a = parse(left);
  auto b = parse(right);
  if ((!a && rank_of(left) == 0) || (!b && rank_of(right) == 0)) return std::nullopt;
  if (!a || !b) return rank_of(left) <=> rank_of(right);
  align(*a, *b);
  return a->digits.compare(b->digits) <=> 0;
}

std::optional<std::string> shortest_number(std::string_view number) {
  auto parsed = parse(number);
  if (!parsed) return std::nullopt;
  parsed->shorten();
  return parsed->text();
}

}  // namespace cairn::mapping
