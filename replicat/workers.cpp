#include "replicat/workers.h"

#include <future>
#include "replicat/counters.h"
#include "replicat/leniency.h"
#include "replicat/rejection.h"

namespace cairn::replicat {
namespace {

constexpr auto kStopGrace = std::chrono::seconds(2);

}  // namespace

void apply_in_turn(TargetSession& session, Job& job, Tally& tally) {
  if (job.verdict != nullptr && !job.truncated.empty()) throw Rejection(job.verdict->cause);
  if (job.verdict != nullptr) return set_aside(session, job.batch, *job.verdict, tally);
  if (job.lenient) apply_leniently(session, job.batch, job.exact, tally);

  session.apply(job.plan.dependent);
  session.apply_in_order(job.plan.in_order);
  if (!job.truncated.empty()) session.truncate(job.truncated);
  for (const SequenceAdvance& advance : sequence_advances(job.batch)) session.advance(advance);
  for (const RoutedChange& change : job.batch.changes) tally.count(change.route->counts, change.operation);
  for (const Route* route : job.truncated) tally.count(route->counts, Operation::truncate);
}

void report_commit(Monitor& monitor, const Commit& commit, bool durable, Tally& tally) {
  monitor.update([&](ProcessStatus& status) {
    tally.settle(status);
    status.checkpointed = now();
    if (commit.transaction > status.last.transaction) status.last = commit;
    if (durable) status.durable_transaction = std::max(status.durable_transaction, commit.transaction);
  });
}

Workers::Workers(Target& target, unsigned count, Monitor& monitor, std::stop_token stop,
                 std::function<void()> on_failure)
    : monitor_(monitor), stop_(std::move(stop)), on_failure_(std::move(on_failure)) {
  std::vector<std::future<std::unique_ptr<TargetSession>>> sessions(count);
  for (auto& session : sessions) session = std::async(std::launch::async, [&] { return target.open_session(); });
  for (auto& session : sessions) {
    Worker& worker = *workers_.emplace_back(std::make_unique<Worker>(session.get()));
    worker.thread = std::jthread([this, &worker](const std::stop_token& own) { serve(worker, own); });
  }
}

Workers::~Workers() {
  std::unique_lock lock(mutex_);
  if (open_ != nullptr) open_->session->interrupt();
  end_open_transaction();
  if (changed_.wait_for(lock, kStopGrace, [&] { return all_idle(); })) return;
  for (const auto& worker : workers_) worker->session->interrupt();
}

std::uint64_t Workers::committed_through() {
  const std::lock_guard lock(mutex_);
  return committed_through_;
}

bool Workers::has_idle() {
  const std::lock_guard lock(mutex_);
  return find_idle() != nullptr;
}

bool Workers::has_work() {
  const std::lock_guard lock(mutex_);
  return !all_idle();
}

void Workers::wait_for_idle() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, stop_, [&] { return find_idle() != nullptr; });
}

void Workers::submit(Job job) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, stop_, [&] { return failed_ || (open_ != nullptr ? !open_->queued : find_idle() != nullptr); });
  if (failed_ || stop_.stop_requested()) return;
  Worker& worker = open_ != nullptr ? *open_ : *find_idle();
  if (open_ == nullptr) {
    worker.busy = true;
    worker.predecessor = last_number_ > committed_through_ ? std::optional(last_ticket_) : std::nullopt;
    last_number_ = job.number;
    last_ticket_ = worker.session->ticket();
  }
  open_ = job.end == Job::End::more ? &worker : nullptr;
  worker.queued = std::move(job);
  lock.unlock();
  worker.has_work.notify_one();
}

void Workers::wait_until_empty() {
  std::unique_lock lock(mutex_);
  const auto has_rows = [](const auto& worker) { return worker->has_rows || worker->queued; };
  changed_.wait(lock, stop_, [&] { return std::ranges::none_of(workers_, has_rows); });
}

std::optional<Failure> Workers::settle() {
  std::unique_lock lock(mutex_);
  end_open_transaction();
  if (!changed_.wait(lock, stop_, [&] { return all_idle(); })) return std::nullopt;
  if (lost_) throw Error(*lost_);
  committed_through_ = last_number_;
  failed_ = false;
  return std::exchange(failure_, std::nullopt);
}

void Workers::forget_routes() {
  for (const auto& worker : workers_) worker->session->forget_routes();
}

void Workers::end_open_transaction() {
  if (open_ == nullptr) return;
  open_->queued = Job{.number = last_number_, .end = Job::End::roll_back};
  std::exchange(open_, nullptr)->has_work.notify_one();
}

void Workers::serve(Worker& worker, const std::stop_token& stop) {
  while (auto job = take_job(worker, stop)) {
    try {
      run_transaction(worker, *job, stop);
    } catch (const std::exception&) {
      record_failure(*job);
      try {
        worker.session->roll_back();
      } catch (const std::exception&) {
        worker.session->interrupt();  // closing the connection gives up its ticket too
      }
      while (job && job->end == Job::End::more) job = take_job(worker, stop);
    }
    const std::lock_guard lock(mutex_);
    worker.busy = worker.has_rows = false;
    changed_.notify_all();
  }
}

void Workers::run_transaction(Worker& worker, Job& job, const std::stop_token& stop) {
  TargetSession& session = *worker.session;
  Tally tally;
  session.begin();
  session.apply(job.plan.free);
  if (worker.predecessor) session.wait_for(*worker.predecessor);
  while (job.end != Job::End::roll_back) {
    apply_in_turn(session, job, tally);
    if (job.end == Job::End::commit) break;
    session.flush();
    job = {};
    job = take_job(worker, stop).value_or(Job{.end = Job::End::roll_back});
  }

  if (job.end == Job::End::roll_back) {
    session.flush();  // its successor relies on its having waited for its own predecessor
    session.roll_back();
  } else {
    session.commit(job.from, job.to, job.durable, job.split);
    report_commit(monitor_, job.to, job.durable, tally);
  }
  const std::lock_guard lock(mutex_);
  committed_through_ = std::max(committed_through_, job.number);
}

std::optional<Job> Workers::take_job(Worker& worker, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (std::exchange(worker.has_rows, false)) changed_.notify_all();
  worker.has_rows = worker.has_work.wait(lock, stop, [&] { return worker.queued.has_value(); });
  if (open_ == &worker) changed_.notify_all();
  return std::exchange(worker.queued, std::nullopt);
}

void Workers::record_failure(const Job& job) {
  Failure failure{job.number, job.from, job.to.transaction + (job.split.to > job.split.from ? 1 : 0), job.exact,
                  current_error()};
  try {
    throw;
  } catch (const Rejection& rejection) {
    failure.transaction = rejection.transaction;
    failure.suspects = {rejection.route};
    failure.state = rejection.state;
  } catch (const std::exception&) {
    // Such as a deadlock while waiting for the batch before: it wants a row that this one has locked.
    for (const NetChanges& table : job.plan.free) {
      if (table.route->has_hidden_dependencies()) failure.suspects.push_back(table.route);
    }
  }
  {
    const std::lock_guard lock(mutex_);
    // All will connect anew, so none has to find out for itself that the network is gone.
    if (failure.error.code == kUnreachable && !lost_) {
      lost_ = failure.error;
      for (const auto& worker : workers_) worker->session->interrupt();
    }
    if (!failure_ || failure.number < failure_->number) failure_ = std::move(failure);
    failed_ = true;
    changed_.notify_all();
  }
  on_failure_();
}

Workers::Worker* Workers::find_idle() {
  const auto idle = std::ranges::find(workers_, false, &Worker::busy);
  return idle == workers_.end() ? nullptr : idle->get();
}

bool Workers::all_idle() const { return std::ranges::none_of(workers_, &Worker::busy); }

}  // namespace cairn::replicat
