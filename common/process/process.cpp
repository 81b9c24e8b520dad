#include "common/process/process.h"

#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <csignal>

#include "common/command_line.h"
#include "common/error_catalogue.h"
#include "common/events.h"
#include "common/language/login.h"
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

Process::Process(Deployment deployment, Group group, File lock)
    : deployment_(std::move(deployment)), group_(std::move(group)), lock_(std::move(lock)) {}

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
    group.require_whole();
    File lock(deployment.process_file(group.name, "lock"), File::Mode::write);
    if (!lock.try_lock()) {
      throw Error(kWrongState,
                  fmt::format("{} is already running as process {}", group.title(), lock.lock_holder().value_or(0)));
    }
    log::open_report(deployment.report_file(group.name), !quiet, read_globals(deployment.globals_file()).log_format);
    return Process(deployment, group, std::move(lock)).run(body);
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
              .notes = earlier.notes,
              .heartbeat = earlier.heartbeat,
              .tracer = earlier.tracer};
    status.periods_began.assign(kPeriods, status.started);
  });
  save(monitor_.snapshot());
  log::info("{} started as process {} (Cairn {})", group_.title(), ::getpid(), CAIRN_VERSION);
  record_event(deployment_, log::Level::info, group_.title() + " started");

  try {
    configure();
    const ControlServer control(deployment_.process_file(group_.name, "socket"),
                                {.answer = [&](const std::string& request) { return answer(request); },
                                 .stop = [&] { stop_.request_stop(); },
                                 .tick = [&] { tick(); }});
    body(*this);
  } catch (const std::exception&) {
    abend(current_error());
  }

  ProcessStatus status = monitor_.snapshot(true);
  status.state = cause_ ? ProcessState::abended : ProcessState::stopped;
  status.problem = cause_;
  report_end(status);
  if (!lock_.is_at_its_path()) return 1;  // what is there now is not this process's to change
  save(status);
  run_chore();
  return cause_ ? 1 : 0;
}

// Before any other thread runs, since it changes the environment.
void Process::configure() {
  parameters_ = read_parameters(deployment_, group_);
  for (const std::string& notice : parameters_.notices) log::notice("{}", notice);
  for (const auto& [name, value] : parameters_.environment) {
    if (value) {
      ::setenv(name.c_str(), value->c_str(), 1);
      ::tzset();
      continue;
    }
    const char* found = std::getenv(name.c_str());
    log::info("{} is {}", name, found == nullptr ? "not set" : names_secret(name) ? "set" : enclose(found, '"'));
  }
  log::info("parameters from {}, trail {} in {}, login {}", deployment_.parameter_file(group_.name).string(),
            group_.trail, deployment_.trail_folder().string(), endpoint().address);
}

void Process::report_end(const ProcessStatus& status) const {
  record_event(deployment_, status.problem ? log::Level::error : log::Level::info,
               fmt::format("{} {}{}", group_.title(), state_name(status.state),
                           status.problem ? ": " + status.problem->message : ""),
               status.problem.value_or(Problem{}).code);
  if (status.problem) log::write(log::Level::error, status.problem->error().render());
  log::info("{} {} after {}{}", group_.title(), state_name(status.state), counted(status.rows, "row"),
            status.last.time == Timestamp{}
                ? ""
                : fmt::format(", at transaction {} with CSN {}, committed {}", status.last.transaction,
                              format_csn(status.last.csn), format_utc(status.last.time)));
}

// A Replicat must be able to start on a full disk, since that is how the disk is emptied.
void Process::save(const ProcessStatus& status) {
  keep_house([&] { save_status(deployment_, group_.name, status); });
}

void Process::abend(const Error& error) {
  // Whatever fails without the folder is only a symptom.
  const Error lost(kDeploymentLost, fmt::format("\"{}\" has been deleted or replaced", lock_.path().string()));
  std::call_once(abended_, [&] { cause_ = problem_of(lock_.is_at_its_path() ? error : lost); });
  stop_.request_stop();
}

Problem Process::problem_of(const Error& error) const {
  Problem problem = Problem::of(error);
  if (problem.hint.empty()) problem.hint = explain(error.code).remedy;
  for (const std::string command : {"cairn reload ", "cairn remove ", "cairn start "}) {
    boost::replace_all(problem.hint, command + "FLOW", command + group_.flow());
  }
  return problem;
}

Endpoint Process::endpoint() const { return login_of(deployment_, parameters_); }

void Process::keep_trying(const std::function<void()>& attempt) {
  Wakeup wakeup;
  const std::stop_callback on_stop(stop_token(), [&] { wakeup.signal(); });
  auto pause = kFirstPause;
  std::string last_said;
  while (!stop_.stop_requested()) {
    const auto began = SteadyClock::now();
    try {
      attempt();
    } catch (const std::exception&) {
      const Error error = problem_of(current_error()).error();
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
  if (request == "reset") monitor_.begin_period(kLatest);
  if (request == "report") {
    for (const auto& [source, target, counts, before] : monitor_.snapshot(true).tables) {
      log::info("{}: {} inserts, {} updates, {} deletes", source.text(), counts.inserts, counts.updates,
                counts.deletes);
    }
  }
  if (request == "reset" || request == "report") return "done";
  const std::lock_guard lock(chore_mutex_);
  return answer_ ? answer_(request) : "busy";
}

void Process::tick() {
  if (!lock_.is_at_its_path()) return abend({kDeploymentLost, ""});
  monitor_.update([&](ProcessStatus& status) {
    if (recent_rows_.empty()) recent_rows_.emplace_back(status.started, 0);
    const auto [then, rows_then] = recent_rows_.front();
    status.rows_per_second = static_cast<double>(status.rows - rows_then) / seconds_between(then, now());
    recent_rows_.emplace_back(now(), status.rows);
    if (recent_rows_.size() > kRateSeconds) recent_rows_.pop_front();
  });
  const ProcessStatus status = monitor_.snapshot();
  // As long as "2027-01-02" and "2027-01-02 07".
  for (const auto& [period, letters] : {std::pair{kDaily, 10}, {kHourly, 13}}) {
    if (!format_local(status.periods_began[period]).starts_with(format_local(status.updated).substr(0, letters)))
      monitor_.begin_period(period);
  }
  count_in_report(status);
  if (status.last.transaction != saved_.last.transaction || status.load ||
      seconds_between(saved_.updated, status.updated) > kIdleSaveSeconds) {
    saved_ = status;
    save(status);
  }
  run_chore();
}

void Process::count_in_report(const ProcessStatus& status) {
  const auto& every = parameters_.report_count;
  const double seconds = seconds_between(counted_.first, status.updated);
  const std::uint64_t rows = status.rows - counted_.second;
  if (!every || seconds < every->seconds || rows < every->rows) return;
  const double rate = static_cast<double>(status.rows) / seconds_between(status.started, status.updated);
  log::info(
      "{} records processed{}", status.rows,
      every->with_rate ? fmt::format(" (rate {:.0f}, delta {:.0f})", rate, static_cast<double>(rows) / seconds) : "");
  counted_ = {status.updated, status.rows};
}

void Process::run_chore() {
  keep_house([&] {
    if (chore_) chore_(monitor_.snapshot());
  });
}

// Housekeeping that fails must neither stop replication nor flood the report.
void Process::keep_house(const std::function<void()>& task) {
  const std::lock_guard lock(chore_mutex_);
  try {
    task();
  } catch (const std::exception&) {
    if (SteadyClock::now() < quiet_until_) return;
    log::warning("{}", current_error().what());
    quiet_until_ = SteadyClock::now() + 1min;
  }
}

}  // namespace cairn
