#include "tools/admin/processes.h"

#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "common/language/login.h"
#include "common/language/parameters.h"
#include "common/log.h"
#include "common/process/spawn.h"
#include "common/text.h"
#include "tools/admin/cutover_record.h"
#include "tools/admin/groups.h"
#include "tools/admin/mappings.h"
#include "tools/admin/paths.h"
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
  login_of(deployment, parameters);
  if (group.kind == GroupKind::path) return;
  if (group.kind == GroupKind::replicat) return prepare_mappings(deployment, group);
  if (!parameters.remote_trail.empty() && with_own_paths(deployment, {group}).size() == 1) {
    throw Error(kWrongState, fmt::format("nothing would send the RMTTRAIL of {}", group.title()), "",
                fmt::format("Run: ADD RMTTRAIL {}, EXTRACT {}", parameters.remote_trail, group.name));
  }
  const Registration registration = load_registration(deployment, group.name);
  // Its parameter file may have been written only now.
  if (trail_named(deployment, written_trail(group, parameters)).segments().empty()) {
    capture_new_tables(deployment, group.name, *open_source(deployment, registration.login));
  }
  match_ddl_parameter(deployment, group.name, parameters);
  prepare_mappings(deployment, group);
}

pid_t spawn_group(const Deployment& deployment, const Group& group, bool detached) {
  std::vector<std::string> arguments{program_folder() / ("cairn-" + lower(std::string(kind_title(group.kind)))),
                                     "--home", deployment.home(), group.name};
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

// A full disk must not keep anyone from stopping a group.
void hold_down(const Deployment& deployment, const Group& group) {
  ProcessStatus status = read_status(deployment, group.name);
  status.held_down = true;
  try {
    if (status.state == ProcessState::abended) save_status(deployment, group.name, status);
  } catch (const Error& error) {
    log::warning("the service may restart {}: {}", group.title(), error.what());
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

std::vector<std::string> end_processes(const Deployment& deployment, const std::vector<std::string>& names,
                                       int signal) {
  std::vector<std::string> stopping;
  for (const std::string& name : names) {
    const auto pid = running_pid(deployment, name);
    if (pid) stopping.push_back(name);
    if (pid > 0) ::kill(*pid, signal);
  }
  const auto deadline = SteadyClock::now() + kStopPatience;
  for (const std::string& name : stopping) {
    while (const auto pid = running_pid(deployment, name)) {
      if (SteadyClock::now() > deadline) {
        throw Error(kTimedOut, fmt::format("{} did not stop within {} s", name, kStopPatience.count()), "",
                    fmt::format("It is safe to end it with: kill -9 {}", *pid));
      }
      std::this_thread::sleep_for(kPoll);
    }
  }
  return stopping;
}

std::vector<Group> stop_groups(const Deployment& deployment, const std::vector<Group>& groups, int signal) {
  std::vector<std::string> names(groups.size());
  std::ranges::transform(groups, names.begin(), &Group::name);
  const auto ended = end_processes(deployment, names, signal);
  std::vector<Group> stopped;
  for (const Group& group : groups) {
    if (contains(ended, group.name)) stopped.push_back(group);
    hold_down(deployment, group);
  }
  return stopped;
}

void restart_group(const Deployment& deployment, const std::string& name) {
  const auto group = find_group(deployment, name);
  const ProcessStatus status = read_status(deployment, name);
  if (group && status.state == ProcessState::abended && !status.held_down) start_groups(deployment, {*group});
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
  for (const Group& group : groups) hold_down(deployment, group);  // whatever runs this restarts them
  return clean;
}

void require_stopped(const Deployment& deployment, const Group& group) {
  if (!running_pid(deployment, group.name)) return;
  throw Error(kWrongState, fmt::format("{} is running", group.title()), "",
              fmt::format("Stop it first, in the shell with: STOP {} {}", group.keyword(), group.name));
}

Error abend_error(const Deployment& deployment, const Group& group, const ProcessStatus& status) {
  const Problem problem = status.problem.value_or(Problem{kAbended, "it ended as it started"});
  return {problem.code, fmt::format("{} abended: {}", group.title(), problem.message),
          fmt::format("{}{}Report: {}", problem.detail, problem.detail.empty() ? "" : "\n",
                      deployment.report_file(group.name).string()),
          problem.hint};
}

}  // namespace cairn::admin
