#include "common/deployment/credentials.h"

#include "common/crypto.h"
#include "common/deployment/record.h"
#include "common/deployment/wallet.h"
#include "common/language/statement.h"

namespace cairn {

struct CredentialFile {
  std::vector<Credential> credentials;
};

BOOST_DESCRIBE_ENUM(PasswordSource::Kind, stored, file, environment, command)
BOOST_DESCRIBE_STRUCT(PasswordSource, (), (kind, text))
BOOST_DESCRIBE_STRUCT(Endpoint, (),
                      (engine, address, password, key_password, reads_standby, password_source, connection))
BOOST_DESCRIBE_STRUCT(Credential, (), (alias, endpoint))
BOOST_DESCRIBE_STRUCT(CredentialFile, (), (credentials))

CredentialStore::CredentialStore(const Deployment& deployment) : deployment_(deployment) {
  if (auto file = read_record<CredentialFile>(deployment.credential_file()))
    credentials_ = std::move(file->credentials);
}

bool CredentialStore::has(const Alias& alias) const {
  return std::ranges::find(credentials_, alias, &Credential::alias) != credentials_.end();
}

const Credential& CredentialStore::stored(const Alias& alias) const {
  std::vector<std::string_view> others;
  for (const Credential& credential : credentials_) {
    if (credential.alias == alias) return credential;
    if (credential.alias.domain == alias.domain) others.emplace_back(credential.alias.name);
  }
  throw Error(kNotFound, fmt::format("there is no alias \"{}\" in domain {}", alias.name, alias.domain),
              others.empty() ? "" : fmt::format("The nearest alias is \"{}\".", nearest(alias.name, others)),
              fmt::format("Add it with: ALTER CREDENTIALSTORE ADD USER user@host:port/database PASSWORD ... ALIAS {}",
                          alias.name));
}

// A password is sealed for its address, so that editing the file cannot send it elsewhere.
Endpoint CredentialStore::unsealed(const Credential& credential) const {
  const std::string& other = credential.endpoint.connection;
  Endpoint endpoint = other.empty() ? credential.endpoint : stored({other}).endpoint;
  endpoint.connection = other;
  for (std::string* secret : {&endpoint.password, &endpoint.key_password}) {
    if (secret->empty()) continue;
    *secret = Wallet(deployment_.home())
                  .unseal(from_hex(*secret), endpoint.address, "the password of alias " + credential.alias.name);
  }
  return endpoint;
}

Endpoint CredentialStore::find(const Alias& alias) const {
  Endpoint endpoint = unsealed(stored(alias));
  endpoint.reread = [deployment = deployment_, alias] {
    const CredentialStore store(deployment);
    return store.has(alias) ? store.unsealed(store.stored(alias)) : Endpoint{};
  };
  return endpoint;
}

void CredentialStore::put(const Credential& credential) {
  const std::string& other = credential.endpoint.connection;
  Credential added{credential.alias, other.empty() ? credential.endpoint : Endpoint{.connection = other}};
  added.endpoint.reread = nullptr;
  for (std::string* secret : {&added.endpoint.password, &added.endpoint.key_password}) {
    if (!secret->empty()) *secret = to_hex(Wallet(deployment_.home()).seal(*secret, added.endpoint.address));
  }
  const auto known = std::ranges::find(credentials_, added.alias, &Credential::alias);
  (known == credentials_.end() ? credentials_.emplace_back() : *known) = std::move(added);
  save();
}

void CredentialStore::remove(const Alias& alias) {
  for (const Credential& credential : credentials_) {
    if (Alias{credential.endpoint.connection} != alias) continue;
    throw Error(kWrongState, fmt::format("alias {} stands for {}", credential.alias.name, alias.name), "",
                "Remove the flow that has that alias first.");
  }
  if (std::erase_if(credentials_, [&](const Credential& stored) { return stored.alias == alias; }) > 0) save();
}

void CredentialStore::seal_again() {
  for (const Credential& credential : std::vector(credentials_)) put({credential.alias, unsealed(credential)});
}

void CredentialStore::save() const { write_record(deployment_.credential_file(), CredentialFile{credentials_}); }

}  // namespace cairn
