// Connections: logins stored under an alias, so that parameter files and commands hold no passwords.
#pragma once

#include <boost/describe/class.hpp>
#include <string>
#include <vector>

#include "common/deployment/deployment.h"
#include "common/endpoint.h"

namespace cairn {

// Both parts are kept in lower case.
struct Alias {
  std::string name;
  std::string domain = "oraclegoldengate";

  bool operator==(const Alias&) const = default;
};

BOOST_DESCRIBE_STRUCT(Alias, (), (name, domain))

// Its endpoint's passwords are sealed. One that stands for another has only that one's name.
struct Credential {
  Alias alias;
  Endpoint endpoint;
};

class CredentialStore {
 public:
  explicit CredentialStore(const Deployment& deployment);

  const std::vector<Credential>& all() const { return credentials_; }
  bool has(const Alias& alias) const;
  Endpoint find(const Alias& alias) const;
  // Adds or replaces.
  void put(const Credential& credential);
  void remove(const Alias& alias);
  // With the wallet's newest key.
  void seal_again();

 private:
  const Credential& stored(const Alias& alias) const;
  Endpoint unsealed(const Credential& credential) const;
  void save() const;

  Deployment deployment_;
  std::vector<Credential> credentials_;
};

}  // namespace cairn
