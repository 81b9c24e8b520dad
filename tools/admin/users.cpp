#include "tools/admin/users.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "common/crypto.h"
#include "common/deployment/record.h"

namespace cairn::admin {

struct UserFile {
  std::vector<User> users;
};

BOOST_DESCRIBE_ENUM(Role, path, reader, admin)
BOOST_DESCRIBE_STRUCT(User, (), (name, role, reads, writes, salt, hash, token_key))
BOOST_DESCRIBE_STRUCT(UserFile, (), (users))

namespace {

// scrypt, with 32 MB. Other costs would need another version of the file.
std::string hashed(std::string_view password, std::string_view salt) {
  std::string hash(kKeyBytes, '\0');
  if (EVP_PBE_scrypt(password.data(), password.size(), reinterpret_cast<const unsigned char*>(salt.data()), salt.size(),
                     1 << 15, 8, 1, 64 << 20, reinterpret_cast<unsigned char*>(hash.data()), hash.size()) != 1) {
    throw Error(kOutOfMemory, "cannot hash a password");
  }
  return to_hex(hash);
}

}  // namespace

std::string_view role_name(Role role) {
  return role == Role::path ? "path" : role == Role::reader ? "read-only" : "operator";
}

std::vector<User> load_users(const Deployment& deployment) {
  return read_record<UserFile>(deployment.user_file()).value_or(UserFile{}).users;
}

std::optional<User> find_user(const Deployment& deployment, const std::string& name) {
  const auto users = load_users(deployment);
  const auto found = std::ranges::find(users, name, &User::name);
  return found == users.end() ? std::nullopt : std::optional(*found);
}

User save_user(const Deployment& deployment, User user, const std::optional<std::string>& password) {
  if (password && password->size() < kShortestPassword) {
    throw Error(kUsage, "the password is too short", "",
                fmt::format("Use {} characters or more, or let Cairn make one.", kShortestPassword));
  }
  user.salt = to_hex(random_bytes(kKeyBytes));
  user.hash = password ? hashed(*password, user.salt) : "";
  user.token_key = to_hex(random_bytes(kKeyBytes));
  UserFile file{load_users(deployment)};
  std::erase_if(file.users, [&](const User& other) { return other.name == user.name; });
  file.users.push_back(user);
  write_record(deployment.user_file(), file);
  return user;
}

void remove_user(const Deployment& deployment, const std::string& name) {
  UserFile file{load_users(deployment)};
  if (std::erase_if(file.users, [&](const User& user) { return user.name == name; }) == 0)
    throw Error(kNotFound, fmt::format("there is no user {}", name), "", "\"cairn user list\" shows them.");
  write_record(deployment.user_file(), file);
}

bool has_password(const User& user, std::string_view password) {
  const std::string hash = hashed(password, user.salt);
  return hash.size() == user.hash.size() && CRYPTO_memcmp(hash.data(), user.hash.data(), hash.size()) == 0;
}

}  // namespace cairn::admin
