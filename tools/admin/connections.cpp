#include "tools/admin/connections.h"

#include "common/language/login.h"
#include "common/net/refusal.h"
#include "common/text.h"
#include "tools/admin/sources.h"

namespace cairn::admin {
namespace {

// Empty parts of an address come from the environment, and a service file may fill them differently.
std::string account_of(const Endpoint& endpoint) {
  if (endpoint.address.empty()) return "";
  if (endpoint.is_peer()) {
    const net::Address address = net::parse_address(endpoint.address);
    return address.user + '@' + address.place();
  }
  std::string account;
  for (const char* part : {"user", "host", "hostaddr", "port", "service"})
    account += postgres::address_part(endpoint, part) + '\n';
  return account;
}

void try_login(const Endpoint& endpoint) {
  if (!endpoint.is_peer()) return void(open_source(endpoint));
  net::Address address = net::parse_address(endpoint.address);
  address.password = endpoint.current_password();
  const net::Reply reply = net::fetch(address, {"GET", "/services/v2/session"});
  if (reply.status != 200) throw net::refusal_in(reply, address);
}

std::string secret_of(const Endpoint& endpoint) {
  constexpr const char* kKinds[] = {"stored", "file", "environment", "command"};
  const auto kind = static_cast<std::size_t>(endpoint.password_source.kind);
  return kind == 0 && endpoint.password.empty() ? "none" : kKinds[kind];
}

std::vector<std::pair<Alias, std::string>> users_of_aliases(const Deployment& deployment,
                                                            const CredentialStore& store) {
  std::vector<std::pair<Alias, std::string>> uses;
  for (const std::string& name : deployment.defined_names("registration")) {
    if (const auto registration = find_registration(deployment, name)) uses.emplace_back(registration->login, name);
  }
  for (const std::string& name : deployment.defined_names("group")) {
    try {
      const auto alias = alias_of(store, read_parameters(deployment, load_group(deployment, name)));
      if (alias) uses.emplace_back(*alias, name);
    } catch (const Error&) {
      continue;  // without a sound file it cannot connect
    }
  }
  return uses;
}

}  // namespace

Endpoint resolve_endpoint(const Deployment& deployment, const std::string& written) {
  if (!written.starts_with('@')) return parse_endpoint(written);
  const Alias alias{lower(written.substr(1))};
  Endpoint endpoint = CredentialStore(deployment).find(alias);
  if (endpoint.connection.empty()) endpoint.connection = alias.name;
  return endpoint;
}

std::vector<Connection> list_connections(const Deployment& deployment) {
  const CredentialStore store(deployment);
  const auto uses = users_of_aliases(deployment, store);
  const auto original = [&](const Alias& alias) -> const Credential* {
    auto found = std::ranges::find(store.all(), alias, &Credential::alias);
    if (found != store.all().end() && !found->endpoint.connection.empty())
      found = std::ranges::find(store.all(), Alias{found->endpoint.connection}, &Credential::alias);
    return found == store.all().end() ? nullptr : &*found;
  };
  std::vector<Connection> connections;
  for (const Credential& credential : store.all()) {
    if (credential.endpoint.is_peer() && credential.endpoint.address.empty()) continue;  // a flow's "peer"
    const Credential* real = original(credential.alias);
    if (real == nullptr) real = &credential;
    Connection& listed =
        connections.emplace_back(Connection{credential.alias, real->endpoint.address, secret_of(real->endpoint)});
    if (real != &credential) listed.same_as = real->alias.name;
    for (const auto& [alias, group] : uses) {
      if ((alias == credential.alias || original(alias) == &credential) && !contains(listed.used_by, group))
        listed.used_by.push_back(group);
    }
  }
  return connections;
}

std::vector<std::string> rotate_password(const Deployment& deployment, const Alias& alias, const std::string& password,
                                         const PasswordSource& source) {
  CredentialStore store(deployment);
  const auto renewed = [&](const Alias& which) {
    Endpoint endpoint = store.find(which);
    endpoint.password = password;
    endpoint.password_source = source;
    endpoint.reread = nullptr;
    return endpoint;
  };
  const Endpoint tried = renewed(alias);
  try {
    try_login(tried);
  } catch (const Error& error) {
    throw Error(error.code,
                fmt::format("nothing is changed, since the new password was not accepted: {}", error.what()),
                error.detail, "Set it on the server first. To store it untried, use REPLACE USER.");
  }
  std::vector<std::string> changed;
  for (const Credential& credential : std::vector(store.all())) {
    if (!credential.endpoint.connection.empty() || account_of(credential.endpoint) != account_of(tried)) continue;
    store.put({credential.alias, renewed(credential.alias)});
    changed.push_back(credential.alias.name);
  }
  return changed;
}

}  // namespace cairn::admin
