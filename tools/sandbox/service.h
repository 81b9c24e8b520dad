// "cairn serve" for a throwaway deployment. It is killed when this is destroyed.
#pragma once

#include "common/net/address.h"
#include "tools/sandbox/home.h"

namespace cairn::sandbox {

class Service {
 public:
  // On a free port.
  explicit Service(const Home& home, const std::string& host = "127.0.0.1", std::vector<std::string> options = {});

  const net::Address& address() const { return address_; }
  // Returns the address with that user's login. `port` is that of a relay on loopback.
  std::string add_user(const std::string& name, const std::vector<std::string>& options, int port = 0) const;
  std::string log() const { return child_->errors_so_far(); }
  void kill() { child_.reset(); }
  // Again, on the same port.
  void start();

 private:
  const Home& home_;
  std::vector<std::string> options_;
  net::Address address_;
  std::optional<Child> child_;
};

}  // namespace cairn::sandbox
