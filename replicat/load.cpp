#include "replicat/load.h"

#include <set>

#include "common/log.h"
#include "common/random.h"
#include "common/text.h"
#include "common/threads.h"
#include "replicat/row_loader.h"
#include "replicat/schema_applier.h"
#include "trail/reader.h"
#include "trail/retention.h"

namespace cairn::replicat {
namespace {

using trail::LoadStep;
using trail::RecordKind;

// A table has no index yet, so each set of deletes may scan it.
constexpr std::size_t kDeleteBytes = 8 << 20;

// What the lanes' threads share.
class Common {
 public:
  explicit Common(const LoadJob& given)
      : job(given), mapping_(job.parameters, job.target.catalog(), job.monitor, false) {
    for (const trail::LoadTable& table : job.pending.request.tables) spared_[table.id] = table.spared;
  }

  std::vector<const Route*> routes(const TableDef& table) {
    const std::lock_guard lock(mutex_);
    const std::vector<TableName>& spared = spared_[table.id];
    std::vector<const Route*> loaded;
    for (const Route& route : mapping_.routes(table)) {
      if (!contains(spared, route.target->name)) loaded.push_back(&route);
    }
    return loaded;
  }

  LaneSession open_lane(unsigned lane, std::uint64_t incarnation) {
    const std::lock_guard lock(mutex_);
    return job.target.open_lane(lane, incarnation);
  }

  void report(const LoadStep& step, Tally& tally) {
    job.monitor.update([&](ProcessStatus& status) {
      tally.settle(status);
      status.checkpointed = now();
      if (step.total_bytes == 0) return;
      LoadProgress& load = *status.load;
      if (!first_bytes_ || step.kind == LoadStep::Kind::opening) {
        first_bytes_ = load.bytes = step.sent_bytes;
        began_ = now();
      }
      load.rows = std::max(load.rows, step.sent_rows);
      load.bytes = std::max(load.bytes, step.sent_bytes);
      load.total_bytes = step.total_bytes;
      const auto copied = static_cast<double>(load.bytes - *first_bytes_);
      load.bytes_per_second = copied / std::max(seconds_between(began_, now()), 0.001);
    });
  }

  const LoadJob& job;

 private:
  std::mutex mutex_;
  Mapping mapping_;
  std::map<TableId, std::vector<TableName>> spared_;
  std::optional<std::uint64_t> first_bytes_;
  Timestamp began_{};
};

class Lane {
 public:
  Lane(Common& common, unsigned number)
      : common_(common), number_(number), trail_(common.job.pending.load.lane(number)), reader_(trail_) {}

  // Returns whether the attempt finished in this lane.
  bool run(const std::stop_token& stop) {
    auto [session, applied] = common_.open_lane(number_, reader_.mark().incarnation);
    session_ = std::move(session);
    applied_ = applied;
    const std::stop_callback on_stop(stop, [&] {
      session_->interrupt();
      reader_.wake();
    });
    trail::save_reader(trail_, common_.job.group.name, {applied_, true});
    reader_.seek_after(applied_);
    while (!stop.stop_requested()) {
      const trail::Record* record = reader_.next();
      if (record == nullptr) {
        reader_.wait(std::chrono::seconds(1));
      } else if (record->kind == RecordKind::commit && ends_attempt()) {
        // It stays beyond the checkpoint, to be found again after a crash.
        session_.reset();
        return step_.kind == LoadStep::Kind::finished && step_.attempt == common_.job.attempt;
      } else {
        take(*record);
      }
    }
    return false;
  }

 private:
  bool ends_attempt() const { return step_.kind >= LoadStep::Kind::paused && step_.attempt >= common_.job.attempt; }

  void take(const trail::Record& record) {
    switch (record.kind) {
      case RecordKind::change: return take_change(*record.table, record.change);
      case RecordKind::truncate: return clear(record.truncated);
      case RecordKind::load_step: step_ = record.step; return;
      case RecordKind::commit: return commit(record.commit);
      case RecordKind::abandon:
        forget_rows();
        tally_.clear();
        if (std::exchange(open_, false)) session_->roll_back();
        return;
      default: return;
    }
  }

  void take_change(const TableDef& table, const Change& change) {
    const bool inserts = change.operation == Operation::insert;
    if (&table != table_ || inserts != inserts_ || arena_.bytes() > (inserts ? kLoadedAtOnce : kDeleteBytes)) flush();
    table_ = &table;
    inserts_ = inserts;
    rows_.push_back(arena_.keep(change.locator()));
  }

  void clear(std::span<const TableDef* const> tables) {
    std::vector<const Route*> routes;
    std::set<std::uint64_t> targets;
    for (const TableDef* table : tables) {
      for (const Route* route : common_.routes(*table)) {
        if (!route->share.empty() || targets.insert(route->target->id).second) routes.push_back(route);
      }
    }
    if (!routes.empty()) session().truncate(routes);
  }

  void flush() {
    if (rows_.empty()) return;
    for (const Route* route : common_.routes(*table_)) {
      if (inserts_) {
        load_rows(session(), *route, rows_, common_.job.header, tally_);
      } else {
        remove_keys(session(), *route, rows_);
      }
    }
    forget_rows();
  }

  void forget_rows() {
    rows_.clear();
    arena_ = {};
  }

  void commit(const Commit& commit) {
    flush();
    session().commit(applied_, commit, true);
    open_ = false;
    applied_ = commit.transaction;
    common_.report(step_, tally_);
    // Extract purges by whole segments.
    if (std::exchange(segment_, reader_.location().segment) == reader_.location().segment) return;
    trail::save_reader(trail_, common_.job.group.name, {applied_, true});
  }

  TargetSession& session() {
    if (!std::exchange(open_, true)) session_->begin();
    return *session_;
  }

  Common& common_;
  unsigned number_;
  trail::Trail trail_;
  trail::Reader reader_;
  std::unique_ptr<TargetSession> session_;
  bool open_ = false;
  std::uint64_t applied_ = 0;
  std::uint32_t segment_ = 0;
  LoadStep step_;
  Tally tally_;

  const TableDef* table_ = nullptr;
  bool inserts_ = false;
  Arena arena_;
  std::vector<Row> rows_;
};

}  // namespace

bool apply_load(const LoadJob& job, const std::stop_token& stop) {
  const trail::LoadRequest& request = job.pending.request;
  log::info("load {}: attempt {} at {}", job.pending.load.id(), job.attempt, counted(request.tables.size(), "table"));
  job.monitor.update([](ProcessStatus& status) { status.load = status.load.value_or(LoadProgress{}); });
  Common common(job);
  std::deque<Lane> lanes;  // routes point into their readers
  for (unsigned number = 0; number < request.lanes(); ++number) lanes.emplace_back(common, number);
  std::atomic<bool> whole = lanes.front().run(stop);
  in_parallel(request.lanes() - 1, stop, [&](unsigned worker, const std::stop_token& lane_stop) {
    if (!lanes[worker + 1].run(lane_stop)) whole = false;
  });
  if (!whole) return false;

  job.monitor.update([](ProcessStatus& status) {
    status.load->bytes = status.load->total_bytes;
    status.load->indexing = true;
  });
  std::set<TableName> copied;
  for (const trail::LoadTable& table : request.tables) {
    if (table.keys.empty()) copied.insert(table.targets.begin(), table.targets.end());
  }
  log::info("load {}: all rows are there", job.pending.load.id());
  job.target.finish_load({job.pending.load.folder(),
                          {copied.begin(), copied.end()},
                          request.effort.workers,
                          job.pending.load.description_if_altered(),
                          schema_context(job.group, job.parameters, job.monitor)},
                         stop);
  return true;
}

}  // namespace cairn::replicat
