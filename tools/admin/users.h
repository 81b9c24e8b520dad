// Who may use the service. Callers of those that change anything hold the deployment's lock.
#pragma once

#include <optional>

#include "common/deployment/deployment.h"

namespace cairn::admin {

// Each may do all that those before it may, except that only path users and operators carry trails.
enum class Role { path, reader, admin };

std::string_view role_name(Role role);

struct User {
  std::string name;
  Role role = Role::reader;
  std::vector<std::string> reads;  // trails
  std::vector<std::string> writes;
  // In hex. Without a hash it has no password, and only the tokens that are made on this machine.
  std::string salt;
  std::string hash;
  std::string token_key;
};

inline constexpr std::size_t kShortestPassword = 12;

std::vector<User> load_users(const Deployment& deployment);
std::optional<User> find_user(const Deployment& deployment, const std::string& name);
// Adds or replaces it, which ends its tokens.
User save_user(const Deployment& deployment, User user, const std::optional<std::string>& password);
void remove_user(const Deployment& deployment, const std::string& name);

// It is slow on purpose, and as slow for a user without a password.
bool has_password(const User& user, std::string_view password);

}  // namespace cairn::admin
