#include "common/mapping/functions.h"

#include <xxhash.h>

#include <boost/container/small_vector.hpp>

#include "common/mapping/decimal.h"
#include "common/mapping/environment.h"
#include "common/mapping/expression_parser.h"
#include "common/mapping/moment.h"
#include "common/mapping/text_functions.h"
#include "common/text.h"

namespace cairn::mapping {
namespace {

using Kind = Expression::Kind;
using State = Datum::State;
using Values = std::span<Datum>;
using Parts = std::span<const Expression>;

// Reasons leave values out, since a mapping may be there to hide them.
Datum incomparable() { return Datum::invalid("a value cannot be compared with a number, time or boolean"); }

template <char kOperation>
Datum arithmetic(Values values) {
  if (auto result = calculate(values[0].digits(), kOperation, values[1].digits()))
    return Datum::of(std::move(*result), TypeKind::decimal);
  return Datum::invalid(calculate(values[0].digits(), '+', values[1].digits())
                            ? "it divides by zero"
                            : "it calculates with what is no number");
}

template <bool (*kHolds)(std::partial_ordering)>
Datum comparison(Values values) {
  const auto order = compare(values[0], values[1]);
  return order ? Datum::truth(kHolds(*order)) : incomparable();
}

// As in SQL, one side may decide although the other is unknown.
template <char kDecisive>
Datum logic(Parts parts, const Scope& scope) {
  Datum result = Datum::truth(kDecisive == '0');
  for (const Expression& part : parts) {
    Datum truth = as_truth(part.evaluate(scope));
    if (truth.present() && truth.text[0] == kDecisive) return truth;
    if (truth.state > result.state) result = std::move(truth);
  }
  return result;
}

Datum negate(Parts parts, const Scope& scope) {
  Datum truth = as_truth(parts[0].evaluate(scope));
  return truth.present() ? Datum::truth(truth.text == "0") : truth;
}

// Pairs of a test and its result, then the default. A NULL test does not hold.
Datum first_that_holds(Parts parts, const Scope& scope) {
  for (; parts.size() > 1; parts = parts.subspan(2)) {
    Datum truth = as_truth(parts[0].evaluate(scope));
    if (truth.state != State::null && !truth.present()) return truth;
    if (truth.text == "1") return parts[1].evaluate(scope);
  }
  return parts[0].evaluate(scope);
}

// The place of the first of every `step` candidates that equals the value. NULL equals nothing.
Datum find_equal(const Datum& value, Parts candidates, std::size_t step, const Scope& scope) {
  if (!value.present() && value.state != State::null) return value;
  for (std::size_t i = 0; value.present() && i < candidates.size(); i += step) {
    Datum candidate = candidates[i].evaluate(scope);
    if (candidate.state == State::null) continue;
    if (!candidate.present()) return candidate;
    const auto order = compare(value, candidate);
    if (!order) return incomparable();
    if (std::is_eq(*order)) return Datum::number(static_cast<std::int64_t>(i));
  }
  return {};
}

Datum by_case(Parts parts, const Scope& scope) {
  Datum found = find_equal(parts[0].evaluate(scope), parts.subspan(1, parts.size() - 2), 2, scope);
  if (found.state == State::null) return parts.back().evaluate(scope);
  return found.present() ? parts[*parse_number<std::size_t>(found.text) + 2].evaluate(scope) : found;
}

Datum is_one_of(Parts parts, const Scope& scope) {
  Datum found = find_equal(parts[0].evaluate(scope), parts.subspan(1), 1, scope);
  return found.present() || found.state == State::null ? Datum::truth(found.present()) : found;
}

template <std::size_t kParity>
void add_default(Expression& call, ExpressionContext&) {
  if (call.arguments.size() % 2 == kParity) call.arguments.push_back({.constant = {State::missing}});
}

constexpr std::array<std::string_view, 5> kStateNames = {"PRESENT", "MISSING", "MISSING", "NULL", "INVALID"};

void require_word(Expression& argument, std::span<const std::string_view> words) {
  std::string& word = argument.constant.text = upper(argument.constant.text);
  if (!contains(words, word))
    throw Error(kSyntax, fmt::format("{} is not possible here", word), "",
                fmt::format("The nearest valid word is {}.", nearest(word, words)));
}

Datum test_state(Parts parts, const Scope& scope) {
  const std::string_view state = kStateNames.at(static_cast<std::size_t>(parts[0].evaluate(scope).state));
  return Datum::truth(
      std::ranges::any_of(parts.subspan(1), [&](const Expression& part) { return part.constant.text == state; }));
}

void prepare_test(Expression& call, ExpressionContext&) {
  for (Expression& state : std::span(call.arguments).subspan(1)) require_word(state, kStateNames);
}

void prepare_state(Expression& call, ExpressionContext&) {
  require_word(call.arguments[0], std::span(kStateNames).subspan(2));
  const auto state =
      static_cast<State>(std::ranges::find(kStateNames, call.arguments[0].constant.text) - kStateNames.begin());
  call = {.constant = {state, {}, state == State::invalid ? "@COLSTAT makes it invalid" : ""}};
}

void unwrap(Expression& call, ExpressionContext&) { call = Expression(std::move(call.arguments[0])); }

void prepare_before(Expression& call, ExpressionContext& context) {
  unwrap(call, context);
  if (call.kind != Kind::column)
    throw Error(kSyntax, "@BEFORE takes a column", "", "Put it around each column by itself.");
  call.kind = Kind::before;
}

void prepare_token(Expression& call, ExpressionContext& context) {
  if (context.kind == GroupKind::extract)
    throw Error(kSyntax, "@TOKEN is for a MAP", "", "Write the token's own expression here.");
  call = {.kind = Kind::token, .name = token_column(call.arguments[0].constant.text)};
}

Datum to_number(Values values) {
  auto number = calculate(values[0].digits(), '+', "0");
  return number ? Datum::of(std::move(*number), TypeKind::decimal)
                : Datum::invalid("@NUMSTR is given what is no number");
}

void prepare_justification(Expression& call, ExpressionContext&) {
  require_word(call.arguments[1], std::array<std::string_view, 4>{"LEFT", "LEFTSPACE", "RIGHT", "RIGHTZERO"});
  if (call.arguments[1].constant.text != "LEFT" && call.arguments.size() == 2)
    throw Error(kSyntax, "@STRNUM needs a width to pad to", "", "Add it, as in: @STRNUM (n, RIGHTZERO, 8)");
}

Datum convert(Values values) {
  boost::container::small_vector<DateInput, 2> inputs;
  for (std::size_t i = 1; i < values.size(); i += 2)
    inputs.push_back({values[i].text, values[i + 1].text, values[i + 1].is_moment()});
  auto date = convert_date(values[0].text, {inputs.data(), inputs.size()});
  return date ? Datum::of(std::move(*date)) : Datum::invalid("@DATE is given what is no date in its format");
}

void prepare_formats(Expression& call, ExpressionContext&) {
  for (std::size_t i = 0; i < call.arguments.size(); i += i == 0 ? 1 : 2) {
    std::string& format = call.arguments[i].constant.text = upper(call.arguments[i].constant.text);
    if (const auto unknown = unknown_in_format(format)) {
      throw Error(kSyntax, fmt::format("{} is no part of a date's format", *unknown), "",
                  "Use YYYY, YY, CC, MM, MMM, DD, DDD, DOW0, DOW1, DOWA, HH, MI, SS, FFF, FFFFFF, JUL, JTS or C.");
    }
  }
}

Datum date_difference(Values values) {
  const auto a = parse_moment(values[1].text);
  const auto b = parse_moment(values[2].text);
  if (!a || !b || a->is_infinite() || b->is_infinite()) return Datum::invalid("@DATEDIFF is given what is no date");
  return Datum::number(values[0].text == "DD" ? a->day() - b->day() : (a->instant() - b->instant()) / kMicrosPerSecond);
}

Datum in_range(Parts parts, const Scope& scope) {
  std::uint64_t hash = 0;
  for (const Expression& part : parts.subspan(2)) {
    Datum value = part.evaluate(scope);
    if (!value.present() && value.state != State::null) return value;
    hash = XXH3_64bits_withSeed(value.text.data(), value.text.size(), hash);
  }
  const auto number = [&](std::size_t place) { return *parse_number<std::uint64_t>(parts[place].constant.text); };
  return Datum::truth(hash % number(1) + 1 == number(0));
}

void prepare_range(Expression& call, ExpressionContext&) {
  const auto range = parse_number<std::uint64_t>(call.arguments[0].constant.text);
  if (range < 1U || range > parse_number<std::uint64_t>(call.arguments[1].constant.text))
    throw Error(kSyntax, "there is no such range", "", "Give two whole numbers, the first from 1 up to the second.");
}

void bind_range(Expression& call, const TableDef& table, const std::string& where) {
  if (call.arguments.size() > 2) return;
  const bool declared = std::ranges::any_of(table.columns, &Column::declared_key);
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    if (declared ? column.declared_key : column.logged && !table.full_images)
      call.arguments.push_back({.kind = Kind::column, .name = column.name, .place = i});
  }
  if (call.arguments.size() > 2) return;
  throw Error(
      kMappingFailed,
      fmt::format("{}: @RANGE cannot tell the key of {}, whose columns are all logged", where, table.name.text()), "",
      "Name the key's columns in @RANGE, in the table's order.");
}

constexpr Function kOperators[] = {
    {"+", "", "", "vv", arithmetic<'+'>},           {"-", "", "", "vv", arithmetic<'-'>},
    {"*", "", "", "vv", arithmetic<'*'>},           {"/", "", "", "vv", arithmetic<'/'>},
    {"\\", "", "", "vv", arithmetic<'\\'>},         {"=", "", "", "vv", comparison<std::is_eq>},
    {"<>", "", "", "vv", comparison<std::is_neq>},  {"<", "", "", "vv", comparison<std::is_lt>},
    {"<=", "", "", "vv", comparison<std::is_lteq>}, {">", "", "", "vv", comparison<std::is_gt>},
    {">=", "", "", "vv", comparison<std::is_gteq>}, {"AND", "", "", "vv", nullptr, logic<'0'>},
    {"OR", "", "", "vv", nullptr, logic<'1'>},      {"NOT", "", "", "v", nullptr, negate},
};

constexpr Function kFunctions[] = {
    {"@AFTER", "(column)", "The same as the column by itself.", "v", nullptr, nullptr, unwrap},
    {"@BEFORE", "(column)", "Its value before an update or delete. For an insert it is missing.", "v", nullptr, nullptr,
     prepare_before},
    {"@CASE", "(x, value, result, ... [, default])",
     "The result for the first value that equals x, else the default, else missing.", "vvv*v", nullptr, by_case,
     add_default<1>},
    {"@COLSTAT", "({NULL | MISSING | INVALID})", "Gives that state.", "w", nullptr, nullptr, prepare_state},
    {"@COLTEST", "(x, {PRESENT | NULL | MISSING | INVALID}, ...)", "Whether x is in one of those states.", "vw*w",
     nullptr, test_state, prepare_test},
    {"@COMPUTE", "(x)", "The same as x, since arithmetic may stand anywhere.", "v", nullptr, nullptr, unwrap},
    {"@DATE", "('format', 'format', x [, 'format', x ...])",
     "Writes a date in the first format, from parts in the others.", "wwv*wv", convert, nullptr, prepare_formats},
    {"@DATEDIFF", "({'DD' | 'SS'}, a, b)", "a less b, in calendar days or whole seconds.", "wvv", date_difference,
     nullptr,
     [](Expression& call, ExpressionContext&) {
       require_word(call.arguments[0], std::array<std::string_view, 2>{"DD", "SS"});
     }},
    {"@DATENOW", "()", "The local time to the second, with its offset.", "",
     [](Values) { return Datum::of(local_moment(static_cast<std::int64_t>(now()), false), TypeKind::timestamp_tz); },
     nullptr, nullptr, nullptr, true},
    {"@EVAL", "(test, result, ... [, default])",
     "The result for the first test that holds, else the default, else missing.", "vv*v", nullptr, first_that_holds,
     add_default<0>},
    {"@GETENV", "(['group',] 'key')", "A fact about the change, its transaction, the group or the last error.", "w|w",
     nullptr, read_environment, prepare_environment, nullptr, true},
    {"@GETVAL", "(id.column)", "The same as id.column, a result of SQLEXEC.", "v", nullptr, nullptr, unwrap},
    {"@HMAC", "(x, 'key file' [, length])",
     "Masks x as the hexadecimal HMAC-SHA256 of its text, or as the first digits of that.", "vw|w", keyed_hash, nullptr,
     prepare_keyed_hash},
    {"@IF", "(test, a, b)", "a if the test holds, and b if it is 0 or NULL.", "vvv", nullptr, first_that_holds},
    {"@NUMSTR", "(text)", "The number that the text is.", "v", to_number},
    {"@RANGE", "(i, n [, column, ...])", "Whether the key, or those columns, hash into range i of n.", "ww*v", nullptr,
     in_range, prepare_range, bind_range},
    {"@STRCAT", "(a, b, ...)", "The texts joined.", "v*v", concatenate},
    {"@STRCMP", "(a, b)", "-1, 0 or 1, as a's bytes sort before, with or after b's.", "vv", compare_texts},
    {"@STREQ", "(a, b)", "Whether the texts are equal.", "vv",
     [](Values values) { return Datum::truth(values[0].text == values[1].text); }},
    {"@STREXT", "(text, first, last)", "Those characters, counted from 1.", "vvv", extract_text},
    {"@STRFIND", "(text, part [, start])", "The character at which the part begins, or 0.", "vv|v", find_text},
    {"@STRLEN", "(text)", "The number of characters.", "v", text_length},
    {"@STRLTRIM", "(text)", "Without leading blanks.", "v", trim<true, false>},
    {"@STRNCAT", "(a, n, b, n, ...)", "The first n characters of each, joined.", "vv*vv", concatenate_starts},
    {"@STRNCMP", "(a, b, n)", "@STRCMP of the first n characters.", "vvv", compare_starts},
    {"@STRNUM", "(n, {LEFT | LEFTSPACE | RIGHT | RIGHTZERO} [, width])",
     "The number as text, padded with blanks or zeros. It is invalid if it is wider.", "vw|v", justify, nullptr,
     prepare_justification},
    {"@STRRTRIM", "(text)", "Without trailing blanks.", "v", trim<false, true>},
    {"@STRSUB", "(text, old, new, ...)", "With each old part replaced, pair after pair.", "vvv*vv", substitute},
    {"@STRTRIM", "(text)", "Without leading and trailing blanks.", "v", trim<true, true>},
    {"@STRUP", "(text)", "In capitals, accented letters too.", "v", in_capitals},
    {"@TOKEN", "('name')", "What the Extract's TOKENS stored with the change.", "w", nullptr, nullptr, prepare_token},
    {"@VALONEOF", "(x, value, ...)", "Whether x equals one of the values.", "vv*v", nullptr, is_one_of},
};

}  // namespace

bool Function::takes(std::size_t count) const {
  const std::size_t required = std::min(signature.find_first_of("|*"), signature.size());
  if (count <= required || required == signature.size()) return count == required;
  const std::size_t further = signature.size() - required - 1;
  return signature[required] == '|' ? count - required <= further : (count - required) % further == 0;
}

bool Function::takes_word(std::size_t place) const {
  const std::size_t required = std::min(signature.find_first_of("|*"), signature.size());
  if (place < required) return signature[place] == 'w';
  return required < signature.size() &&
         signature[required + 1 + (place - required) % (signature.size() - required - 1)] == 'w';
}

Datum Function::call(const Expression& expression, const Scope& scope) const {
  if (choose != nullptr) return choose(expression.arguments, scope);
  boost::container::small_vector<Datum, 4> values;
  for (const Expression& argument : expression.arguments) values.push_back(argument.evaluate(scope));
  const auto worst = std::ranges::max_element(values, {}, &Datum::state);
  return worst != values.end() && !worst->present() ? std::move(*worst) : compute({values.data(), values.size()});
}

std::span<const Function> function_table() { return kFunctions; }

const Function& function_named(std::string_view name) {
  return *std::ranges::find(name.starts_with('@') ? function_table() : std::span<const Function>(kOperators), name,
                            &Function::name);
}

}  // namespace cairn::mapping
