// The seam between Extract and a kind of source database.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "common/change.h"
#include "common/endpoint.h"
#include "common/error.h"
#include "common/file.h"
#include "common/language/name_pattern.h"
#include "common/pieces.h"

namespace cairn::extract {

class Capture;

struct SourceTable {
  TableDef def;  // as it will be captured once it has been prepared
  bool in_log = true;
  bool needs_preparing = false;
  bool has_trandata = false;
  std::vector<TableName> inherits;  // other than as a partition
  std::vector<std::int64_t> column_ids;
  std::vector<std::size_t> key;  // the columns that name a row, ascending: all of them if it has no key
};

struct CopiedTable : SourceTable {
  StoredTable stored;
  std::string version;  // while it stays the same, so do the blocks and the form of rows that do not change
};

// The source as it was at one CSN. Reading throws a transient error when it has to give way to the application.
class SourceSnapshot {
 public:
  using RowSink = std::function<void(Row)>;
  virtual ~SourceSnapshot() = default;
  virtual Csn csn() const = 0;
  // Leaves out those that do not exist.
  virtual std::vector<CopiedTable> tables(std::span<const TableId> tables) = 0;
  // Each worker is one thread.
  virtual void read_blocks(unsigned worker, const CopiedTable& table, BlockRange blocks, const RowSink& sink) = 0;
  // Each key is a row of text values. Rows outside `within` are left out, unless that is empty.
  virtual void read_keys(const CopiedTable& table, std::span<const Row> keys, std::span<const BlockRange> within,
                         const RowSink& sink) = 0;

  // Any thread may call it.
  virtual void interrupt() = 0;
};

// Capture stands still while a snapshot waits for open transactions, so it gives up soon at first.
inline constexpr std::chrono::milliseconds kFirstSnapshotPatience{1000};
inline std::chrono::milliseconds next_snapshot_patience(std::chrono::milliseconds last) {
  return std::min(2 * last, 32 * kFirstSnapshotPatience);
}

struct SlotState {
  bool lost = false;
  std::uint64_t retained_bytes = 0;
};

struct FoundSlot {
  std::string name;
  bool active = false;
  bool present = true;  // else only what belongs to it is here, and the slot is gone or on another server
};

// What an administrator does to a source. A slot is an Extract's hold on the log, with the tables it captures.
class SourceSetup {
 public:
  virtual ~SourceSetup() = default;

  // Equal for two connections to one running database.
  virtual std::string instance() = 0;
  // All that keeps this server and login from capturing these tables, each with its fix.
  virtual std::vector<Error> obstacles(std::span<const TableId> tables, bool registers, bool loads) = 0;
  virtual std::vector<SourceTable> tables() = 0;

  // Makes the log identify these tables' rows until remove_trandata(), with all their columns if asked.
  virtual void add_trandata(std::span<const TableId> tables, bool all_columns) = 0;
  // The same with all columns, but only while a slot has them. Tables that join this one do so too, if they match.
  virtual void log_whole_rows(const std::string& slot, std::span<const TableId> tables,
                              const std::vector<NamePattern>& patterns) = 0;
  virtual void remove_trandata(std::span<const TableId> tables) = 0;

  // Publishes the tables. After a failure of this or the next two, call drop_slot().
  virtual void prepare_slot(const std::string& slot, std::span<const TableId> tables) = 0;
  // Has the slot capture schema changes, and new tables that match. Returns why not, if it may not.
  virtual std::optional<std::string> follow_schema(const std::string& slot, const TableSelection& tables) = 0;
  // Every commit after the returned CSN is captured.
  virtual Csn create_slot(const std::string& slot) = 0;
  virtual void stop_following_schema(const std::string& slot) = 0;
  // What Extract's schema file begins with. It changes nothing, and is equal while the schema is.
  virtual std::string describe_schema() = 0;
  // Differs after each schema change.
  virtual std::int64_t schema_stamp() = 0;
  // Passes over tables that it has already, or that are not in the log.
  virtual void add_tables(const std::string& slot, std::span<const TableId> tables) = 0;
  // Undoes whatever part of those above was done.
  virtual void drop_slot(const std::string& slot) = 0;
  virtual std::vector<TableId> captured(const std::string& slot) = 0;
  virtual SlotState slot_state(const std::string& slot) = 0;
  // All of Cairn's, of any deployment.
  virtual std::vector<FoundSlot> slots() = 0;
  // Why a failover would lose this slot or a new one, if the address provides for a failover.
  virtual std::optional<Error> failover_risk(const std::optional<std::string>& slot) = 0;

  // A sentence about the oldest, or nothing.
  virtual std::string open_transactions() = 0;
  // At or beyond every commit so far, and certain to be reached by a running Extract.
  virtual Csn current_csn() = 0;
  // Commits a heartbeat that this slot alone captures.
  virtual void beat(const std::string& slot, std::uint64_t tracer) = 0;
  // Any thread may call it.
  virtual void interrupt() = 0;
};

struct CaptureJob {
  Endpoint endpoint;
  std::string slot;
  Csn start{};  // where an empty trail begins
  Path spool_folder;
  std::optional<Path> schema_file;  // if schema changes are captured
  std::stop_token stop;
};

struct SourceEngine {
  std::string_view name;
  std::unique_ptr<SourceSetup> (*open_setup)(const Endpoint&);
  // Feeds whole transactions in commit order, from where the trail ends, until a stop is requested.
  // The source is told of nothing beyond Capture::durable_csn().
  void (*capture)(const CaptureJob&, Capture&);
  // Throws kSnapshotDelayed if a transaction that is open on the source lasts longer than `patience`.
  std::unique_ptr<SourceSnapshot> (*open_snapshot)(const Endpoint&, std::chrono::milliseconds patience,
                                                   const std::stop_token&);
};

const SourceEngine& source_engine(const Endpoint& endpoint);

}  // namespace cairn::extract
