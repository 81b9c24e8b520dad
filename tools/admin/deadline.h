// Asks for a stop after some time, or at SIGINT, SIGTERM or SIGHUP, which do not end the program while it lives.
#pragma once

#include <array>
#include <csignal>
#include <thread>

namespace cairn::admin {

class Deadline {
 public:
  explicit Deadline(double seconds);
  Deadline(const Deadline&) = delete;
  ~Deadline();

  std::stop_token token() const { return passed_.get_token(); }
  static bool signalled();

 private:
  std::stop_source passed_;
  std::array<sighandler_t, 3> earlier_{};
  std::jthread watcher_;
};

}  // namespace cairn::admin
