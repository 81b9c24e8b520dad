// The seam between Replicat and a kind of target database.
#pragma once

#include <memory>
#include <span>
#include <string>

#include <stop_token>

#include "common/deployment/group.h"
#include "common/endpoint.h"
#include "common/process/monitor.h"
#include "common/schema_change.h"
#include "replicat/batch.h"
#include "replicat/destinations.h"

namespace cairn::mapping {
struct Query;
}

namespace cairn::replicat {

struct CheckpointKey {
  TableName table;
  std::string replicat;
  std::uint64_t id = 0;

  // What the Replicat's connections call themselves.
  std::string session_name() const;
};

CheckpointKey checkpoint_key(const Group& group);

struct Checkpoint {
  std::uint64_t incarnation = 0;  // of the trail
  Commit last;
  std::int64_t epoch = 0;
  std::uint64_t split = 0;  // the changes of the next transaction that SPLIT_TRANS_RECS has applied
};

// Checkpoint::split, before and after a commit.
struct Split {
  std::uint64_t from = 0;
  std::uint64_t to = 0;
};

struct Claim {
  CheckpointKey key;
  std::uint64_t owner = 0;        // this process
  std::int64_t held_epoch = 0;    // on a reconnection, which must not fence a newer process
  bool may_create = false;        // the Replicat has never had a checkpoint
  std::uint64_t incarnation = 0;  // for a new checkpoint
};

struct Discard {
  std::int64_t number = 0;
  Timestamp time{};
  std::uint64_t transaction = 0;  // 0 for a row of a load
  std::string source;
  std::string target;
  std::string operation;
  std::string state;
  std::string message;
  // JSON objects with the text of each value that the source sent, or null.
  std::string before;
  std::string after;
};

// Held by a session until its current or next transaction has ended, one way or the other.
enum class Ticket : std::int64_t {};

// One worker's connection. Work may be queued until flush() or commit(), so any call can throw for an earlier one,
// and the rows must live until then. A change that fails or does not affect exactly its row throws a Rejection.
class TargetSession {
 public:
  virtual ~TargetSession() = default;

  virtual Ticket ticket() const = 0;
  virtual void begin() = 0;
  // What follows runs after the ticket is given up. The wait is visible to the target's deadlock detector.
  virtual void wait_for(Ticket ticket) = 0;
  virtual void apply(std::span<const NetChanges> tables) = 0;
  virtual void apply_in_order(std::span<const RoutedChange* const> changes) = 0;
  // Of a route with a share, only that.
  virtual void truncate(std::span<const Route* const> routes) = 0;
  // Deletes however many rows match each before-image in the columns that it has values for, which are text.
  virtual void remove_matching(const Route& route, std::span<const NetChange> rows) = 0;
  // For each before-image, what identifies the row with its key, which must be unique, or else an empty string.
  // Nothing if the table cannot be asked.
  virtual std::optional<std::vector<std::string>> find_rows(const Route& route, std::span<const NetChange> rows) = 0;
  virtual mapping::QueryRow run_query(const Route& route, const mapping::Query& query,
                                      std::span<const mapping::Datum> parameters) = 0;
  // A savepoint. They do not nest.
  virtual void save() = 0;
  virtual void end_save(bool keep) = 0;
  virtual void discard(const RoutedChange& change, std::string_view state, std::string_view message) = 0;
  // It must not run alongside another session's.
  virtual void advance(const SequenceAdvance& advance) = 0;
  virtual void flush() = 0;
  // Moves the checkpoint and commits. Fails unless the checkpoint was at `from` and still claimed.
  // A durable commit makes every earlier one durable too.
  virtual void commit(std::uint64_t from, const Commit& to, bool durable, Split split = {}) = 0;
  virtual void roll_back() = 0;
  // Call it before any route that it has been given ends.
  virtual void forget_routes() = 0;
  // Any thread may call it. Every call fails from then on.
  virtual void interrupt() = 0;
};

class TargetCatalog {
 public:
  virtual ~TargetCatalog() = default;
  // Null if there is no such table.
  virtual std::shared_ptr<const TargetTable> describe(const TableName& name) = 0;
  // Null if there is none that this login may advance.
  virtual std::shared_ptr<const TargetSequence> describe_sequence(const TableName& name) = 0;
  // Throws, with the fix, if the route could lose part of a value or lacks a privilege.
  virtual void check_route(const Route& route) = 0;
  virtual bool has_rows(const TargetTable& table) = 0;
  // As the target's SQL would declare it.
  virtual std::string declaration(const ColumnType& type) = 0;
};

struct SchemaContext {
  CheckpointKey key;
  std::optional<std::string> owner;  // of all that is created, in place of the source's owners and grants
  std::function<std::vector<Destination>(const TableDef&)> destinations;
  std::function<bool(TableId)> is_stale;
  bool has_stale = false;
  std::function<void(const std::string&)> note;  // of what is not carried as it was
  std::function<void(const std::optional<Error>&)> waiting;
  std::function<void(std::string)> after_rows;  // a statement for when the rows that follow are there
};

// A session that can change the schema too, inside its transaction.
class SchemaSession {
 public:
  virtual ~SchemaSession() = default;
  virtual TargetSession& rows() = 0;
  // It shows the transaction's own changes.
  virtual TargetCatalog& catalog() = 0;
  virtual void alter(const SchemaChange& change, const SchemaContext& context) = 0;
  // One that alter() has left for after the rows.
  virtual void run(const std::string& statement, const SchemaContext& context) = 0;
};

// Indexes that are built in the background.
class IndexBuilds {
 public:
  virtual ~IndexBuilds() = default;
  // Begins those that committed transactions have left.
  virtual void look() = 0;
  virtual bool are_in_way_of(const SchemaChange& change) = 0;
  virtual void await(const std::stop_token& stop) = 0;
};

struct LaneSession {
  std::unique_ptr<TargetSession> session;
  std::uint64_t applied = 0;  // the lane's last transaction that is on the target
};

// A load whose rows are all on the target.
struct LoadEnd {
  Path folder;
  std::vector<TableName> tables;
  unsigned workers = 1;
  std::optional<std::string> described;  // what to build, if the schema has changed since the load was requested
  SchemaContext context;
};

class Target {
 public:
  virtual ~Target() = default;

  // Equal for two connections to one running database.
  virtual std::string instance() = 0;
  // Throws, with the fix, unless this login may apply changes.
  virtual void check_apply() = 0;
  virtual TargetCatalog& catalog() = 0;

  virtual void create_checkpoint_table(const TableName& table) = 0;
  // Refuses while it holds a checkpoint, unless forced.
  virtual void drop_checkpoint_table(const TableName& table, bool force) = 0;
  virtual void erase_checkpoint(const CheckpointKey& key) = 0;
  // Those of Replicats with this name that are not connected.
  virtual std::vector<CheckpointKey> idle_checkpoints(const TableName& table, const std::string& replicat) = 0;

  virtual void create_discard_table(const CheckpointKey& key) = 0;
  virtual std::uint64_t count_discards(const CheckpointKey& key) = 0;
  virtual void read_discards(const CheckpointKey& key, std::int64_t after,
                             const std::function<void(const Discard&)>& take) = 0;
  virtual void forget_discards(const CheckpointKey& key, std::int64_t through) = 0;

  // Raises the epoch, so that no older connection can commit, and returns where they got to, which is then durable.
  virtual Checkpoint claim(const Claim& claim) = 0;
  // These need a claim.
  virtual Checkpoint read_checkpoint() = 0;
  virtual std::unique_ptr<TargetSession> open_session() = 0;
  // Its commits move the lane's own checkpoint, which starts anew for a lane of another incarnation.
  virtual LaneSession open_lane(unsigned lane, std::uint64_t incarnation) = 0;
  virtual void erase_lanes() = 0;
  virtual std::unique_ptr<SchemaSession> open_schema_session() = 0;
  virtual std::unique_ptr<IndexBuilds> start_index_builds(Monitor& monitor) = 0;
  // Builds what comes after the rows. It can be repeated.
  virtual void finish_load(const LoadEnd& end, const std::stop_token& stop) = 0;

  // Creates whichever of a load's roles and tables are missing. It can be repeated.
  virtual void create_schema(const Path& load_folder, const std::optional<std::string>& owner) = 0;
  // For a load whose tables the user has made, to which nothing is added.
  virtual void forget_schema(const Path& load_folder) = 0;

  // Keeps it as the latest and in the history. One that says that they are off erases both.
  virtual void record_heartbeat(const CheckpointKey& key, const Heartbeat& beat) = 0;

  // Any thread may call it. Sessions are not affected.
  virtual void interrupt() = 0;
};

struct TargetEngine {
  std::string_view name;
  std::unique_ptr<Target> (*open)(const Endpoint&, const std::string& session_name);
};

const TargetEngine& target_engine(const Endpoint& endpoint);

}  // namespace cairn::replicat
