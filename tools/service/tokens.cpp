#include "tools/service/tokens.h"

#include <jwt.h>

#include <ctime>
#include <memory>

#include "common/error.h"

namespace cairn::service {
namespace {

using Jwt = std::unique_ptr<jwt_t, decltype(&jwt_free)>;

const unsigned char* bytes_of(const std::string& key) { return reinterpret_cast<const unsigned char*>(key.data()); }

// Without a key the signature is not checked.
Jwt decoded(const std::string& token, const std::string* key) {
  jwt_t* jwt = nullptr;
  jwt_decode(&jwt, token.c_str(), key != nullptr ? bytes_of(*key) : nullptr,
             key != nullptr ? static_cast<int>(key->size()) : 0);
  return {jwt, jwt_free};
}

}  // namespace

IssuedToken issue_token(const admin::User& user, std::chrono::minutes life) {
  const std::time_t expires = std::time(nullptr) + std::chrono::seconds(life).count();
  jwt_t* made = nullptr;
  jwt_new(&made);
  const Jwt jwt(made, jwt_free);
  const bool is_filled =
      jwt && jwt_add_grant(made, "sub", user.name.c_str()) == 0 && jwt_add_grant_int(made, "exp", expires) == 0 &&
      jwt_set_alg(made, JWT_ALG_HS256, bytes_of(user.token_key), static_cast<int>(user.token_key.size())) == 0;
  const std::unique_ptr<char, decltype(&std::free)> text(is_filled ? jwt_encode_str(made) : nullptr, std::free);
  if (!text) throw Error(kInternal, "cannot sign a token");
  return {text.get(), Timestamp{expires * 1'000'000}};
}

std::optional<admin::User> bearer_of(const Deployment& deployment, const std::string& token) {
  const Jwt claimed = decoded(token, nullptr);
  const char* name = claimed ? jwt_get_grant(claimed.get(), "sub") : nullptr;
  auto user = name != nullptr ? admin::find_user(deployment, name) : std::nullopt;
  if (!user || user->token_key.empty()) return std::nullopt;
  const Jwt checked = decoded(token, &user->token_key);
  if (!checked || jwt_get_alg(checked.get()) != JWT_ALG_HS256) return std::nullopt;
  return jwt_get_grant_int(checked.get(), "exp") > std::time(nullptr) ? user : std::nullopt;
}

}  // namespace cairn::service
