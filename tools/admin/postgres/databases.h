// An administrator's connections to both ends of a flow.
#pragma once

#include "common/postgres/connection.h"
#include "common/postgres/sql.h"

namespace cairn::admin {

struct Databases {
  postgres::Connection source;
  postgres::Connection target;
  // The target is in another deployment. `target` then leads to the source, which has all that a schema needs.
  bool is_far = false;
};

}  // namespace cairn::admin
