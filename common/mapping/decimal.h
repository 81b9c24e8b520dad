// Exact arithmetic on numbers that are written as text, such as "-12.50" or "1e+20".
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace cairn::mapping {

// A quotient that does not end is rounded to this many decimals, or significant digits if those go further.
inline constexpr int kQuotientDigits = 20;

// `operation` is one of + - * / and \ for the remainder. Nothing for what is no number, or a division by zero.
std::optional<std::string> calculate(std::string_view left, char operation, std::string_view right);

// NaN and the infinities are ordered as PostgreSQL orders them.
std::optional<std::strong_ordering> compare_numbers(std::string_view left, std::string_view right);

// Without the zeros that end its decimals, so that "20.00" fits an integer.
std::optional<std::string> shortest_number(std::string_view number);

}  // namespace cairn::mapping
