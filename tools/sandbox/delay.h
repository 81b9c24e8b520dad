// A loopback relay that puts a server at a distance.
#pragma once

#include <chrono>
#include <memory>

namespace cairn::sandbox {

int free_port();

class DelayRelay {
 public:
  // Each direction gets half of the round trip. Bandwidth is not limited.
  DelayRelay(int server_port, std::chrono::microseconds round_trip);
  ~DelayRelay();

  int port() const;

 private:
  struct Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace cairn::sandbox
