// What a process says about itself: live over its control socket, and in a file once it has gone.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/change.h"
#include "common/deployment/deployment.h"
#include "common/error.h"
#include "common/heartbeat.h"
#include "common/table.h"

namespace cairn {

enum class ProcessState { stopped, running, abended };

std::string_view state_name(ProcessState state);

struct Problem {
  ErrorCode code{};
  std::string message;
  std::string detail;
  std::string hint;

  static Problem of(const Error& error) { return {error.code, error.what(), error.detail, error.hint}; }
  Error error() const { return {code, message, detail, hint}; }
};

struct OperationCounts {
  std::uint64_t inserts = 0;
  std::uint64_t updates = 0;
  std::uint64_t deletes = 0;
  std::uint64_t truncates = 0;
  // Of changes that were not applied as they came.
  std::uint64_t discards = 0;
  std::uint64_t ignores = 0;
  std::uint64_t collisions = 0;

  std::uint64_t& operator[](Operation operation) {
    return *std::array{&inserts, &updates, &deletes, &truncates}[static_cast<std::size_t>(operation)];
  }
  bool operator==(const OperationCounts&) const = default;
  void add(const OperationCounts& other);
  std::uint64_t total() const { return inserts + updates + deletes + truncates; }
};

// Each begins when the process starts. All but the first begin anew: at midnight, on the hour, and when asked to.
enum Period : std::size_t { kTotal, kDaily, kHourly, kLatest, kPeriods };

struct TableCounts {
  TableName source;
  TableName target;  // for an Extract, the same
  OperationCounts counts;
  std::vector<OperationCounts> before;  // per period, those that it had when that began

  OperationCounts since(std::size_t period) const;
  void add(const TableCounts& other);
};

struct LoadProgress {
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;  // as the source stores them
  std::uint64_t total_bytes = 0;
  double bytes_per_second = 0;
  bool indexing = false;  // all rows are there
};

struct ProcessStatus {
  ProcessState state = ProcessState::stopped;
  int pid = 0;
  Timestamp started{};
  Timestamp updated{};
  bool connected = false;
  std::optional<Problem> problem;  // why it abended, or why it is reconnecting
  bool held_down = false;          // by STOP or KILL, so that Manager leaves it alone

  Commit last;                            // the last transaction that is in the trail, or visible on the target
  std::uint64_t durable_transaction = 0;  // Replicat: the last that a crash of the target cannot undo
  Timestamp checkpointed{};               // when it was last known to have progressed or to have nothing to do
  Csn captured_through{};                 // Extract: every commit up to here is at or before `last`
  double capture_lag = 0;                 // Extract: seconds from commit to capture
  std::uint32_t segment = 0;              // where it writes or reads
  std::uint64_t offset = 0;

  std::uint64_t rows = 0;  // since it started
  double rows_per_second = 0;
  std::uint64_t fallbacks = 0;      // Replicat: batches replayed in source order
  std::uint64_t discards = 0;       // Replicat: those that the target holds
  std::vector<TableCounts> tables;  // only on request
  std::vector<Timestamp> periods_began;

  std::uint64_t index_builds = 0;       // Replicat: those that are under way or waiting
  std::vector<std::string> notes;       // Replicat: the latest about schema changes that it did not carry as they were
  std::optional<LoadProgress> load;     // Replicat: of the load that it is applying
  std::optional<Problem> load_problem;  // Extract: why a load is not being sent
  std::optional<Heartbeat> heartbeat;   // Replicat: the latest, while they are on
  std::optional<Heartbeat> tracer;      // Replicat: the latest
};

std::string encode_status(const ProcessStatus& status);
ProcessStatus saved_status(const Deployment& deployment, const std::string& group);
void save_status(const Deployment& deployment, const std::string& group, const ProcessStatus& status);

// The process that holds the group's lock, if any.
std::optional<int> running_pid(const Deployment& deployment, const std::string& group);
// A process that vanished without a word counts as abended.
ProcessStatus read_status(const Deployment& deployment, const std::string& group, bool with_tables = false);

}  // namespace cairn
