// Where a database is, and how to log in to it.
#pragma once

#include <string>

namespace cairn {

struct Endpoint {
  std::string engine;    // "postgresql"
  std::string address;   // never holds a secret, so it may be shown
  std::string password;  // empty when the engine's own means supply it
  std::string key_password;
  bool reads_standby = false;  // for the log; all else is done on the primary
};

// Takes a URL or a connection string, and moves any password out of it.
Endpoint parse_endpoint(const std::string& text);

}  // namespace cairn
