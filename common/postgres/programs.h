// PostgreSQL's own pg_dump and pg_restore.
#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "common/endpoint.h"
#include "common/file.h"

namespace cairn::postgres {

// The folder of the newest release from `oldest` to `newest`: in PG_BIN, /usr/lib/postgresql/*/bin or on PATH.
// pg_dump refuses a newer server, and an older one may refuse what it writes.
std::optional<Path> find_programs(int oldest, int newest);

struct ProgramLogin {
  Endpoint endpoint;
  std::string session_name = "cairn";
};

// Returns its standard output, or throws with what it said. No password appears among its arguments.
std::string run_program(std::vector<std::string> arguments, const std::optional<ProgramLogin>& login = {},
                        const std::stop_token& stop = {});

}  // namespace cairn::postgres
