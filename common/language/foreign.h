// GoldenGate's words that Cairn does not act on. Each is either harmless or refused, and none is passed over in
// silence.
#pragma once

#include <optional>
#include <span>

#include "common/language/statement.h"

namespace cairn {

struct ForeignWords {
  enum class Verdict { harmless, refused };

  std::string_view
      within;  // the parameter or command whose options they are; empty for parameters, "SHELL" for commands
  std::string_view words;  // with spaces between; "=" after one that takes a value
  Verdict verdict{};
  std::string_view reason;
};

std::span<const ForeignWords> foreign_table();

// Throws if the next word is refused there.
void refuse_foreign(Statement& statement, std::string_view within);
// The same. If it is harmless instead, this takes it with its value, and returns the notice.
std::optional<std::string> take_foreign_option(Statement& statement, std::string_view within);
// The same for a whole parameter, whose options are judged one by one. Empty if the table does not have it.
std::vector<std::string> take_foreign_parameter(Statement& statement);

}  // namespace cairn
