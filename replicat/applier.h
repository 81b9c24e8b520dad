// Replicat's main loop: it reads the trail, cuts it into batches, and hands them to the workers.
//
// When a batch fails, it and all later ones are rolled back, and its transactions are read again and replayed
// exactly: alone, unfolded, in source order. Only a failure of that replay is real.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "replicat/discard_file.h"
#include "replicat/heartbeats.h"
#include "replicat/lookahead.h"
#include "replicat/mapping.h"
#include "replicat/schema_applier.h"
#include "replicat/workers.h"
#include "trail/load.h"
#include "trail/reader.h"

namespace cairn::replicat {

// A CSN from before capture began may stand for a copy that lacks changes which the trail lacks too.
void warn_of_gap(const trail::SegmentHeader& oldest, Csn after_csn);

class Applier {
 public:
  Applier(const Group& group, const Parameters& parameters, const trail::Trail& trail, Target& target,
          const Checkpoint& checkpoint, Monitor& monitor, const std::stop_token& stop);

  // Returns when a stop is requested. `passed_step` is called when a load's step has been committed.
  void run(const std::function<void()>& passed_step);

 private:
  void resume_from(const Checkpoint& checkpoint);
  void skip_unwanted();
  bool pass_purged_start();
  void read_until_failure();
  void take(const trail::Record& record);
  void begin_transaction(const Commit& commit);
  bool is_in_applied_part(const Commit& commit) const;
  void take_change(const trail::Record& record);
  const TransactionEnd* await_end(std::uint64_t transaction);
  void take_truncate(const trail::Record& record);
  void take_sequence(const SequenceValue& value);
  void take_schema_change(const trail::Record& record);
  bool return_to_attempt();
  void pass_schema_change();
  void pass_load_step();
  void rest();
  void rest_inside_slices();
  void look_at_idle_target();
  void report_location(bool all_applied);

  void submit_whole_transactions(bool durable = true);
  void submit_slice(Job::End end, const Commit& to, std::vector<const Route*> truncated = {});
  bool submit_part(std::uint64_t transaction);
  void submit(Job job, Scheduler::Mode mode);
  void recover(const Failure& failure);
  bool follow_rule(const Failure& failure);
  void throw_at(Error error, std::uint64_t transaction);

  const Group& group_;
  const Parameters& parameters_;
  trail::Trail trail_;
  Target& target_;
  Monitor& monitor_;
  std::stop_token stop_;
  trail::Reader reader_;
  Mapping mapping_;
  Scheduler scheduler_;
  Lookahead lookahead_;
  DiscardCopy discard_copy_;
  Heartbeats heartbeats_;

  Commit submitted_;         // the last trail transaction that workers have been given whole
  std::uint64_t split_ = 0;  // the changes of the next that they have been given in parts
  std::uint64_t batch_number_ = 0;
  Batch batch_;
  std::optional<Commit> batch_end_;  // of the last whole transaction in the batch
  std::size_t whole_changes_ = 0;    // the changes before that point
  bool slicing_ = false;
  bool skipping_ = false;  // up to AFTERCSN

  // Under light traffic most commits do not wait for the target's disk. One that does follows within moments.
  std::optional<Commit> undurable_;
  SteadyClock::time_point undurable_since_;

  SteadyClock::time_point heard_from_target_;

  bool unfolded_ = false;  // the last batch had changes in source order
  std::uint64_t exact_through_ = 0;
  std::uint64_t cut_after_ = 0;  // isolates a transaction that fails, so that those before it commit

  std::optional<Verdict> verdict_;
  std::pair<std::uint64_t, unsigned> retried_;  // a transaction, and how often

  StaleTables stale_{trail_, group_.name};
  Intake intake_{reader_, stale_};
  boost::unordered_flat_set<TableId> seen_;
  std::optional<trail::LoadStep> step_;  // of the transaction being read
  std::optional<Commit> step_commit_;

  bool transaction_has_changes_ = false;
  bool at_schema_change_ = false;
  trail::Location attempt_began_;                 // the open transaction
  const trail::Record* schema_record_ = nullptr;  // unless its transaction has to be read again from the start
  SchemaApplier schema_applier_;

  Workers workers_;  // last, since their jobs point into the members above
};

}  // namespace cairn::replicat
