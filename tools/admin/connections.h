// Stored logins, and what uses them. Callers of those that change one hold the deployment's lock.
#pragma once

#include "common/deployment/credentials.h"

namespace cairn::admin {

// "@ALIAS" stands for a stored login.
Endpoint resolve_endpoint(const Deployment& deployment, const std::string& written);

struct Connection {
  Alias alias;
  std::string address;
  std::string secret;  // "stored", "file", "environment", "command" or "none"
  std::optional<std::string> same_as;
  std::vector<std::string> used_by;  // groups, also through the aliases that stand for this one
};

std::vector<Connection> list_connections(const Deployment& deployment);

// Tries the password, and then gives it to every alias of that user on that server. Returns their names.
std::vector<std::string> rotate_password(const Deployment& deployment, const Alias& alias, const std::string& password,
                                         const PasswordSource& source);

}  // namespace cairn::admin
