#include "tools/service/gate.h"

#include <openssl/sha.h>

#include "common/events.h"
#include "common/text.h"
#include "tools/service/tokens.h"

namespace cairn::service {
namespace {

constexpr std::size_t kKeysBeforeSweep = 4096;

std::string digest(const std::string& text) {
  std::string sum(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         reinterpret_cast<unsigned char*>(sum.data()));
  return sum;
}

// A browser adds a password that it has been given to any page's request.
bool is_from_other_site(const net::Request& request) {
  if (const std::string site = request.header("sec-fetch-site"); !site.empty())
    return site != "same-origin" && site != "none";
  const std::string origin = request.header("origin");
  return !origin.empty() && !origin.ends_with("://" + request.header("host"));
}

}  // namespace

bool Throttle::change(const std::string& key, double cost) {
  const auto span = [&](double count) {
    return std::chrono::duration_cast<SteadyClock::duration>(std::chrono::duration<double>(count / per_second_));
  };
  const auto present = SteadyClock::now();
  const std::lock_guard lock(mutex_);
  if (full_at_.size() > kKeysBeforeSweep)
    std::erase_if(full_at_, [&](const auto& entry) { return entry.second <= present; });
  SteadyClock::time_point& full = full_at_[key];
  full = std::max(full, present);
  if (full - present > span(burst_ - 1)) return false;
  full += span(cost);
  return true;
}

void Gate::count_request(const std::string& address) {
  if (!requests_.spend(address)) throw Error(kTooManyRequests, "this address has sent more than 200 requests a second");
}

admin::User Gate::identify(const net::Request& request, const std::string& address) {
  const std::string header = request.header("authorization");
  if (lower(header).starts_with("bearer ")) {
    if (auto user = bearer_of(deployment_, header.substr(7))) return *user;
    throw Error(kUnauthorized, "the token has expired, or is not this service's", "", "Log in again.");
  }
  const auto login = net::parse_basic_authorization(header);
  if (!login) {
    throw Error(kUnauthorized, "this needs a login", "",
                "On the service's machine, \"cairn user add NAME\" makes one, and \"cairn token\" prints a token.");
  }
  if (is_from_other_site(request)) throw Error(kForbidden, "a password is not accepted from another site's page");
  return check_password(lower(login->first).substr(0, 64), login->second, address);
}

admin::User Gate::check_password(const std::string& name, const std::string& password, const std::string& address) {
  const std::string attempt = address + ' ' + name;
  const auto require_patience = [&] {
    if (!failures_of_address_.allows(address) || !failures_of_user_.allows(attempt))
      throw Error(kTooManyRequests, "there have been too many wrong passwords", "", "Wait a minute.");
  };
  require_patience();
  admin::User user = admin::find_user(deployment_, name).value_or(admin::User{});
  const std::string quick = digest(user.hash + password);
  if (const std::lock_guard lock(proven_mutex_); proven_.contains(name) && proven_.at(name) == quick) return user;

  // One at a time, which bounds both the memory and the guesses.
  const std::lock_guard turn(hashing_);
  require_patience();
  if (admin::has_password(user, password)) {
    const std::lock_guard lock(proven_mutex_);
    proven_[name] = quick;
    return user;
  }
  failures_of_address_.spend(address);
  failures_of_user_.spend(attempt);
  // An unknown name may be a password.
  record_audit(deployment_, {"login", "refused", user.name.empty() ? "(unknown)" : user.name, address});
  throw Error(kUnauthorized, "the user or the password is wrong");
}

}  // namespace cairn::service
