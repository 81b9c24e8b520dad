#include "common/process/process.h"

#include <unistd.h>

#include <csignal>

#include "common/command_line.h"
#include "common/process/control.h"
#include "common/text.h"
#include "common/wakeup.h"

namespace cairn {
namespace {

using namespace std::chrono_literals;

constexpr auto kFirstPause = 50ms;
constexpr auto kLongestPause = 5000ms;
constexpr std::size_t kRateSeconds = 3;
constexpr double kIdleSaveSeconds = 10;

}  // namespace

Process::Process(Deployment deployment, Group group) : deployment_(std::move(deployment)), group_(std::move(group)) {}

int Process::main(GroupKind kind, int argc, char** argv, void (*body)(Process&)) {
  CLI::App app(fmt::format("Runs one {} in the foreground. \"cairn start\" and the shell's START run it for you.",
                           kind_title(kind)));
  std::string home;
  std::string name;
  bool quiet = false;
  app.add_option("--home", home, "The deployment's folder")->type_name("DIR");
  app.add_flag("--quiet", quiet, "Write to the report file only");
  app.add_option("group", name, "The group's name")->required();
  return run_command_line(app, argc, argv, [&] {
    const Deployment deployment(home);
    const Group group = load_group(deployment, parse_group_name(name));
    if (group.kind != kind) throw Error(kUsage, fmt::format("{} is no {}", group.title(), kind_title(kind)));
    File lock(deployment.process_file(group.name, "lock"), File::Mode::write);
    if (!lock.try_lock()) {
      throw Error(kWrongState,
                  fmt::format("{} is already running as process {}", group.title(), lock.lock_holder().value_or(0)));
    }
    log::open_report(deployment.report_file(group.name), !quiet);
    return Process(deployment, group).run(body);
  });
}

int Process::run(void (*body)(Process&)) {
  std::signal(SIGPIPE, SIG_IGN);
  const ProcessStatus earlier = saved_status(deployment_, group_.name);
  monitor_.update([&](ProcessStatus& status) {
    status = {.state = ProcessState::running,
              .pid = ::getpid(),
              .started = now(),
              .last = earlier.last,
              .checkpointed = earlier.checkpointed,
              .notes = earlier.notes};
  });
  save_status(deployment_, group_.name, monitor_.snapshot());
  log::info("{} started as process {} (Cairn {})", group_.title(), ::getpid(), CAIRN_VERSION);

  std::optional<Problem> problem;
  try {
    const ControlServer control(deployment_.process_file(group_.name, "socket"),
                                {.answer = [&](const std::string& request) { return answer(request); },
                                 .stop = [&] { stop_.request_stop(); },
                                 .tick = [&] { tick(); }});
    parameters_ = read_parameters(deployment_, group_);
    body(*this);
  } catch (const std::exception&) {
    problem = Problem::of(current_error());
    log::write(log::Level::error, problem->error().render());
  }

  ProcessStatus status = monitor_.snapshot(true);
  status.state = problem ? ProcessState::abended : ProcessState::stopped;
  status.problem = problem;
  log::info("{} {} after {}", group_.title(), state_name(status.state), counted(status.rows, "row"));
  save_status(deployment_, group_.name, status);
  run_chore();
  return problem ? 1 : 0;
}

Endpoint Process::endpoint() const { return CredentialStore(deployment_).find(*parameters_.login); }

void Process::keep_trying(const std::function<void()>& attempt) {
  Wakeup wakeup;
  const std::stop_callback on_stop(stop_token(), [&] { wakeup.signal(); });
  auto pause = kFirstPause;
  std::string last_said;
  while (!stop_.stop_requested()) {
    const auto began = SteadyClock::now();
    try {
      attempt();
    } catch (const Error& error) {
      if (!error.transient()) throw;
      if (stop_.stop_requested()) return;
      monitor_.update([&](ProcessStatus& status) {
        status.connected = false;
        status.problem = Problem::of(error);
      });
      if (SteadyClock::now() - began > kLongestPause) {
        pause = kFirstPause;
        last_said.clear();
      }
      if (std::exchange(last_said, error.render()) != error.render()) {
        log::warning("will try again after: {}", last_said);
      }
      wakeup.wait_readable(-1, pause);
      pause = std::min<std::chrono::milliseconds>(2 * pause, kLongestPause);
    }
  }
}

void Process::on_tick(std::function<void(const ProcessStatus&)> chore) {
  const std::lock_guard lock(chore_mutex_);
  chore_ = std::move(chore);
}

void Process::on_request(std::function<std::string(const std::string&)> answer) {
  const std::lock_guard lock(chore_mutex_);
  answer_ = std::move(answer);
}

std::string Process::answer(const std::string& request) {
  if (request == "status" || request == "stats") return encode_status(monitor_.snapshot(request == "stats"));
  const std::lock_guard lock(chore_mutex_);
  return answer_ ? answer_(request) : "busy";
}

void Process::tick() {
  monitor_.update([&](ProcessStatus& status) {
    if (recent_rows_.empty()) recent_rows_.emplace_back(status.started, 0);
    const auto [then, rows_then] = recent_rows_.front();
    status.rows_per_second = static_cast<double>(status.rows - rows_then) / seconds_between(then, now());
    recent_rows_.emplace_back(now(), status.rows);
    if (recent_rows_.size() > kRateSeconds) recent_rows_.pop_front();
  });
  const ProcessStatus status = monitor_.snapshot();
  if (status.last.transaction != saved_.last.transaction || status.load ||
      seconds_between(saved_.updated, status.updated) > kIdleSaveSeconds) {
    saved_ = status;
    save_status(deployment_, group_.name, status);
  }
  run_chore();
}

void Process::run_chore() {
  const std::lock_guard lock(chore_mutex_);
  if (chore_) chore_(monitor_.snapshot());
}

}  // namespace cairn
