// Indexes that the source built concurrently are built so on the target too, while Replicat goes on.
// They wait in a table beside the checkpoint, so a build that a crash cuts short is begun again.
#pragma once

#include <condition_variable>
#include <thread>

#include "common/postgres/schema_object.h"
#include "replicat/postgres/checkpoint.h"

namespace cairn::replicat {

void queue_index_build(postgres::Connection& connection, const CheckpointKey& key, const postgres::SchemaObject& index);
void erase_index_builds(postgres::Connection& connection, const CheckpointKey& key);

class PostgresIndexBuilds : public IndexBuilds {
 public:
  PostgresIndexBuilds(Endpoint endpoint, ClaimedCheckpoint claimed, postgres::Connection& connection, Monitor& monitor);
  void look() override;
  bool are_in_way_of(const SchemaChange& change) override;
  void await(const std::stop_token& stop) override;

 private:
  struct Build {
    std::int64_t table_id;
    std::string name;
    std::string statement;
  };

  void serve(const std::stop_token& stop);
  void build(const Build& build, const std::stop_token& stop);
  void report();

  Endpoint endpoint_;
  ClaimedCheckpoint claimed_;
  const CheckpointKey& key_ = claimed_.key;
  postgres::Connection& connection_;
  Monitor& monitor_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<Build> builds_;
  std::optional<Error> fenced_;
  std::jthread thread_;
};

}  // namespace cairn::replicat
