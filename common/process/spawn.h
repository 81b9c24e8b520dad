// Child processes. Arguments go to the program as they are, through no shell.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "common/file.h"

namespace cairn {

struct SpawnOptions {
  Path input;   // by default the parent's, or /dev/null if there is an output file
  Path output;  // standard output and error are appended to it; by default they are the parent's
  Path errors;  // standard error alone
  bool own_session = false;
  std::vector<std::string> environment;  // NAME=value, in place of the parent's
};

// The program is looked for on PATH unless it has a folder.
pid_t spawn(const std::vector<std::string>& arguments, const SpawnOptions& options);
// The exit status, or 128 plus the signal that ended it.
int wait_for_exit(pid_t pid);

struct Finished {
  int status = 0;
  std::string out;
  std::string err;
};

// What passes in and out stays in memory. The child has a session of its own, and so outlives this process.
Finished run_captured(const std::vector<std::string>& arguments, std::string_view input);

}  // namespace cairn
