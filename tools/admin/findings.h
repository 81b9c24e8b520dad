// What a check has found.
#pragma once

#include <vector>

#include "common/error.h"

namespace cairn::admin {

struct Findings {
  std::vector<Error> obstacles;
  std::vector<Error> notices;  // nothing that stops a flow
  std::vector<std::string> facts;

  void notice(const std::string& message, std::string detail, std::string fix) {
    notices.emplace_back(ErrorCode{}, message, std::move(detail), std::move(fix));
  }
  // One error that lists all obstacles, if there are any.
  void throw_obstacles(std::string_view what) const;
};

// The message, then its detail and its fix on indented lines.
std::string describe_finding(const Error& finding);

}  // namespace cairn::admin
