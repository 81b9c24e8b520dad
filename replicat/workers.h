// The threads that apply batches, one target transaction each, and commit them in order.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "common/process/monitor.h"
#include "replicat/leniency.h"
#include "replicat/scheduler.h"
#include "replicat/target.h"

namespace cairn::replicat {

// A batch, or one slice of a transaction that is too large for a batch.
struct Job {
  enum class End { more, commit, roll_back };

  std::uint64_t number = 0;
  std::uint64_t from = 0;  // the trail transaction that it follows
  Commit to;               // the CSN is known in the last slice only
  Split split;             // a part of a transaction leaves `to` at `from`
  End end = End::commit;
  bool exact = false;
  bool lenient = false;  // it has no plan, since that depends on what the target has by its turn
  bool durable = true;
  Batch batch;
  Plan plan;
  std::vector<const Route*> truncated;  // after the plan
  const Verdict* verdict = nullptr;
};

// All of the job that has to wait for the batch before.
void apply_in_turn(TargetSession& session, Job& job, Tally& tally);
void report_commit(Monitor& monitor, const Commit& commit, bool durable, Tally& tally);

struct Failure {
  std::uint64_t number = 0;
  std::uint64_t from = 0;
  std::uint64_t to = 0;
  bool exact = false;
  Error error;
  std::uint64_t transaction = 0;  // the one at fault, if known
  std::vector<const Route*> suspects;
  std::string state;  // the SQLSTATE
};

class Workers {
 public:
  // `on_failure` runs on a worker's thread.
  Workers(Target& target, unsigned count, Monitor& monitor, std::stop_token stop, std::function<void()> on_failure);
  // Gives running batches a moment to commit, then cuts their connections.
  ~Workers();

  std::uint64_t committed_through();
  bool has_idle();
  bool has_work();
  bool failed() const { return failed_; }

  // These wait, but not beyond a stop request. Once a batch has failed, later ones are dropped.
  void wait_for_idle();
  void submit(Job job);
  // Until no worker holds any rows.
  void wait_until_empty();
  // Rolls back a transaction that lacks its last slice, and lets the others end. Returns the earliest failure.
  // Throws if a connection has been lost.
  std::optional<Failure> settle();

  // Only while all are idle.
  void forget_routes();

 private:
  struct Worker {
    std::unique_ptr<TargetSession> session;
    std::condition_variable_any has_work;
    std::optional<Job> queued;
    std::optional<Ticket> predecessor;
    bool busy = false;  // from its transaction's first job until it has ended
    bool has_rows = false;
    std::jthread thread;
  };

  void serve(Worker& worker, const std::stop_token& stop);
  void run_transaction(Worker& worker, Job& job, const std::stop_token& stop);
  std::optional<Job> take_job(Worker& worker, const std::stop_token& stop);
  void record_failure(const Job& job);
  void end_open_transaction();
  Worker* find_idle();
  bool all_idle() const;

  Monitor& monitor_;
  std::stop_token stop_;
  std::function<void()> on_failure_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::uint64_t committed_through_ = 0;
  std::optional<Failure> failure_;
  std::optional<Error> lost_;  // the first connection
  std::atomic<bool> failed_ = false;
  Worker* open_ = nullptr;  // awaits further slices
  std::uint64_t last_number_ = 0;
  Ticket last_ticket_{};
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace cairn::replicat
