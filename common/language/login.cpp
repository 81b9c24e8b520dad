#include "common/language/login.h"

#include <fmt/core.h>

#include "common/net/address.h"

namespace cairn {
namespace {

// GoldenGate's logins for paths are a user and a password, in this domain.
constexpr std::string_view kNetworkDomain = "network";

}  // namespace

// A pump's USERIDALIAS is often a database's, whose password must not go to the other deployment.
std::optional<Alias> alias_of(const CredentialStore& store, const Parameters& parameters) {
  const std::optional<Alias>& named = parameters.login;
  if (parameters.kind != GroupKind::path || parameters.remote_host.empty()) return named;
  const std::string place = net::parse_address(parameters.remote_host).place();
  const auto fits = [&](const Endpoint& stored) {
    return stored.is_peer() && !stored.address.empty() && net::parse_address(stored.address).place() == place;
  };
  if (named && store.has(*named)) {
    const Endpoint stored = store.find(*named);
    if (fits(stored) || (!stored.is_peer() && named->domain == kNetworkDomain)) return named;
  }
  for (const Credential& credential : store.all()) {
    if (fits(credential.endpoint)) return credential.alias;
  }
  return std::nullopt;
}

Endpoint login_of(const Deployment& deployment, const Parameters& parameters) {
  const CredentialStore store(deployment);
  const auto alias = alias_of(store, parameters);
  if (!alias) {
    const std::string place = net::parse_address(parameters.remote_host).place();
    throw Error(kNotFound, fmt::format("no login is stored for {}", place),
                "\"cairn user add NAME --writes TRAIL\" in that deployment prints its URL.",
                fmt::format("Run: ALTER CREDENTIALSTORE ADD USER 'https://user@{}' PASSWORD ... ALIAS name", place));
  }
  Endpoint endpoint = store.find(*alias);
  const bool is_path = parameters.kind == GroupKind::path;
  if (endpoint.is_peer() == is_path) return endpoint;
  if (!is_path || parameters.remote_host.empty()) {
    throw Error(kWrongState, fmt::format("alias {} is not for {}", alias->name, is_path ? "a service" : "a database"),
                "", "Name another with USERIDALIAS.");
  }
  net::Address address = net::parse_address(parameters.remote_host);
  address.user = postgres::address_part(endpoint, "user");
  return {std::string(kPeerEngine), address.url(), endpoint.current_password()};
}

}  // namespace cairn
