#include "common/process/spawn.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>

namespace cairn {

pid_t spawn(const std::vector<std::string>& arguments, const SpawnOptions& options) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (!options.input.empty() || !options.output.empty()) {
    posix_spawn_file_actions_addopen(&files, 0, options.input.empty() ? "/dev/null" : options.input.c_str(), O_RDONLY,
                                     0);
  }
  if (!options.output.empty()) {
    const Path& errors = options.errors.empty() ? options.output : options.errors;
    posix_spawn_file_actions_addopen(&files, 1, options.output.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
    posix_spawn_file_actions_addopen(&files, 2, errors.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  }
  // A pipe inherited by a long-lived child would keep whoever ran this program waiting.
  posix_spawn_file_actions_addclosefrom_np(&files, 3);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           static_cast<short>(POSIX_SPAWN_SETSIGMASK | (options.own_session ? POSIX_SPAWN_SETSID : 0)));

  std::vector<char*> argv(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) argv[i] = const_cast<char*>(arguments[i].c_str());

  std::vector<char*> variables;
  variables.reserve(options.environment.size());
  for (const std::string& variable : options.environment) variables.push_back(const_cast<char*>(variable.c_str()));
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view name(*inherited, std::strcspn(*inherited, "=") + 1);
    const auto replaces = [&](const std::string& variable) { return variable.starts_with(name); };
    if (std::ranges::none_of(options.environment, replaces)) variables.push_back(*inherited);
  }
  variables.push_back(nullptr);
  pid_t pid = 0;
  const int problem = posix_spawnp(&pid, argv[0], &files, &attributes, argv.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  errno = problem;
  if (problem != 0) throw_file_error("run", arguments.front());
  return pid;
}

int wait_for_exit(pid_t pid) {
  int status = 0;
  while (::waitpid(pid, &status, 0) < 0) {
    if (errno != EINTR) throw_file_error("wait for", "process " + std::to_string(pid));
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Finished run_captured(const std::vector<std::string>& arguments, std::string_view input) {
  File in = memory_file();
  in.write_at(0, input);
  const File out = memory_file();
  const File err = memory_file();
  const int status = wait_for_exit(spawn(arguments, {in.open_path(), out.open_path(), err.open_path(), true}));
  return {status, read_file(out.open_path()), read_file(err.open_path())};
}

}  // namespace cairn
