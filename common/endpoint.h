// Where a database or another deployment is, and how to log in to it.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace cairn {

// The engine of another deployment's service.
inline constexpr std::string_view kPeerEngine = "cairn";

struct PasswordSource {
  enum class Kind { stored, file, environment, command };
  Kind kind = Kind::stored;
  std::string text;  // the path, variable or command

  std::string read() const;
};

struct Endpoint {
  std::string engine;    // "postgresql"
  std::string address;   // never holds a secret, so it may be shown
  std::string password;  // empty when the engine's own means supply it
  std::string key_password;
  bool reads_standby = false;  // for the log; all else is done on the primary
  PasswordSource password_source;
  std::string connection;  // the alias of a stored one that it stands for
  // Set for a stored login, whose password may be rotated while a process runs.
  std::function<Endpoint()> reread;

  bool is_peer() const { return engine == kPeerEngine; }
  // Ask anew for each connection.
  std::string current_password() const;
};

// Takes a URL or a connection string, and moves any password out of it.
Endpoint parse_endpoint(const std::string& text);

namespace postgres {
Endpoint parse_endpoint(const std::string& text);
// Empty if the address does not set it.
std::string address_part(const Endpoint& endpoint, std::string_view keyword);
}  // namespace postgres

}  // namespace cairn
