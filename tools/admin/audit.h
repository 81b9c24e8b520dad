// Changes, as the audit log tells of them.
#pragma once

#include <functional>

#include "common/deployment/deployment.h"

namespace cairn::admin {

// By default, whoever runs this process.
struct Caller {
  std::string user;
  std::string address = "local";
};

// `words` are the command, of which the first `known` are its name. The log has the others only if the change
// succeeds, and only as far as they cannot hold a password.
void audited(const Deployment& deployment, const Caller& caller, const std::vector<std::string>& words,
             std::size_t known, const std::function<void()>& change);

}  // namespace cairn::admin
