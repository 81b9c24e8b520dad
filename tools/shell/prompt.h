// Reads commands: from a terminal with editing, history and completion, and otherwise as a script.
#pragma once

#include "common/language/scanner.h"

namespace cairn::shell {

struct Conversation {
  std::string greeting;
  std::string prompt;
  Path history;
  // The words that can follow these.
  std::function<std::vector<std::string>(const std::vector<std::string>&)> complete;
  // Returns false to end it.
  std::function<bool(Statement&)> run;
};

// On a terminal an error is shown, and the next command read.
void read_commands(const Conversation& conversation);

}  // namespace cairn::shell
