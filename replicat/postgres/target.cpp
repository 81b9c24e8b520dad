#include <fmt/core.h>

#include "common/postgres/schema_archive.h"
#include "common/postgres/sql.h"
#include "replicat/postgres/catalog.h"
#include "replicat/postgres/ddl/index_builds.h"
#include "replicat/postgres/discards.h"
#include "replicat/postgres/engine.h"
#include "replicat/postgres/finish.h"
#include "replicat/postgres/heartbeats.h"
#include "replicat/postgres/received_schema.h"
#include "replicat/postgres/session.h"

namespace cairn::replicat {
namespace {

class PostgresTarget : public Target {
 public:
  PostgresTarget(const Endpoint& endpoint, const std::string& session_name)
      : endpoint_(endpoint), connection_(endpoint, session_name), catalog_(connection_) {}

  std::string instance() override { return postgres::instance_of(connection_); }

  void check_apply() override {
    if (connection_.execute("select pg_is_in_recovery()").front().flag(0)) {
      throw Error(kServerBusy, "the target is a standby", "", "Promote it, or give the primary's address.");
    }
    enter_replica_mode(connection_);
  }

  TargetCatalog& catalog() override { return catalog_; }

  void create_checkpoint_table(const TableName& table) override {
    replicat::create_checkpoint_table(connection_, table);
  }
  void drop_checkpoint_table(const TableName& table, bool force) override {
    replicat::drop_checkpoint_table(connection_, table, force);
  }
  void erase_checkpoint(const CheckpointKey& key) override {
    erase_index_builds(connection_, key);
    erase_discards(connection_, key);
    erase_heartbeats(connection_, key);

    replicat::erase_checkpoint(connection_, key);
  }

  std::vector<CheckpointKey> idle_checkpoints(const TableName& table, const std::string& replicat) override {
    return replicat::idle_checkpoints(connection_, table, replicat);
  }

  void create_discard_table(const CheckpointKey& key) override { replicat::create_discard_table(connection_, key); }
  std::uint64_t count_discards(const CheckpointKey& key) override { return replicat::count_discards(connection_, key); }
  void read_discards(const CheckpointKey& key, std::int64_t after,
                     const std::function<void(const Discard&)>& take) override {
    replicat::read_discards(connection_, key, after, take);
  }
  void forget_discards(const CheckpointKey& key, std::int64_t through) override {
    replicat::forget_discards(connection_, key, through);
  }

  Checkpoint claim(const Claim& claim) override {
    claimed_ = claim_checkpoint(connection_, claim);
    return read_checkpoint();
  }
  Checkpoint read_checkpoint() override { return replicat::read_checkpoint(connection_, claimed_.value()); }
  std::unique_ptr<TargetSession> open_session() override { return open_postgres_session(endpoint_, claimed_.value()); }

  LaneSession open_lane(unsigned lane, std::uint64_t incarnation) override {
    const ClaimedCheckpoint claimed = claim_lane(connection_, claimed_.value(), lane, incarnation);
    return {open_postgres_session(endpoint_, claimed),
            replicat::read_checkpoint(connection_, claimed).last.transaction};
  }
  std::unique_ptr<SchemaSession> open_schema_session() override {
    return open_postgres_schema_session(endpoint_, claimed_.value());
  }
  std::unique_ptr<IndexBuilds> start_index_builds(Monitor& monitor) override {
    return std::make_unique<PostgresIndexBuilds>(endpoint_, *claimed_, connection_, monitor);
  }
  void erase_lanes() override { replicat::erase_lanes(connection_, claimed_->key); }
  // Under this name, the next claim ends a pg_restore that has outlived its process.
  void finish_load(const LoadEnd& end, const std::stop_token& stop) override {
    finish_postgres_load({endpoint_, claimed_->key.session_name()}, end, stop);
  }
  void create_schema(const Path& load_folder, const std::optional<std::string>& owner) override {
    create_received_schema({endpoint_, "cairn"}, connection_, load_folder, owner);
  }
  void forget_schema(const Path& load_folder) override { postgres::SchemaArchive::erase(load_folder); }
  void record_heartbeat(const CheckpointKey& key, const Heartbeat& beat) override {
    replicat::record_heartbeat(connection_, key, beat);
  }
  void interrupt() override { connection_.interrupt(); }

 private:
  Endpoint endpoint_;
  postgres::Connection connection_;
  PostgresCatalog catalog_;
  std::optional<ClaimedCheckpoint> claimed_;
};

}  // namespace

std::unique_ptr<Target> open_postgres_target(const Endpoint& endpoint, const std::string& session_name) {
  return std::make_unique<PostgresTarget>(endpoint, session_name);
}

}  // namespace cairn::replicat
