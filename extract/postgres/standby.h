// A source's standbys: reading the log from one, and having the slot follow a failover to one.
#pragma once

#include <optional>

#include "common/csn.h"
#include "common/postgres/connection.h"

namespace cairn::extract {

// SQL for the end of the log that a server can decode.
inline constexpr const char* kLogEnd =
    "case when pg_is_in_recovery() then pg_last_wal_replay_lsn() else pg_current_wal_flush_lsn() end";

bool is_standby(postgres::Connection& connection);
// Throws a transient error if the address asks for a standby, and none answers.
Endpoint require_standby(const Endpoint& endpoint);
// Where the slot is, or would be. One that was made on a standby is on the primary after a promotion.
Endpoint slot_server(const Endpoint& endpoint, const std::string& slot);

// All that keeps the log from being read on this standby.
std::vector<Error> standby_obstacles(postgres::Connection& standby);
// `create` makes a slot on the standby, once that has all that the primary has committed.
Csn create_on_standby(postgres::Connection& primary, postgres::Connection& standby, const std::function<Csn()>& create);

// Why a failover would lose the slot, where the address names several hosts. Without a slot, the settings alone count.
std::optional<Error> failover_risk(const Endpoint& endpoint, postgres::Connection& primary,
                                   const std::optional<std::string>& slot);

}  // namespace cairn::extract
