// The ends of the paths that other deployments start.
#pragma once

#include <condition_variable>

#include "common/net/link.h"
#include "tools/admin/users.h"

namespace cairn::service {

class Peers {
 public:
  explicit Peers(const Deployment& deployment) : deployment_(deployment) {}

  // Throws a refusal. Otherwise it upgrades the link, and returns when the path's connection ends.
  void serve(const net::Target& target, const admin::User& user, net::Link& link);

 private:
  void take_over(const std::string& name, net::Link& link);
  void leave(const std::string& name);

  const Deployment& deployment_;
  std::mutex mutex_;
  std::condition_variable left_;
  std::map<std::string, net::Link*> links_;
};

}  // namespace cairn::service
