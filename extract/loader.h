// Extract's thread for loads. It serves one after another, and tries each until it is sent. Capture goes on
// meanwhile, even if a load keeps failing.
#pragma once

#include <thread>

#include "common/process/process.h"
#include "extract/gate.h"
#include "extract/lanes.h"

namespace cairn::extract {

class Loader {
 public:
  // `requested` is signalled when there is a new load.
  Loader(Process& process, trail::Trail trail, Gate& gate, Wakeup& requested);

 private:
  void run(const std::stop_token& stop);
  void serve(const trail::Load& load, const trail::LoadRequest& request, const std::stop_token& stop);
  void attempt(const trail::Load& load, const trail::LoadRequest& request, Lanes& lanes, const std::stop_token& stop);
  bool await_replicat(const std::string& replicat, const std::function<bool(std::uint64_t)>& has_come_far_enough,
                      const std::stop_token& stop) const;
  void report(const std::optional<Error>& error);

  Process& process_;
  trail::Trail trail_;
  Gate& gate_;
  Wakeup& wakeup_;
  std::chrono::milliseconds patience_;
  std::jthread thread_;
};

}  // namespace cairn::extract
