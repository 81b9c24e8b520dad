// Who a request is from, and how often an address may ask.
#pragma once

#include <mutex>

#include "common/clock.h"
#include "common/net/link.h"
#include "tools/admin/users.h"

namespace cairn::service {

// A bucket for each key, which fills again steadily.
class Throttle {
 public:
  Throttle(double burst, double per_second) : burst_(burst), per_second_(per_second) {}

  bool allows(const std::string& key) { return change(key, 0); }
  bool spend(const std::string& key) { return change(key, 1); }

 private:
  bool change(const std::string& key, double cost);

  double burst_;
  double per_second_;
  std::mutex mutex_;
  std::map<std::string, SteadyClock::time_point> full_at_;
};

class Gate {
 public:
  explicit Gate(const Deployment& deployment) : deployment_(deployment) {}

  // These throw.
  void count_request(const std::string& address);
  admin::User identify(const net::Request& request, const std::string& address);

 private:
  admin::User check_password(const std::string& name, const std::string& password, const std::string& address);

  const Deployment& deployment_;
  Throttle requests_{1000, 200};
  Throttle failures_of_address_{60, 1};
  Throttle failures_of_user_{10, 1.0 / 6};
  std::mutex hashing_;
  std::mutex proven_mutex_;
  std::map<std::string, std::string> proven_;  // by user, a quick digest of the password that has passed
};

}  // namespace cairn::service
