// Running code that a table's owner has written with that owner's rights, and not with Replicat's.
//
// SET ROLE will not do, since the code could set it back. Inside a SECURITY DEFINER function it cannot.
#pragma once

#include <map>

#include "common/postgres/connection.h"

namespace cairn::replicat {

// Creates the session's function for this owner. A rollback undoes it.
std::string create_runner_sql(const std::string& owner);
// A statement that runs `sql`, in which $1 is a text[] of `arguments`, and returns one row for each that it affects.
std::string as_owner(const std::string& owner, const std::string& sql, const std::string& arguments = "null");

}  // namespace cairn::replicat
