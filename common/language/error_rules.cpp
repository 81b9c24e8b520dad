#include "common/language/error_rules.h"

#include <fmt/core.h>

#include "common/language/foreign.h"
#include "common/text.h"

namespace cairn {
namespace {

// Oracle's numbers, and SQLCODE 100.
constexpr std::pair<std::string_view, std::string_view> kOracleErrors[] = {
    {"1", kRowIsDuplicate}, {"100", kRowIsMissing}, {"1403", kRowIsMissing}, {"1400", "23502"}, {"1407", "23502"},
    {"1438", "22003"},      {"2290", "23514"},      {"2291", "23503"},       {"2292", "23503"}, {"12899", "22001"}};

// No data, cardinality, data, constraints, triggers, check options, limits such as an index row's, and RAISE.
bool is_fault_of_row(std::string_view state) {
  constexpr std::string_view kClasses[] = {"02", "21", "22", "23", "27", "44", "54", "P0"};
  // A character that the target's encoding lacks could not be kept in a discard either.
  return state.size() == 5 && contains(kClasses, state.substr(0, 2)) && state != "22P05";
}

std::string take_state(Statement& statement) {
  if (statement.accept("DEFAULT")) return "";
  std::string written = upper(statement.text("an error or DEFAULT"));
  for (const auto& [number, state] : kOracleErrors) {
    if (written == number || written == fmt::format("-{}", number)) return std::string(state);
  }
  if (is_fault_of_row(written)) return written;
  throw statement.error(fmt::format("{} is no error of a single row that Cairn knows", written),
                        "Write DEFAULT, 1 for a duplicate, 1403 for a missing row, or a SQLSTATE such as 23514.");
}

}  // namespace

ErrorAction ErrorRules::action_for(std::string_view state) const {
  const auto rule = actions.find(actions.contains(state) ? state : "");
  return rule != actions.end() && is_fault_of_row(state) ? rule->second : ErrorAction::abend;
}

bool ErrorRules::has(ErrorAction action) const {
  return std::ranges::any_of(actions, [&](const auto& rule) { return rule.second == action; });
}

bool ErrorRules::is_lenient() const {
  return handles_collisions || inserts_missing_updates || has(ErrorAction::discard) || has(ErrorAction::ignore);
}

void parse_error_rule(Statement& statement, ErrorRules& rules) {
  const bool in_brackets = statement.accept("(");
  refuse_foreign(statement, "REPERROR");
  if (statement.accept("RESET")) {
    rules.actions.clear();
  } else {
    const std::string state = take_state(statement);
    refuse_foreign(statement, "REPERROR");
    const std::string_view action = statement.choose({"ABEND", "DISCARD", "IGNORE"});
    rules.actions[state] = action == "ABEND"     ? ErrorAction::abend
                           : action == "DISCARD" ? ErrorAction::discard
                                                 : ErrorAction::ignore;
  }
  if (in_brackets) statement.expect(")");
}

}  // namespace cairn
