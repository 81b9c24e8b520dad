#include "tools/admin/deadline.h"

#include <atomic>

#include "common/threads.h"

namespace cairn::admin {
namespace {

constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP};
constexpr auto kPoll = std::chrono::milliseconds(5);

std::atomic<bool> was_signalled = false;

}  // namespace

Deadline::Deadline(double seconds) {
  was_signalled = false;
  for (std::size_t i = 0; i < kSignals.size(); ++i)
    earlier_[i] = std::signal(kSignals[i], [](int) { was_signalled = true; });
  const auto end = SteadyClock::now() + std::chrono::duration<double>(seconds);
  watcher_ = std::jthread([this, end](const std::stop_token& stop) {
    while (!was_signalled && SteadyClock::now() < end) {
      if (!sleep_unless_stopped(kPoll, stop)) return;
    }
    passed_.request_stop();
  });
}

Deadline::~Deadline() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) std::signal(kSignals[i], earlier_[i]);
}

bool Deadline::signalled() { return was_signalled; }

}  // namespace cairn::admin
