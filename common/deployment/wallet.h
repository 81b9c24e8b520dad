// A deployment's master keys. They seal stored passwords, and the key of each encrypted segment.
#pragma once

#include <vector>

#include "common/clock.h"
#include "common/file.h"

namespace cairn {

struct MasterKey {
  std::uint32_t version = 0;
  Timestamp created{};
  std::string key;  // in hex
};

class Wallet {
 public:
  // The file that CAIRN_WALLET names, else that of the deployment which `place` lies in.
  explicit Wallet(const Path& place);

  const Path& path() const { return path_; }
  // The newest comes last.
  std::vector<MasterKey> keys() const;
  // Returns the version that seals from now on.
  std::uint32_t renew() const { return add_key(false).version; }
  void erase(std::uint32_t version) const;

  // Makes the first key if there is none.
  std::string seal(std::string_view secret, std::string_view context) const;
  // `what` names the secret in an error.
  std::string unseal(std::string_view sealed, std::string_view context, std::string_view what) const;
  static std::uint32_t version_of(std::string_view sealed);

 private:
  MasterKey add_key(bool only_first) const;
  File lock() const;

  Path path_;
};

}  // namespace cairn
