// Where a deployment's service is, and how its certificate is known.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cairn::net {

inline constexpr int kDefaultPort = 7809;

struct Address {
  bool tls = true;
  std::string host;
  int port = kDefaultPort;
  std::string user;
  std::string password;
  std::string path;  // with its query, for a webhook
  // With neither, the certificate must be for the host, and from an authority that this machine trusts.
  std::string fingerprint;  // its SHA-256 in hex
  std::string authority;    // a file of certificates
  std::string trail;

  // "host:7809"
  std::string place() const;
  // Without the password and the path.
  std::string url() const;
};

// Whether it starts with http, https, ws, wss, ogg or trail.
bool is_service_url(std::string_view text);
// Its errors never quote the text.
Address parse_address(std::string_view url, bool is_webhook = false);

// What a request asks for, decoded.
struct Target {
  std::vector<std::string> segments;
  std::map<std::string, std::string> query;
};

Target parse_target(std::string_view target);
std::string percent_encoded(std::string_view text);
std::string basic_authorization(const std::string& user, const std::string& password);
// The user and the password.
std::optional<std::pair<std::string, std::string>> parse_basic_authorization(std::string_view header);

}  // namespace cairn::net
