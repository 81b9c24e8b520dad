#include "common/deployment/wallet.h"

#include "common/crypto.h"
#include "common/deployment/record.h"

namespace cairn {

struct WalletFile {
  std::vector<MasterKey> keys;
};

BOOST_DESCRIBE_STRUCT(MasterKey, (), (version, created, key))
BOOST_DESCRIBE_STRUCT(WalletFile, (), (keys))

Wallet::Wallet(const Path& place) {
  if (const char* named = std::getenv("CAIRN_WALLET"); named != nullptr && *named != '\0') {
    path_ = absolute(Path(named));
    return;
  }
  const Path start = absolute(place).lexically_normal();
  Path home = start;
  while (!is_directory(home / "dircrd") && home.has_relative_path()) home = home.parent_path();
  path_ = (home.has_relative_path() ? home : start) / "dircrd" / "wallet.json";
}

std::vector<MasterKey> Wallet::keys() const { return read_record<WalletFile>(path_).value_or(WalletFile{}).keys; }

// Any process may be the first to need a key.
File Wallet::lock() const {
  File folder(path_.parent_path(), File::Mode::read);
  folder.await_lock();
  return folder;
}

MasterKey Wallet::add_key(bool only_first) const {
  const File locked = lock();
  WalletFile file{keys()};
  if (only_first && !file.keys.empty()) return file.keys.back();
  file.keys.push_back({file.keys.empty() ? 1 : file.keys.back().version + 1, now(), to_hex(random_bytes(kKeyBytes))});
  write_record(path_, file);
  return file.keys.back();
}

void Wallet::erase(std::uint32_t version) const {
  const File locked = lock();
  WalletFile file{keys()};
  std::erase_if(file.keys, [&](const MasterKey& key) { return key.version == version; });
  write_record(path_, file);
}

std::string Wallet::seal(std::string_view secret, std::string_view context) const {
  const MasterKey master = add_key(true);
  std::string sealed;
  put_fixed(sealed, master.version);
  return sealed + cairn::seal(from_hex(master.key), secret, context);
}

std::uint32_t Wallet::version_of(std::string_view sealed) { return ByteReader(sealed).fixed<std::uint32_t>(); }

std::string Wallet::unseal(std::string_view sealed, std::string_view context, std::string_view what) const {
  const std::uint32_t version = version_of(sealed);
  const auto all = keys();
  const auto master = std::ranges::find(all, version, &MasterKey::version);
  auto secret =
      master == all.end() ? std::nullopt : cairn::unseal(from_hex(master->key), sealed.substr(sizeof version), context);
  if (secret) return std::move(*secret);
  throw Error(kNoKey, fmt::format("cannot decrypt {}", what),
              master == all.end() ? fmt::format("It needs master key {}, which is not in {}.", version, path_.string())
                                  : fmt::format("It has been changed, or {} is another deployment's.", path_.string()),
              "Restore the wallet that it was written with, or name that file in CAIRN_WALLET.");
}

}  // namespace cairn
