// A value in an expression: canonical text, and the kind that says how it compares.
#pragma once

#include <compare>
#include <optional>
#include <string>

#include "common/change.h"
#include "common/table.h"

namespace cairn::mapping {

struct Datum {
  // Of two arguments, the later state here decides a result. To users, an `unsent` value is missing too.
  enum class State : std::uint8_t { present, missing, unsent, null, invalid };

  State state = State::null;
  TypeKind kind = TypeKind::text;
  std::string text;  // also why it is invalid, or the column that was not sent

  static Datum of(std::string text, TypeKind kind = TypeKind::text) { return {State::present, kind, std::move(text)}; }
  static Datum number(std::int64_t value) { return of(std::to_string(value), TypeKind::integer); }
  static Datum truth(bool holds) { return of(holds ? "1" : "0", TypeKind::integer); }
  static Datum invalid(std::string reason) { return {State::invalid, {}, std::move(reason)}; }
  static Datum read(const Column& column, const Value& value);

  bool present() const { return state == State::present; }
  bool is_number() const;
  bool is_moment() const;
  // A boolean as 1 or 0.
  std::string_view digits() const;
  // The text that a column of this kind takes for it.
  std::string stored_as(TypeKind column) &&;
};

// As numbers or as times if either is one, and else by their bytes. Nothing if they cannot be compared so.
std::optional<std::strong_ordering> compare(const Datum& left, const Datum& right);

// 1 or 0, or else a datum that is not present.
Datum as_truth(Datum datum);

}  // namespace cairn::mapping
