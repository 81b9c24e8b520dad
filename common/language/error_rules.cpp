#include "common/language/error_rules.h"

#include <fmt/core.h>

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
  return state.starts_with(kRaised) ||
         (state.size() == 5 && contains(kClasses, state.substr(0, 2)) && state != "22P05");
}

std::string take_state(Statement& statement) {
  if (statement.accept("DEFAULT")) return "";
  std::string written = upper(statement.text("an error or DEFAULT"));
  for (const auto& [number, state] : kOracleErrors) {
    if (parse_number<unsigned>(written.substr(written.starts_with('-') ? 1 : 0)) == parse_number<unsigned>(number))
      return std::string(state);
  }
  if (is_fault_of_row(written) || parse_number<std::uint32_t>(written)) return written;
  throw unknown_error(statement.place(), written);
}

ErrorRule take_rule(Statement& statement) {
  constexpr std::pair<std::string_view, ErrorAction> kActions[] = {{"ABEND", ErrorAction::abend},
                                                                   {"DISCARD", ErrorAction::discard},
                                                                   {"IGNORE", ErrorAction::ignore},
                                                                   {"EXCEPTION", ErrorAction::exception},
                                                                   {"RETRYOP", ErrorAction::retry},
                                                                   {"TRANSABORT", ErrorAction::retry},
                                                                   {"TRANSDISCARD", ErrorAction::discard_transaction},
                                                                   {"TRANSEXCEPTION", ErrorAction::except_transaction}};
  std::array<std::string_view, std::size(kActions)> names;
  std::ranges::transform(kActions, names.begin(), [](const auto& action) { return action.first; });
  ErrorRule rule{kActions[std::ranges::find(names, statement.choose(names, "an action")) - names.begin()].second};
  while (rule.action == ErrorAction::retry) {
    if (statement.accept("MAXRETRIES")) {
      rule.retries = statement.number("MAXRETRIES", 0, 1'000'000);
    } else if (statement.accept("DELAYSECS")) {
      rule.delay = std::chrono::seconds(statement.number("DELAYSECS", 0, 86'400));
    } else if (statement.accept("DELAYCSECS")) {
      rule.delay = std::chrono::milliseconds(10 * statement.number("DELAYCSECS", 0, 8'640'000));
    } else {
      break;
    }
  }
  return rule;
}

}  // namespace

ErrorRule ErrorRules::rule_for(std::string_view state) const {
  const std::string_view number = error_number(state);
  const auto rule = rules.find(rules.contains(number) ? number : "");
  return rule != rules.end() && is_fault_of_row(state) ? rule->second : ErrorRule{};
}

ErrorAction ErrorRules::second_action_for(std::string_view state) const {
  return is_fault_of_row(state) ? second_action : ErrorAction::abend;
}

bool ErrorRules::has(ErrorAction action) const {
  return std::ranges::any_of(rules, [&](const auto& rule) { return rule.second.action == action; });
}

bool ErrorRules::is_lenient() const {
  return handles_collisions || inserts_missing_updates ||
         std::ranges::any_of(rules, [](const auto& rule) { return rule.second.action != ErrorAction::abend; });
}

bool ErrorRules::may_discard() const {
  return has(ErrorAction::discard) || has(ErrorAction::discard_transaction) || has(ErrorAction::except_transaction) ||
         second_action == ErrorAction::discard;
}

std::vector<std::string> ErrorRules::raised_numbers() const {
  std::vector<std::string> numbers;
  for (const auto& [state, rule] : rules) {
    if (!state.empty() && !is_fault_of_row(state)) numbers.push_back(state);
  }
  return numbers;
}

Error unknown_error(const std::string& place, const std::string& written) {
  return {
      kSyntax, fmt::format("{}: {} is no error of a single row that Cairn knows", place, written), "",
      "Write DEFAULT, 1 for a duplicate, 1403 for a missing row, a SQLSTATE such as 23514, or a RAISEERROR's number."};
}

void parse_error_rule(Statement& statement, ErrorRules& rules) {
  const bool in_brackets = statement.accept("(");
  if (statement.accept("RESET")) {
    rules.rules.clear();
    rules.second_action = ErrorAction::abend;
  } else if (statement.accept("DEFAULT2")) {
    rules.second_action = take_rule(statement).action;
    if (rules.second_action > ErrorAction::ignore)
      throw statement.error("DEFAULT2 cannot do that", "Write ABEND, DISCARD or IGNORE.");
  } else {
    const std::string state = take_state(statement);
    (rules.rules[state] = take_rule(statement)).place = statement.place();
  }
  if (in_brackets) statement.expect(")");
}

}  // namespace cairn
