#include "replicat/applier.h"

#include <fmt/core.h>

#include "common/log.h"
#include "common/text.h"
#include "common/threads.h"
#include "replicat/leniency.h"
#include "replicat/load.h"
#include "trail/retention.h"

namespace cairn::replicat {
namespace {

using trail::Record;
using trail::RecordKind;

// Each update of a hot row walks past all the versions that its transaction has made, so such transactions stay short.
constexpr std::size_t kUnfoldedBatchRows = 300;
constexpr auto kIdleReportInterval = std::chrono::seconds(1);
constexpr auto kLongestStall = std::chrono::seconds(10);
constexpr auto kQuietBeforeDurable = std::chrono::milliseconds(10);
constexpr auto kDurableInterval = std::chrono::milliseconds(200);

}  // namespace

void warn_of_gap(const trail::SegmentHeader& oldest, Csn after_csn) {
  if (oldest.number > 0 || oldest.follows_csn <= after_csn) return;
  log::warning("the trail begins after CSN {}: any commits between {} and that were never captured",
               format_csn(oldest.follows_csn), format_csn(after_csn));
}

Applier::Applier(const Group& group, const Parameters& parameters, const trail::Trail& trail, Target& target,
                 const Checkpoint& checkpoint, Monitor& monitor, const std::stop_token& stop)
    : group_(group),
      parameters_(parameters),
      trail_(trail),
      target_(target),
      monitor_(monitor),
      stop_(stop),
      reader_(trail),
      mapping_(parameters, target.catalog(), monitor, true),
      lookahead_(trail),
      discard_copy_(parameters.discard_file, target, checkpoint_key(group)),
      heartbeats_(target, checkpoint_key(group), monitor),
      schema_applier_(group, parameters, target, monitor, stale_, intake_, stop),
      workers_(target, parameters.workers, monitor, stop, [this] { reader_.wake(); }) {
  const trail::Mark mark = trail.mark();
  if (checkpoint.incarnation != mark.incarnation || checkpoint.last.transaction > mark.last_transaction) {
    // After a power cut the mark may lag behind the segments, until Extract has recovered it.
    const bool same = checkpoint.incarnation == mark.incarnation;
    throw Error(
        same ? kTrailBehind : kOtherTrail, fmt::format("the target's checkpoint is not in trail {}", trail.name()),
        fmt::format("The checkpoint is at transaction {} of incarnation {:x}; the trail ends at {} of {:x}.",
                    checkpoint.last.transaction, checkpoint.incarnation, mark.last_transaction, mark.incarnation),
        fmt::format("{} If the trail is sure to hold all after CSN {}, delete this Replicat, add it again, and start "
                    "it with that AFTERCSN. Otherwise {}",
                    same ? "Start Extract, which recovers the trail's end." : "The trail has been replaced.",
                    format_csn(checkpoint.last.csn), kReloadAll));
  }
  reader_.show_heartbeats();
  resume_from(checkpoint);
  undurable_.reset();
  stale_.look(submitted_.transaction);
  monitor_.update([&](ProcessStatus& status) { status.durable_transaction = checkpoint.last.transaction; });
}

void Applier::run(const std::function<void()>& passed_step) {
  const std::stop_callback on_stop(stop_, [&] { reader_.wake(); });
  log::info("applying trail {} after transaction {} with {}", trail_.name(), submitted_.transaction,
            counted(parameters_.workers, "worker"));
  monitor_.report_connected();
  while (!stop_.stop_requested()) {
    std::optional<Error> fault;
    try {
      read_until_failure();
    } catch (const Error& error) {
      if (error.transient()) throw;
      // All that comes before the fault is applied, so that the target stops right there.
      fault = error;
      submit_whole_transactions();
    }
    if (const auto failure = workers_.settle()) {
      recover(*failure);
    } else if (fault && fault->code == kSegmentMissing &&
               trail::segment_after(trail_, submitted_.transaction) > reader_.location().segment) {
      resume_from(target_.read_checkpoint());  // it was reading an abandoned attempt, which has been purged
    } else if (fault) {
      if (!contains(std::array{kTableMismatch, kMappingFailed, kPrivilege}, fault->code)) throw Error(*fault);
      throw_at(*fault, submitted_.transaction + 1);
    } else if (step_commit_ && !stop_.stop_requested()) {
      pass_load_step();
      passed_step();
    } else if (at_schema_change_ && !stop_.stop_requested()) {
      pass_schema_change();
    }
  }
}

void Applier::resume_from(const Checkpoint& checkpoint) {
  const Commit& last = checkpoint.last;
  split_ = checkpoint.split;
  lookahead_.forget();
  batch_ = {};
  batch_end_.reset();
  whole_changes_ = 0;
  slicing_ = false;
  step_.reset();
  step_commit_.reset();
  at_schema_change_ = false;
  undurable_ = last;
  submitted_ = last;
  skipping_ = last.csn < group_.after_csn;
  // A checkpoint without a time has AFTERCSN's CSN, and not its transaction's.
  reader_.seek_after(submitted_.transaction, last.time != Timestamp{} ? std::optional(last.csn) : std::nullopt);
  monitor_.update([&](ProcessStatus& status) { status.last = last; });
}

// A transaction's CSN comes at its end, so this reads ahead, and goes back for the first one that is wanted.
void Applier::skip_unwanted() {
  bool checked_start = false;
  while (skipping_ && !stop_.stop_requested() && !workers_.failed()) {
    if (!checked_start) checked_start = pass_purged_start();
    const Record* record = checked_start ? reader_.next() : nullptr;
    if (record != nullptr && record->kind != RecordKind::commit) continue;
    if (record != nullptr && record->commit.csn <= group_.after_csn) {
      batch_end_ = record->commit;
      continue;
    }
    submit_whole_transactions();
    if (record == nullptr) {
      rest();
    } else {
      skipping_ = false;
      const std::uint64_t last_unwanted = record->commit.transaction - 1;
      reader_.seek_after(last_unwanted);
      if (last_unwanted > submitted_.transaction) batch_end_ = {last_unwanted, group_.after_csn};
    }
  }
}

// Purged segments are not needed if all their commits are unwanted. Returns false while the trail is empty.
bool Applier::pass_purged_start() {
  const auto oldest = reader_.oldest_header();
  if (!oldest) return false;
  if (submitted_.transaction == 0) warn_of_gap(*oldest, group_.after_csn);
  if (!oldest->starts_by(submitted_.transaction) && oldest->follows_csn <= group_.after_csn) reader_.rewind();
  return true;
}

void Applier::read_until_failure() {
  skip_unwanted();
  while (!stop_.stop_requested() && !workers_.failed() && !step_commit_ && !at_schema_change_) {
    if (const Record* record = reader_.next()) {
      take(*record);
    } else if (!batch_end_) {
      rest();
    } else if (workers_.has_idle()) {
      submit_whole_transactions(undurable_ && SteadyClock::now() - undurable_since_ >= kDurableInterval);
    } else {
      workers_.wait_for_idle();  // meanwhile the trail grows, and so will the batch
    }
  }
}

void Applier::take(const Record& record) {
  switch (record.kind) {
    // A table that a load adds shows here first, and a load's own step may be the first that is heard of it.
    case RecordKind::table:
      if (seen_.insert(record.table->id).second) stale_.look(submitted_.transaction);
      return;
    case RecordKind::load_step:
      stale_.look(submitted_.transaction);
      step_ = record.step;
      return;
    case RecordKind::heartbeat: return heartbeats_.take(record.heartbeat, batch_end_.value_or(submitted_).transaction);
    case RecordKind::sequence: return take_sequence(record.sequence);
    case RecordKind::schema: return take_schema_change(record);
    case RecordKind::begin: return begin_transaction(record.commit);
    case RecordKind::change: return take_change(record);
    case RecordKind::truncate: return take_truncate(record);
    case RecordKind::commit:
      if (is_in_applied_part(record.commit)) {
        throw Error(
            kOtherTrail,
            fmt::format("transaction {} is not the one that has been applied in part", record.commit.transaction),
            "The trail has been cut or replaced.", std::string("To be sure of the target, ") + kReloadAll);
      }
      if (slicing_) return submit_slice(Job::End::commit, record.commit);
      if (step_) {
        step_commit_ = record.commit;
        return submit_whole_transactions();
      }
      batch_end_ = record.commit;
      whole_changes_ = batch_.changes.size();
      if (record.commit.transaction == exact_through_ || record.commit.transaction == cut_after_ ||
          ((unfolded_ || submitted_.transaction < exact_through_) && whole_changes_ >= kUnfoldedBatchRows)) {
        submit_whole_transactions();
      }
      return;
    case RecordKind::abandon:
      step_.reset();
      batch_.changes.resize(whole_changes_);
      if (slicing_) submit_slice(Job::End::roll_back, record.commit);
      return;
    default: return;
  }
}

void Applier::begin_transaction(const Commit& commit) {
  transaction_has_changes_ = false;
  attempt_began_ = reader_.location();
  const TransactionEnd* end = parameters_.uses_csn ? await_end(commit.transaction) : nullptr;
  intake_.begin(commit.time, end != nullptr ? end->commit.csn : Csn{});
}

bool Applier::is_in_applied_part(const Commit& commit) const {
  return commit.transaction == submitted_.transaction + 1 && intake_.changes() < split_;
}

void Applier::take_change(const Record& record) {
  transaction_has_changes_ = true;
  if (is_in_applied_part(record.commit)) return intake_.skip();
  intake_.add(record, mapping_, batch_);
  const bool fills_part = batch_.changes.size() - whole_changes_ >= parameters_.split_rows.value_or(UINT_MAX);
  if (!fills_part && !batch_.is_full(parameters_.batch_rows)) return;
  // Only a transaction that fills a batch by itself is sliced.
  if (batch_end_) return submit_whole_transactions();
  if (!submit_part(record.commit.transaction)) submit_slice(Job::End::more, record.commit);
}

// Null if Replicat is interrupted first.
const TransactionEnd* Applier::await_end(std::uint64_t transaction) {
  while (!stop_.stop_requested() && !workers_.failed()) {
    if (const TransactionEnd* end = lookahead_.find(transaction)) return end;
    submit_whole_transactions();
    lookahead_.wait(kDurableInterval);
  }
  return nullptr;
}

void Applier::take_truncate(const Record& record) {
  transaction_has_changes_ = true;
  auto routes =
      mapping_.truncated(record.truncated, [&](const TableDef& table) { return stale_.live_routes(table, mapping_); });
  if (routes.empty()) return;
  submit_whole_transactions();
  submit_slice(Job::End::more, record.commit, std::move(routes));
}

void Applier::take_sequence(const SequenceValue& value) {
  const TargetSequence* sequence = mapping_.sequence(value.name);
  if (sequence != nullptr && sequence->holds(value.value))
    batch_.sequences.push_back({sequence, value.value, value.issued});
}

// What the transaction has done so far is dropped, to be applied again along with this.
void Applier::take_schema_change(const Record& record) {
  stale_.look(submitted_.transaction);
  batch_.changes.resize(whole_changes_);
  if (slicing_) submit_slice(Job::End::roll_back, record.commit);
  submit_whole_transactions();
  at_schema_change_ = true;
  schema_record_ = transaction_has_changes_ ? nullptr : &record;
}

// Passes over the transaction's earlier attempts. Fails if this one too has been abandoned, and purged.
bool Applier::return_to_attempt() {
  reader_.seek_after(submitted_.transaction);
  while (const Record* record = reader_.next()) {
    if (record->kind == RecordKind::begin && reader_.location() >= attempt_began_) {
      intake_.rewind();
      return reader_.location() == attempt_began_;
    }
  }
  return false;
}

// Everything before its transaction has been committed.
void Applier::pass_schema_change() {
  using Outcome = SchemaApplier::Outcome;
  at_schema_change_ = false;
  try {
    Outcome outcome = Outcome::rejected;
    for (bool exact = false; outcome == Outcome::rejected; exact = true) {
      if ((exact || schema_record_ == nullptr) && !return_to_attempt())
        return reader_.seek_after(submitted_.transaction);
      outcome = schema_applier_.apply(reader_, exact ? nullptr : schema_record_, submitted_.transaction, exact);
    }
    if (outcome == Outcome::abandoned) return;
    if (outcome == Outcome::given_up) return reader_.seek_after(submitted_.transaction);
  } catch (Error& error) {
    if (error.transient()) throw;
    if (error.hint.empty()) error.hint = "Mend the target so that it can take this, then start Replicat again.";
    return throw_at(error, submitted_.transaction + 1);
  }
  submitted_ = schema_applier_.last();
  undurable_.reset();
  workers_.forget_routes();
  mapping_.forget();
}

// Everything before the step has been committed, and nothing after it begun.
void Applier::pass_load_step() {
  const trail::LoadStep step = *step_;
  const Commit commit = *step_commit_;
  const trail::PendingLoad* pending = stale_.load(step.load);
  const bool whole =
      pending != nullptr &&
      apply_load({group_, parameters_, *pending, step.attempt, target_, monitor_, {commit.time, commit.csn}}, stop_);
  if (stop_.stop_requested()) return;
  if (whole) pending->load.note_effect(commit.transaction);
  step_.reset();
  step_commit_.reset();
  batch_end_ = commit;
  submit_whole_transactions();
  if (const auto failure = workers_.settle()) return recover(*failure);
  if (stop_.stop_requested() || !whole) return;
  log::info("load {} took effect at CSN {}", step.load, format_csn(commit.csn));
  monitor_.update([](ProcessStatus& status) { status.load.reset(); });
  stale_.forget();
  stale_.look(submitted_.transaction);
  target_.erase_lanes();
}

void Applier::rest() {
  report_location(!workers_.has_work());
  if (slicing_) {
    rest_inside_slices();
  } else if (heartbeats_.are_waiting()) {
    reader_.wait(std::chrono::milliseconds(1));  // it is stamped when the batches before it are seen to be done
  } else if (!undurable_) {
    look_at_idle_target();
    reader_.wait(kIdleReportInterval);
  } else if (!reader_.wait(kQuietBeforeDurable) && !workers_.has_work()) {
    batch_end_ = undurable_;  // an empty batch, which moves the checkpoint to where it is
    submit_whole_transactions();
  }
}

// Or a target that is down, restored or taken over would go unnoticed until the next change.
void Applier::look_at_idle_target() {
  if (SteadyClock::now() - heard_from_target_ < kIdleReportInterval || workers_.has_work() || workers_.failed()) return;
  if (target_.read_checkpoint().last.transaction != submitted_.transaction) {
    throw Error(kCheckpointMoved, "the checkpoint is not where Replicat left it");
  }
  heard_from_target_ = SteadyClock::now();
}

// An Extract that has died cannot abandon its transaction, and the target's locks must not wait for its return.
void Applier::rest_inside_slices() {
  const auto interrupted = [&] { return stop_.stop_requested() || workers_.failed(); };
  const auto began = SteadyClock::now();
  if (reader_.wait(kLongestStall) || SteadyClock::now() - began < kLongestStall) return;
  log::warning("the trail has stalled inside transaction {}, which is rolled back until it goes on",
               submitted_.transaction + 1);
  batch_ = {};
  submit_slice(Job::End::roll_back, {submitted_.transaction + 1});
  while (!interrupted() && !reader_.wait(kIdleReportInterval)) {
  }
  reader_.seek_after(submitted_.transaction);
}

void Applier::report_location(bool all_applied) {
  std::uint64_t discards = 0;
  std::uint64_t visible = 0;
  monitor_.update([&](ProcessStatus& status) {
    discards = status.discards;
    visible = status.last.transaction;
    status.segment = reader_.location().segment;
    status.offset = reader_.location().offset;
    if (all_applied) status.checkpointed = now();
  });
  discard_copy_.catch_up(discards);
  heartbeats_.record_through(visible, all_applied);
}

void Applier::submit_whole_transactions(bool durable) {
  if (!batch_end_) return;
  Batch open = batch_.split_off(std::exchange(whole_changes_, 0));
  submit({.number = ++batch_number_,
          .to = *batch_end_,
          .durable = durable,
          .batch = std::exchange(batch_, std::move(open))},
         Scheduler::Mode::parallel);
  batch_end_.reset();
}

void Applier::submit_slice(Job::End end, const Commit& to, std::vector<const Route*> truncated) {
  if (!std::exchange(slicing_, end == Job::End::more)) ++batch_number_;
  submit({.number = batch_number_,
          .to = to,
          .end = end,
          .batch = std::exchange(batch_, {}),
          .truncated = std::move(truncated)},
         Scheduler::Mode::barrier);
}

// A part cannot be taken back, so none goes before the trail has the transaction's commit.
bool Applier::submit_part(std::uint64_t transaction) {
  if (!parameters_.split_rows || slicing_ || submitted_.transaction < exact_through_) return false;
  const TransactionEnd* end = await_end(transaction);
  if (end == nullptr || end->changes <= *parameters_.split_rows || !end->has_only_changes ||
      end->began != attempt_began_)
    return false;
  submit({.number = ++batch_number_,
          .to = submitted_,
          .split = {.to = intake_.changes()},
          .durable = false,
          .batch = std::exchange(batch_, {})},
         Scheduler::Mode::parallel);
  return true;
}

void Applier::submit(Job job, Scheduler::Mode mode) {
  heard_from_target_ = SteadyClock::now();
  job.from = submitted_.transaction;
  job.exact = submitted_.transaction < exact_through_;
  job.split = {split_, job.to.transaction == submitted_.transaction ? std::max(split_, job.split.to) : 0};
  if (verdict_ && verdict_->transaction == submitted_.transaction + 1 && job.to.transaction == verdict_->transaction)
    job.verdict = &*verdict_;
  job.lenient = job.verdict != nullptr || is_lenient(job.batch);
  if (job.lenient) {
    scheduler_.place_barrier(job.number);
  } else {
    job.plan = scheduler_.plan(job.batch, job.exact ? Scheduler::Mode::exact : mode, job.number,
                               workers_.committed_through(), SteadyClock::now());
  }

  const auto is_observed = [](const RoutedChange& change) { return change.route->target->observed; };
  unfolded_ = job.lenient ? std::ranges::any_of(job.batch.changes, is_observed) : !job.plan.in_order.empty();
  if (job.end == Job::End::commit) {
    submitted_ = job.to;
    split_ = job.split.to;
    if (!undurable_) undurable_since_ = SteadyClock::now();
    undurable_ = job.durable ? std::nullopt : std::optional(job.to);
  }
  // A huge row is applied alone, so that there is one in memory, and the first worker's buffer alone grows for it.
  const bool huge = job.batch.arena.bytes() > kLargeBufferBytes;
  if (huge) workers_.wait_until_empty();
  workers_.submit(std::move(job));
  if (huge) workers_.wait_until_empty();
  report_location(false);
}

void Applier::recover(const Failure& failure) {
  const Error& error = failure.error;
  if ((failure.exact && error.transient()) || failure.to == failure.from) throw Error(error);
  const Checkpoint checkpoint = target_.read_checkpoint();

  if (!failure.exact) {
    log::info("replaying transactions {} to {} in source order, after: {}", failure.from + 1, failure.to, error.what());
    monitor_.update([](ProcessStatus& status) { ++status.fallbacks; });
    for (const Route* route : failure.suspects) {
      if (route->errors != nullptr || !scheduler_.blame(*route->target, SteadyClock::now())) continue;
      log::info("{} is applied in source order for a while", route->target->name.text());
    }
    exact_through_ = failure.to;
  } else if (failure.to == failure.from + 1 || failure.transaction == failure.from + 1) {
    if (!follow_rule(failure)) throw_at(error, failure.from + 1);
  } else {
    cut_after_ = failure.transaction != 0 ? failure.transaction - 1 : (failure.from + failure.to) / 2;
  }
  resume_from(checkpoint);
}

// Those of REPERROR that concern the whole transaction. Returns whether it is to be read again.
bool Applier::follow_rule(const Failure& failure) {
  const std::uint64_t transaction = cut_after_ = failure.from + 1;
  const Route* route = failure.state.empty() ? nullptr : failure.suspects.front();
  if (route == nullptr || route->errors == nullptr || (verdict_ && verdict_->transaction == transaction)) return false;
  const ErrorRule rule = route->errors->rule_for(failure.state);
  if (rule.action == ErrorAction::discard_transaction || rule.action == ErrorAction::except_transaction) {
    log::warning("transaction {} is set aside, after: {}", transaction, failure.error.what());
    verdict_ = {transaction, rule.action, Rejection(failure.error, {route}, failure.state)};
    return true;
  }
  if (retried_.first != transaction) retried_ = {transaction, 0};
  if (rule.action != ErrorAction::retry || retried_.second++ >= rule.retries) return false;
  log::warning("transaction {} is tried again, {} of {}, after: {}", transaction, retried_.second, rule.retries,
               failure.error.what());
  sleep_unless_stopped(rule.delay, stop_);
  return true;
}

// Waits for the transaction's end to learn its CSN. Returns only if a stop is requested meanwhile.
void Applier::throw_at(Error error, std::uint64_t transaction) {
  target_.read_checkpoint();  // the cause may be that another Replicat has applied it
  reader_.seek_after(transaction - 1);
  trail::Location begin;
  while (!stop_.stop_requested()) {
    const Record* record = reader_.next();
    if (record == nullptr) {
      reader_.wait(kIdleReportInterval);
    } else if (record->kind == RecordKind::begin) {
      begin = reader_.location();
    } else if (record->kind == RecordKind::commit) {
      error.detail = fmt::format("CSN {}, committed {}; transaction {} of trail {}, in {} at offset {}.{}{}",
                                 format_csn(record->commit.csn), format_utc(record->commit.time), transaction,
                                 trail_.name(), trail_.segment_path(begin.segment).filename().string(), begin.offset,
                                 error.detail.empty() ? "" : "\n", error.detail);
      throw error;
    }
  }
}

}  // namespace cairn::replicat
