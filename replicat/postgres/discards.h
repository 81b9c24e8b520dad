// Discarded changes wait in a table beside the checkpoints, so that each is kept exactly once.
#pragma once

#include "common/postgres/connection.h"
#include "replicat/target.h"

namespace cairn::replicat {

void create_discard_table(postgres::Connection& connection, const CheckpointKey& key);
// It takes the values of discard_values(), as text.
std::string discard_sql(const TableName& checkpoint_table, std::uint64_t replicat_id);
std::vector<std::string> discard_values(const RoutedChange& change, std::string_view state, std::string_view message);

std::uint64_t count_discards(postgres::Connection& connection, const CheckpointKey& key);
void read_discards(postgres::Connection& connection, const CheckpointKey& key, std::int64_t after,
                   const std::function<void(const Discard&)>& take);
void forget_discards(postgres::Connection& connection, const CheckpointKey& key, std::int64_t through);
// The table goes with the last.
void erase_discards(postgres::Connection& connection, const CheckpointKey& key);

}  // namespace cairn::replicat
