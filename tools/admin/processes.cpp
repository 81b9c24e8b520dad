#include "tools/admin/processes.h"

#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "common/language/parameters.h"
#include "common/log.h"
#include "common/process/spawn.h"
#include "tools/admin/cutover_record.h"
#include "tools/admin/groups.h"
#include "tools/admin/mappings.h"
#include "tools/admin/sources.h"

namespace cairn::admin {
namespace {

using namespace std::chrono_literals;

constexpr auto kPoll = 2ms;
constexpr auto kConnectPatience = 3s;
constexpr auto kStopPatience = 60s;

// Faults that need no database are reported before there is a process to abend.
void prepare(const Deployment& deployment, const Group& group) {
  group.require_whole();
  const Parameters parameters = read_parameters(deployment, group);
  for (const std::string& notice : parameters.notices) log::notice("{}", notice);
  CredentialStore(deployment).find(*parameters.login);
  if (group.kind == GroupKind::replicat) return prepare_mappings(deployment, group);
  const Registration registration = load_registration(deployment, group.name);
  // Its parameter file may have been written only now.
  if (trail_named(deployment, written_trail(group, parameters)).segments().empty()) {
    capture_new_tables(deployment, group.name, *open_source(deployment, registration.login));
  }
  match_ddl_parameter(deployment, group.name, parameters);
  prepare_mappings(deployment, group);
}

pid_t spawn_group(const Deployment& deployment, const Group& group, bool detached) {
  std::vector<std::string> arguments{
      program_folder() / (group.kind == GroupKind::extract ? "cairn-extract" : "cairn-replicat"), "--home",
      deployment.home(), group.name};
  if (!detached) return spawn(arguments, {});
  arguments.emplace_back("--quiet");
  return spawn(arguments, {.output = deployment.report_file(group.name), .own_session = true});
}

void await_start(const Deployment& deployment, const Group& group, pid_t pid) {
  for (const auto began = SteadyClock::now();; std::this_thread::sleep_for(kPoll)) {
    const bool ended = ::waitpid(pid, nullptr, WNOHANG) == pid;
    const ProcessStatus status = read_status(deployment, group.name);
    if (status.connected) return;
    if (ended) throw abend_error(deployment, group, status);
    if (status.pid == pid && status.problem && SteadyClock::now() - began > kConnectPatience) {
      log::warning("{} is running, and keeps trying: {}. {}", group.title(), status.problem->message,
                   status.problem->detail);
      return;
    }
  }
}

}  // namespace

Path program_folder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

std::vector<Group> start_groups(const Deployment& deployment, const std::vector<Group>& groups) {
  for (const Group& group : groups) require_right_direction(deployment, group.trail);
  return start_switching_groups(deployment, groups);
}

std::vector<Group> start_switching_groups(const Deployment& deployment, const std::vector<Group>& groups) {
  std::vector<Group> started = groups;
  std::erase_if(started, [&](const Group& group) { return running_pid(deployment, group.name).has_value(); });
  for (const Group& group : started) prepare(deployment, group);
  std::vector<pid_t> pids;
  pids.reserve(started.size());
  for (const Group& group : started) pids.push_back(spawn_group(deployment, group, true));
  for (std::size_t i = 0; i < started.size(); ++i) await_start(deployment, started[i], pids[i]);
  return started;
}

std::vector<Group> stop_groups(const Deployment& deployment, const std::vector<Group>& groups, int signal) {
  std::vector<Group> stopping;
  for (const Group& group : groups) {
    const auto pid = running_pid(deployment, group.name);
    if (pid) stopping.push_back(group);
    if (pid > 0) ::kill(*pid, signal);
  }
  const auto deadline = SteadyClock::now() + kStopPatience;
  for (const Group& group : stopping) {
    while (const auto pid = running_pid(deployment, group.name)) {
      if (SteadyClock::now() > deadline) {
        throw Error(kTimedOut, fmt::format("{} did not stop within {} s", group.title(), kStopPatience.count()), "",
                    fmt::format("It is safe to end it with: kill -9 {}", *pid));
      }
      std::this_thread::sleep_for(kPoll);
    }
  }
  return stopping;
}

bool run_in_foreground(const Deployment& deployment, const std::vector<Group>& groups) {
  for (const Group& group : groups) {
    require_stopped(deployment, group);
    require_right_direction(deployment, group.trail);
    prepare(deployment, group);
  }
  sigset_t awaited;
  sigemptyset(&awaited);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) sigaddset(&awaited, signal);
  sigprocmask(SIG_BLOCK, &awaited, nullptr);
  std::vector<pid_t> pids;
  pids.reserve(groups.size());
  for (const Group& group : groups) pids.push_back(spawn_group(deployment, group, false));

  siginfo_t cause{};
  const auto only_paused = [&] { return cause.si_code == CLD_STOPPED || cause.si_code == CLD_CONTINUED; };
  while (sigwaitinfo(&awaited, &cause) < 0 || (cause.si_signo == SIGCHLD && only_paused())) {
  }
  bool clean = true;
  for (const pid_t pid : pids) ::kill(pid, SIGTERM);
  for (const pid_t pid : pids) clean &= wait_for_exit(pid) == 0;
  return clean;
}

void require_stopped(const Deployment& deployment, const Group& group) {
  if (!running_pid(deployment, group.name)) return;
  throw Error(kWrongState, fmt::format("{} is running", group.title()), "",
              fmt::format("Stop it first, in the shell with: STOP {} {}", kind_keyword(group.kind), group.name));
}

Error abend_error(const Deployment& deployment, const Group& group, const ProcessStatus& status) {
  const Problem problem = status.problem.value_or(Problem{kAbended, "it ended as it started"});
  return {problem.code, fmt::format("{} abended: {}", group.title(), problem.message),
          fmt::format("{}{}Report: {}", problem.detail, problem.detail.empty() ? "" : "\n",
                      deployment.report_file(group.name).string()),
          problem.hint};
}

}  // namespace cairn::admin
