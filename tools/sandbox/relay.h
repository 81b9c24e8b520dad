// A loopback relay that stands for the network: it puts a server at a distance, and can fail.
#pragma once

#include <chrono>
#include <memory>
#include <string>

namespace cairn::sandbox {

int free_port();

class Relay {
 public:
  // Each direction gets half of the round trip. Bandwidth is not limited. With port 0 it refuses connections.
  explicit Relay(int server_port, std::chrono::microseconds round_trip = {},
                 const std::string& server_host = "127.0.0.1");
  ~Relay();

  int port() const { return port_; }
  // For new connections.
  void point_at(int server_port);
  // Closes the open connections.
  void cut();
  // The open connections carry nothing from now on, not even their end. With `new_ones`, nor do those until mend().
  void silence(bool new_ones);
  // The server's ends of silent connections are closed, as its keepalives would have them. The clients' never are.
  void mend();

 private:
  struct Loop;
  std::unique_ptr<Loop> loop_;
  int port_ = 0;
};

}  // namespace cairn::sandbox
