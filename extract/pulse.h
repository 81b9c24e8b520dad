// The thread that commits heartbeats on the source. They come back through the log like any change.
#pragma once

#include <thread>

#include "common/process/process.h"
#include "common/wakeup.h"

namespace cairn::extract {

class Pulse {
 public:
  // From the control socket: "beat TRACER". With 0 the settings have changed.
  struct Calls {
    bool take(const std::string& request);

    std::mutex mutex;
    std::vector<std::uint64_t> tracers;
    Wakeup wakeup;
  };

  Pulse(Process& process, Calls& calls);

  HeartbeatSettings settings() const { return settings_; }

 private:
  // Returns whether a beat should tell the target of them.
  bool read_settings();
  void run(const std::stop_token& stop);

  Process& process_;
  Calls& calls_;
  std::atomic<HeartbeatSettings> settings_;
  std::jthread thread_;
};

}  // namespace cairn::extract
