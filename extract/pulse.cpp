#include "extract/pulse.h"

#include "common/deployment/heartbeats.h"
#include "common/log.h"
#include "common/text.h"
#include "extract/source.h"

namespace cairn::extract {

using namespace std::chrono_literals;

bool Pulse::Calls::take(const std::string& request) {
  const auto tracer = request.starts_with("beat ") ? parse_number<std::uint64_t>(request.substr(5)) : std::nullopt;
  if (!tracer) return false;
  const std::lock_guard lock(mutex);
  tracers.push_back(*tracer);
  wakeup.signal();
  return true;
}

Pulse::Pulse(Process& process, Calls& calls) : process_(process), calls_(calls) {
  if (read_settings()) calls.take("beat 0");
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

bool Pulse::read_settings() {
  const auto given = find_heartbeat_settings(process_.deployment());
  settings_ = given.value_or(process_.group().beats ? HeartbeatSettings{} : HeartbeatSettings{.seconds = 0});
  return given || process_.group().beats;
}

void Pulse::run(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [&] { calls_.wakeup.signal(); });
  std::unique_ptr<SourceSetup> source;
  std::string slot;
  std::vector<std::uint64_t> due;
  std::string last_said;
  for (auto last = SteadyClock::now(); !stop.stop_requested();) {
    {
      const std::lock_guard lock(calls_.mutex);
      due.insert(due.end(), calls_.tracers.begin(), calls_.tracers.end());
      calls_.tracers.clear();
    }
    const std::chrono::seconds interval(settings().seconds);
    const auto left = interval > 0s ? last + interval - SteadyClock::now() : 1h;
    if (due.empty() && left <= 0s) due.push_back(0);
    if (due.empty() || !process_.monitor().snapshot().connected) {
      calls_.wakeup.wait_readable(-1, due.empty() ? std::chrono::ceil<std::chrono::milliseconds>(left) : 50ms);
      continue;
    }
    try {
      read_settings();
      if (slot.empty()) slot = load_registration(process_.deployment(), process_.group().name).slot;
      if (!source) source = source_engine(process_.endpoint()).open_setup(process_.endpoint());
      const std::stop_callback interrupt(stop, [&] { source->interrupt(); });
      last = SteadyClock::now();
      source->beat(slot, due.front());
      due.erase(due.begin());
      last_said.clear();
    } catch (const std::exception&) {
      const Error error = current_error();
      source.reset();
      // Capture itself reports a source that is down.
      if (!error.transient() && std::exchange(last_said, error.what()) != error.what())
        log::warning("cannot send heartbeats: {}", last_said);
      calls_.wakeup.wait_readable(-1, error.transient() ? 1s : 10s);
    }
  }
}

}  // namespace cairn::extract
