#include "common/mapping/expression.h"

#include "common/mapping/functions.h"
#include "common/text.h"

namespace cairn::mapping {
namespace {

using Kind = Expression::Kind;

Datum result_named(const QueryRow& row, const std::string& name) {
  if (row.empty()) return {Datum::State::missing, {}, kNoResult};
  for (const auto& [column, value] : row) {
    if (lower(column) == lower(name) || (name == "return_value" && row.size() == 1)) return value;
  }
  return Datum::invalid(fmt::format("the query gives no column {}", display_name(name)));
}

std::size_t require_column(const TableDef& table, const std::string& name, const std::string& where) {
  if (const auto place = find_column(table.columns, name)) return *place;
  throw Error(kMappingFailed, fmt::format("{}: {} has no column {}", where, table.name.text(), display_name(name)), "",
              "Correct the name. If it is meant as text, put it in single quotes.");
}

}  // namespace

Datum Expression::evaluate(const Scope& scope) const {
  switch (kind) {
    case Kind::column:
    case Kind::token: return Datum::read(scope.table.columns[place], scope.values[place]);
    case Kind::before:
      if (scope.before.empty()) return {Datum::State::missing};
      return Datum::read(scope.table.columns[place], scope.before[place]);
    case Kind::result:
      return place < scope.results.size() ? result_named(scope.results[place], name) : Datum{Datum::State::missing};
    case Kind::call: return function->call(*this, scope);
    default: return constant;
  }
}

Expression Expression::bound_to(const TableDef& table, const std::string& where) const {
  if (kind == Kind::table_name) return {.constant = Datum::of(table.name.text())};
  Expression bound{kind, constant, name, place, function};
  bound.arguments.reserve(arguments.size());
  for (const Expression& argument : arguments) bound.arguments.push_back(argument.bound_to(table, where));
  if (kind == Kind::column || kind == Kind::before) bound.place = require_column(table, name, where);
  if (kind == Kind::token) {
    const auto is_named = [&](const Column& column) { return column.token && column.name == name; };
    bound.place = std::ranges::find_if(table.columns, is_named) - table.columns.begin();
    if (bound.place == table.columns.size()) {
      throw Error(
          kMappingFailed,
          fmt::format("{}: the changes of {} have no token {}", where, table.name.text(), name.substr(1)), "",
          "Correct the name, or add it to TOKENS in the Extract's TABLE. Changes that are in the trail do not get it.");
    }
  }
  if (function != nullptr && function->bind != nullptr) function->bind(bound, table, where);
  return bound;
}

bool Expression::any(const std::function<bool(const Expression&)>& holds) const {
  return holds(*this) || std::ranges::any_of(arguments, [&](const Expression& part) { return part.any(holds); });
}

bool Expression::is_pure() const {
  return !any([](const Expression& part) {
    return part.kind == Kind::call ? part.function->varies : part.kind > Kind::column;
  });
}

bool Expression::may_be_missing() const {
  return any([](const Expression& part) {
    return part.kind == Kind::before || part.kind == Kind::result || part.constant.state == Datum::State::missing;
  });
}

std::vector<std::size_t> Expression::columns() const {
  std::vector<std::size_t> places;
  any([&](const Expression& part) {
    if ((part.kind == Kind::column || part.kind == Kind::before) && !contains(places, part.place))
      places.push_back(part.place);
    return false;
  });
  std::ranges::sort(places);
  return places;
}

std::optional<std::size_t> find_column(std::span<const Column> columns, const std::string& name) {
  auto found = std::ranges::find(columns, name, &Column::name);
  if (found == columns.end()) {
    found = std::ranges::find(columns, lower(name), [](const Column& column) { return lower(column.name); });
  }
  return found == columns.end() || found->token ? std::nullopt : std::optional<std::size_t>(found - columns.begin());
}

}  // namespace cairn::mapping
