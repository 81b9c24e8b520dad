// Requests to a service, and to other programs on loopback that speak JSON.
#pragma once

#include <boost/json.hpp>

#include "common/net/link.h"
#include "support.h"
#include "tools/sandbox/service.h"

namespace cairn::test {

namespace json = boost::json;

struct Answer : net::Reply {
  json::value at(std::string_view pointer) const { return json::parse(body).at_pointer(pointer); }
  std::string text(std::string_view pointer) const { return std::string(at(pointer).as_string()); }
};

struct Client {
  // A path without a slash at its start is below /services/v2.
  Answer ask(const std::string& method, const std::string& path, const std::string& body = {},
             const net::Headers& headers = {}) const {
    return {net::fetch(address, {method, path.starts_with('/') ? path : "/services/v2/" + path, headers, body},
                       std::chrono::seconds(120))};
  }
  // It must succeed.
  Answer must(const std::string& method, const std::string& path, const std::string& body = {}) const {
    Answer answer = ask(method, path, body);
    if (answer.status >= 300) FAIL(method << ' ' << path << ": " << answer.body);
    return answer;
  }

  net::Address address;
};

// Without it this ends the program: as skipped, or in CI as failed.
inline void require_program(const std::string& name) {
  if (sandbox::Child({"sh", "-c", "command -v " + name}).finish().status == 0) return;
  const bool ci = std::getenv("CI") != nullptr;
  fmt::print("{}: {} is not installed.\n", ci ? "FAILED" : "SKIPPED", name);
  std::exit(ci ? 1 : 77);
}

}  // namespace cairn::test
