#include "common/deployment/credentials.h"

#include "common/deployment/record.h"
#include "common/language/statement.h"

namespace cairn {

struct CredentialFile {
  std::vector<Credential> credentials;
};

BOOST_DESCRIBE_STRUCT(Endpoint, (), (engine, address, password, key_password, reads_standby))
BOOST_DESCRIBE_STRUCT(Credential, (), (alias, endpoint))
BOOST_DESCRIBE_STRUCT(CredentialFile, (), (credentials))

CredentialStore::CredentialStore(const Deployment& deployment) : path_(deployment.credential_file()) {
  if (auto file = read_record<CredentialFile>(path_)) credentials_ = std::move(file->credentials);
}

bool CredentialStore::has(const Alias& alias) const {
  return std::ranges::find(credentials_, alias, &Credential::alias) != credentials_.end();
}

Endpoint CredentialStore::find(const Alias& alias) const {
  std::vector<std::string_view> others;
  for (const Credential& credential : credentials_) {
    if (credential.alias == alias) return credential.endpoint;
    if (credential.alias.domain == alias.domain) others.emplace_back(credential.alias.name);
  }
  throw Error(kNotFound, fmt::format("there is no alias \"{}\" in domain {}", alias.name, alias.domain),
              others.empty() ? "" : fmt::format("The nearest alias is \"{}\".", nearest(alias.name, others)),
              fmt::format("Add it with: ALTER CREDENTIALSTORE ADD USER user@host:port/database PASSWORD ... ALIAS {}",
                          alias.name));
}

void CredentialStore::put(const Credential& credential) {
  std::erase_if(credentials_, [&](const Credential& stored) { return stored.alias == credential.alias; });
  credentials_.push_back(credential);
  save();
}

void CredentialStore::remove(const Alias& alias) {
  if (std::erase_if(credentials_, [&](const Credential& stored) { return stored.alias == alias; }) > 0) save();
}

void CredentialStore::save() const { write_record(path_, CredentialFile{credentials_}); }

}  // namespace cairn
