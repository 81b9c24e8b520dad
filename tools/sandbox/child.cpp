#include "tools/sandbox/child.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "common/clock.h"
#include "common/process/spawn.h"

namespace cairn::sandbox {
namespace {

std::atomic<bool> interrupted = false;

}  // namespace

void unwind_on_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction action{};
    action.sa_handler = [](int) { interrupted = true; };
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

void check_interrupted() {
  if (interrupted && std::uncaught_exceptions() == 0) throw Error(kWrongState, "interrupted");
}

void eventually(const std::string& what, const std::function<bool()>& condition, std::chrono::milliseconds patience,
                std::chrono::microseconds interval) {
  for (const auto deadline = SteadyClock::now() + patience; !condition(); std::this_thread::sleep_for(interval)) {
    check_interrupted();
    if (SteadyClock::now() > deadline) throw Error(kTimedOut, "gave up waiting until " + what);
  }
}

Child::Child(const std::vector<std::string>& arguments, const std::string& input) {
  const Path& folder = folder_.path();
  File(folder / "in", File::Mode::replace).write_at(0, input);
  pid_ = spawn(arguments,
               {.input = folder / "in", .output = folder / "out", .errors = folder / "err", .own_session = true});
}

Child::~Child() {
  signal(SIGKILL);
  reap();
}

void Child::reap() {
  if (pid_ != 0) ::waitpid(std::exchange(pid_, 0), nullptr, 0);
}

std::string Child::errors_so_far() const { return read_file(folder_.path() / "err"); }

void Child::signal(int number) const {
  if (pid_ != 0) ::kill(pid_, number);
}

std::string Child::output_so_far() const { return read_file(folder_.path() / "out"); }

bool Child::has_ended() const {
  siginfo_t info{};
  return ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

Outcome Child::finish() {
  eventually("a program ends", [&] { return has_ended(); }, std::chrono::hours(1), std::chrono::milliseconds(1));
  return {wait_for_exit(std::exchange(pid_, 0)), output_so_far(), errors_so_far()};
}

std::string run_checked(const std::vector<std::string>& arguments, const std::string& input) {
  const Outcome outcome = Child(arguments, input).finish();
  if (outcome.status == 0) return outcome.out;
  throw Error(kInternal, fmt::format("{} exited with {}: {}{}", fmt::join(arguments, " "), outcome.status, outcome.out,
                                     outcome.err));
}

}  // namespace cairn::sandbox
