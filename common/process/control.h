// A process's housekeeping thread: it answers on the control socket, takes signals, and ticks once a second.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/file.h"

namespace cairn {

class ControlServer {
 public:
  struct Handlers {
    std::function<std::string(const std::string& request)> answer;
    std::function<void()> stop;  // SIGINT or SIGTERM
    std::function<void()> tick;
  };

  ControlServer(const Path& socket, Handlers handlers);
  ~ControlServer();

 private:
  struct Loop;
  std::unique_ptr<Loop> loop_;
};

// Nothing if no process answers within a second.
std::optional<std::string> ask_process(const Path& socket, const std::string& request);

}  // namespace cairn
