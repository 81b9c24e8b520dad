#include "common/mapping/datum.h"

#include "common/mapping/decimal.h"
#include "common/mapping/moment.h"
#include "common/text.h"
#include "common/value_text.h"

namespace cairn::mapping {
namespace {

std::optional<bool> boolean_of(const Datum& datum) {
  const std::string word = lower(datum.text);
  if (contains(std::array{"t", "true", "y", "yes", "on", "1"}, word)) return true;
  if (contains(std::array{"f", "false", "n", "no", "off", "0"}, word)) return false;
  return std::nullopt;
}

std::optional<std::int64_t> instant_of(const Datum& datum) {
  const auto moment =
      parse_moment(datum.kind == TypeKind::time || datum.text.find(':') <= 2 ? "1970-01-01 " + datum.text : datum.text);
  return moment ? std::optional(moment->instant()) : std::nullopt;
}

template <class Convert>
std::optional<std::strong_ordering> compare_as(const Datum& left, const Datum& right, Convert convert) {
  const auto a = convert(left);
  const auto b = convert(right);
  return a && b ? std::optional(*a <=> *b) : std::nullopt;
}

}  // namespace

Datum Datum::read(const Column& column, const Value& value) {
  if (value.null()) return {};
  if (value.unchanged()) return {State::unsent, {}, column.name};
  Datum datum = of({}, column.type.kind);
  const std::string_view text = value_text(column, value.bytes, datum.text);
  if (text.data() != datum.text.data()) datum.text = text;
  // As in SQL, the padding of char(n) does not count.
  if (column.type.name == "bpchar") datum.text.erase(datum.text.find_last_not_of(' ') + 1);
  return datum;
}

bool Datum::is_number() const {
  return kind == TypeKind::integer || kind == TypeKind::decimal || kind == TypeKind::floating;
}

bool Datum::is_moment() const { return kind >= TypeKind::date && kind <= TypeKind::timestamp_tz; }

std::string_view Datum::digits() const {
  if (kind != TypeKind::boolean) return text;
  return text == "t" ? "1" : "0";
}

std::string Datum::stored_as(TypeKind column) && {
  if (column == TypeKind::integer && kind != column) return shortest_number(digits()).value_or(text);
  // GoldenGate writes a colon between date and time.
  const bool takes_moment =
      column == TypeKind::date || column == TypeKind::timestamp || column == TypeKind::timestamp_tz;
  if (takes_moment && text.size() > 10 && text[4] == '-' && text[10] == ':') text[10] = ' ';
  return std::move(text);
}

std::optional<std::strong_ordering> compare(const Datum& left, const Datum& right) {
  const auto either_is = [&](TypeKind kind) { return left.kind == kind || right.kind == kind; };
  if (either_is(TypeKind::boolean)) return compare_as(left, right, boolean_of);
  if (left.is_number() || right.is_number()) return compare_numbers(left.text, right.text);
  if (left.is_moment() || right.is_moment()) return compare_as(left, right, instant_of);
  if (either_is(TypeKind::uuid)) return lower(left.text) <=> lower(right.text);
  return left.text <=> right.text;
}

Datum as_truth(Datum datum) {
  if (!datum.present()) return datum;
  const auto order = compare_numbers(datum.digits(), "0");
  return order ? Datum::truth(std::is_neq(*order)) : Datum::invalid("a test gives text, and not a number");
}

}  // namespace cairn::mapping
