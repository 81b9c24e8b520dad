// An administrator's connections to both ends of a flow.
#pragma once

#include "common/postgres/connection.h"

namespace cairn::admin {

struct Databases {
  postgres::Connection source;
  postgres::Connection target;
  // The target is in another deployment. `target` then leads to the source, which has all that a schema needs.
  bool is_far = false;
};

inline bool is_superuser(postgres::Connection& connection) {
  return connection.execute("show is_superuser").front().text(0) == "on";
}

inline int release_of(const postgres::Connection& connection) { return connection.server_version() / 10000; }

}  // namespace cairn::admin
