// JWTs, signed with a key of each user's own, so that removing or replacing the user ends them.
#pragma once

#include "common/clock.h"
#include "tools/admin/users.h"

namespace cairn::service {

inline constexpr int kUsualTokenMinutes = 12 * 60;
inline constexpr int kMostTokenMinutes = 366 * 24 * 60;

struct IssuedToken {
  std::string text;
  Timestamp expires{};
};

IssuedToken issue_token(const admin::User& user, std::chrono::minutes life);
// Nothing if it is forged or has expired.
std::optional<admin::User> bearer_of(const Deployment& deployment, const std::string& token);

}  // namespace cairn::service
