// What a MAP statement does with a change that the target does not take.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/language/statement.h"

namespace cairn {

// SQLSTATEs.
inline constexpr std::string_view kRowIsMissing = "02000";
inline constexpr std::string_view kRowIsAmbiguous = "21000";
inline constexpr std::string_view kRowIsDuplicate = "23505";

enum class ErrorAction { abend, discard, ignore };

struct ErrorRules {
  std::map<std::string, ErrorAction, std::less<>> actions;  // by SQLSTATE; DEFAULT has an empty one
  bool handles_collisions = false;
  bool inserts_missing_updates = false;

  // Only a fault of the row itself can be passed over, and never such as a full disk or a missing privilege.
  ErrorAction action_for(std::string_view state) const;
  bool has(ErrorAction action) const;
  bool is_lenient() const;
};

// What follows REPERROR.
void parse_error_rule(Statement& statement, ErrorRules& rules);

}  // namespace cairn
