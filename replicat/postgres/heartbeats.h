// The tables cairn.heartbeat and cairn.heartbeat_history, and the view cairn.gg_lag.
#pragma once

#include "common/postgres/connection.h"
#include "replicat/target.h"

namespace cairn::replicat {

void record_heartbeat(postgres::Connection& connection, const CheckpointKey& key, const Heartbeat& beat);
// The last Replicat's rows take the tables with them.
void erase_heartbeats(postgres::Connection& connection, const CheckpointKey& key);

}  // namespace cairn::replicat
