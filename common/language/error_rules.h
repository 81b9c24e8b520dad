// What a MAP statement does with a change that the target does not take.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <string_view>

#include "common/language/statement.h"

namespace cairn {

// SQLSTATEs.
inline constexpr std::string_view kRowIsMissing = "02000";
inline constexpr std::string_view kRowIsAmbiguous = "21000";
inline constexpr std::string_view kRowIsInvalid = "22000";
inline constexpr std::string_view kRowIsDuplicate = "23505";

// Comes before RAISEERROR's number, which might be a SQLSTATE too.
inline constexpr std::string_view kRaised = "raised ";

inline std::string_view error_number(std::string_view state) {
  return state.substr(state.starts_with(kRaised) ? kRaised.size() : 0);
}

enum class ErrorAction { abend, discard, ignore, exception, retry, discard_transaction, except_transaction };

struct ErrorRule {
  ErrorAction action = ErrorAction::abend;
  unsigned retries = 10;
  std::chrono::milliseconds delay{1000};
  std::string place;
};

struct ErrorRules {
  std::map<std::string, ErrorRule, std::less<>> rules;  // by SQLSTATE or RAISEERROR's number; DEFAULT has an empty one
  ErrorAction second_action = ErrorAction::abend;       // DEFAULT2, for a row that the exceptions table does not take
  bool handles_collisions = false;
  bool inserts_missing_updates = false;

  // Only a fault of the row itself can be passed over, and never such as a full disk or a missing privilege.
  ErrorRule rule_for(std::string_view state) const;
  ErrorAction action_for(std::string_view state) const { return rule_for(state).action; }
  ErrorAction second_action_for(std::string_view state) const;
  bool has(ErrorAction action) const;
  bool is_lenient() const;
  bool may_discard() const;
  // Those that mean nothing unless a filter raises them.
  std::vector<std::string> raised_numbers() const;
};

Error unknown_error(const std::string& place, const std::string& written);

// What follows REPERROR.
void parse_error_rule(Statement& statement, ErrorRules& rules);

}  // namespace cairn
