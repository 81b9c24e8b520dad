// One worker's connection to a PostgreSQL target.
#pragma once

#include "replicat/postgres/checkpoint.h"

namespace cairn::replicat {

// Stops ordinary triggers, rules and foreign-key actions, whose effects arrive from the source as rows.
// Also makes commits durable by default, since the trail is purged behind them.
void enter_replica_mode(postgres::Connection& connection);

std::unique_ptr<SchemaSession> open_postgres_schema_session(const Endpoint& endpoint,
                                                            const ClaimedCheckpoint& checkpoint);
std::unique_ptr<TargetSession> open_postgres_session(const Endpoint& endpoint, const ClaimedCheckpoint& checkpoint);

}  // namespace cairn::replicat
