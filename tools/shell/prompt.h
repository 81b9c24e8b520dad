// Commands from standard input.
#pragma once

#include "tools/shell/shell.h"

namespace cairn::shell {

// On a terminal, with line editing, completion and history, going on after errors. Otherwise as a script.
void read_commands(Shell& shell);

}  // namespace cairn::shell
