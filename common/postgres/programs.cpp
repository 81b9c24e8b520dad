#include "common/postgres/programs.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <boost/algorithm/string.hpp>
#include <csignal>

#include "common/error.h"
#include "common/postgres/sql.h"
#include "common/process/spawn.h"
#include "common/text.h"

namespace cairn::postgres {
namespace {

constexpr std::size_t kShownErrorBytes = 2000;
// The programs print no SQLSTATE.
constexpr std::string_view kLostConnection[] = {"terminating connection",
                                                "server closed the connection",
                                                "no connection to the server",
                                                "Connection refused",
                                                "Connection reset",
                                                "timeout expired",
                                                "the database system is",
                                                "SSL SYSCALL error"};

std::vector<Path> candidate_folders() {
  std::vector<std::string> folders;
  if (const char* given = std::getenv("PG_BIN")) folders.emplace_back(given);
  std::error_code none_installed;
  for (const auto& entry : std::filesystem::directory_iterator("/usr/lib/postgresql", none_installed)) {
    folders.push_back(entry.path() / "bin");
  }
  std::vector<std::string> on_path;
  if (const char* path = std::getenv("PATH")) boost::split(on_path, std::string(path), boost::is_any_of(":"));
  folders.insert(folders.end(), on_path.begin(), on_path.end());
  std::vector<Path> found;
  for (const Path folder : folders) {
    std::error_code unreadable;
    if (folder.empty() || !exists(folder / "pg_dump", unreadable) || !exists(folder / "pg_restore")) continue;
    if (!contains(found, canonical(folder))) found.push_back(canonical(folder));
  }
  return found;
}

// From "pg_dump (PostgreSQL) 15.14 (Debian 15.14-0+deb12u1)". It is 0 for one that does not run.
int release_in(const Path& folder) {
  try {
    const std::string said = run_program({folder / "pg_dump", "--version"});
    return static_cast<int>(std::strtol(said.c_str() + said.find(')') + 1, nullptr, 10));
  } catch (const Error&) {
    return 0;
  }
}

}  // namespace

std::optional<Path> find_programs(int oldest, int newest) {
  std::optional<Path> best;
  for (const Path& folder : candidate_folders()) {
    const int release = release_in(folder);
    if (release < oldest || release > newest) continue;
    if (release == newest) return folder;
    best = folder;
    oldest = release + 1;
  }
  return best;
}

std::string run_program(std::vector<std::string> arguments, const std::optional<ProgramLogin>& login,
                        const std::stop_token& stop) {
  const ScratchFolder scratch;
  SpawnOptions options{.output = scratch.path() / "out", .errors = scratch.path() / "err"};
  if (login) {
    const Endpoint& endpoint = login->endpoint;
    std::string address = fmt::format("{} application_name={}", endpoint.address, literal(login->session_name));
    // A database that a cutover has fenced is read-only by default.
    const char* given = std::getenv("PGOPTIONS");
    options.environment = {fmt::format("PGOPTIONS={} -c default_transaction_read_only=off", given ? given : "")};
    if (const std::string password = endpoint.current_password(); !password.empty())
      options.environment.push_back("PGPASSWORD=" + password);
    if (!endpoint.key_password.empty()) {  // which has no variable of its own
      replace_file(scratch.path() / "service", "[cairn]\nsslpassword=" + endpoint.key_password + '\n');
      options.environment.push_back("PGSERVICEFILE=" + (scratch.path() / "service").string());
      address += " service=cairn";
    }
    arguments.insert(arguments.begin() + 1, {"--no-password", "--dbname=" + address});
  }
  const pid_t pid = spawn(arguments, options);
  {
    const std::stop_callback on_stop(stop, [&] { ::kill(pid, SIGTERM); });
    siginfo_t ended{};  // it is reaped only below, so that its number cannot be another process's meanwhile
    while (::waitid(P_PID, pid, &ended, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
    }
  }
  if (wait_for_exit(pid) == 0) return read_file(options.output);
  const std::string said = boost::trim_copy(read_file(options.errors).substr(0, kShownErrorBytes));
  const auto says = [&](std::string_view words) { return said.find(words) != std::string::npos; };
  throw Error(std::ranges::any_of(kLostConnection, says) ? kUnreachable : kProgramFailed,
              Path(arguments.front()).filename().string() + " failed", said);
}

}  // namespace cairn::postgres
