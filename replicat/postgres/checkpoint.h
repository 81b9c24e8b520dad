// The checkpoint table: one row per Replicat, moved in the same transaction as the changes.
#pragma once

#include "common/postgres/connection.h"
#include "replicat/target.h"

namespace cairn::replicat {

struct ClaimedCheckpoint {
  CheckpointKey key;
  std::int64_t epoch = 0;
  std::uint64_t replicat_id = key.id;  // which for a lane is not its key's
};

void create_checkpoint_table(postgres::Connection& connection, const TableName& table);
void drop_checkpoint_table(postgres::Connection& connection, const TableName& table, bool force);
void erase_checkpoint(postgres::Connection& connection, const CheckpointKey& key);

std::vector<CheckpointKey> idle_checkpoints(postgres::Connection& connection, const TableName& table,
                                            const std::string& replicat);

ClaimedCheckpoint claim_checkpoint(postgres::Connection& connection, const Claim& claim);
Checkpoint read_checkpoint(postgres::Connection& connection, const ClaimedCheckpoint& claimed);
// Each lane of a load has a row of its own, whose id follows its Replicat's.
ClaimedCheckpoint claim_lane(postgres::Connection& connection, const ClaimedCheckpoint& claimed, unsigned lane,
                             std::uint64_t incarnation);
void erase_lanes(postgres::Connection& connection, const CheckpointKey& key);
// The last trail transaction that this connection's snapshot shows.
std::uint64_t visible_transaction(postgres::Connection& connection, const CheckpointKey& key);
// Takes six int8s: the transaction expected, the new transaction, CSN and commit time, and a Split. It must affect one
// row.
std::string move_checkpoint_sql(const ClaimedCheckpoint& claimed);

}  // namespace cairn::replicat
