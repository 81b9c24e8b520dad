#include "extract/loader.h"

#include <unistd.h>

#include "common/log.h"
#include "common/threads.h"
#include "extract/load_attempt.h"
#include "trail/reader.h"
#include "trail/retention.h"

namespace cairn::extract {
namespace {

using namespace std::chrono_literals;

constexpr auto kPoll = 5ms;
constexpr auto kFirstPause = 200ms;
constexpr auto kLongestPause = 5000ms;

class Hold {
 public:
  explicit Hold(Gate& gate) : gate_(gate) {}
  Hold(const Hold&) = delete;
  ~Hold() { gate_.open(::getpid()); }

 private:
  Gate& gate_;
};

}  // namespace

Loader::Loader(Process& process, trail::Trail trail, Gate& gate, Wakeup& requested)
    : process_(process),
      trail_(std::move(trail)),
      gate_(gate),
      wakeup_(requested),
      patience_(kFirstSnapshotPatience),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Loader::run(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [&] { wakeup_.signal(); });
  for (auto pause = kFirstPause; !stop.stop_requested();) {
    try {
      const auto loads = trail::Load::all(trail_);
      if (const auto request = loads.empty() ? std::nullopt : loads.front().request()) {
        serve(loads.front(), *request, stop);
      } else {
        report({});
        wakeup_.wait_readable(-1, 1s);
      }
      pause = kFirstPause;
    } catch (const std::exception&) {
      if (stop.stop_requested()) return;
      if (current_error().code == kSyncFailed) return process_.abend(current_error());
      report(current_error());
      wakeup_.wait_readable(-1, pause);
      pause = std::min(2 * pause, kLongestPause);
    }
  }
}

void Loader::serve(const trail::Load& load, const trail::LoadRequest& request, const std::stop_token& stop) {
  while (!process_.monitor().snapshot().connected) {
    if (!sleep_unless_stopped(kPoll, stop)) return;
  }
  const trail::SourceIdentity source = trail::Reader(trail_).oldest_header().value().source;
  std::optional<Lanes> lanes(std::in_place, load, request, source, process_.parameters().encrypts);
  if (!lanes->finished()) {
    // A new snapshot is of no use before Replicat has dealt with the last.
    const auto passed_step = [&](std::uint64_t applied) { return applied >= lanes->sent().step; };
    if (!await_replicat(request.replicat, passed_step, stop)) return;
    try {
      if (trail::find_reader(trail_, request.replicat)) attempt(load, request, *lanes, stop);
    } catch (const std::exception&) {
      lanes.emplace(load, request, source, process_.parameters().encrypts);  // which tells Replicat not to wait
      throw;
    }
  }
  const auto has_all = [&](std::uint64_t applied) {
    for (unsigned lane = 0; lane < request.lanes(); ++lane) lanes->has_room(lane);
    return load.is_done_by(applied);
  };
  if (!await_replicat(request.replicat, has_all, stop)) return;
  lanes.reset();
  load.erase();
}

void Loader::attempt(const trail::Load& load, const trail::LoadRequest& request, Lanes& lanes,
                     const std::stop_token& stop) {
  const Endpoint endpoint = process_.endpoint();
  const SourceEngine& engine = source_engine(endpoint);
  std::vector<TableId> tables;
  tables.reserve(request.tables.size());
  for (const trail::LoadTable& table : request.tables) tables.push_back(table.id);
  engine.open_setup(endpoint)->add_tables(load_registration(process_.deployment(), process_.group().name).slot, tables);

  std::unique_ptr<SourceSnapshot> snapshot;
  std::optional<std::uint64_t> step;
  {
    while (!gate_.close(::getpid())) {
      if (!sleep_unless_stopped(kPoll, stop)) return;
    }
    const Hold hold(gate_);
    const auto patience = std::exchange(patience_, next_snapshot_patience(patience_));
    snapshot = engine.open_snapshot(endpoint, patience, stop);
    patience_ = kFirstSnapshotPatience;
    // The next attempt will need the trail from this one's step on.
    if (lanes.sent().as_of == 0) trail::save_reader(trail_, load.reader_name(), {trail_.mark().last_transaction});
    const trail::LoadStep mark{trail::LoadStep::Kind::snapshot, load.id(), ++lanes.sent().attempt};
    lanes.save();
    while (!(step = gate_.advance(::getpid(), {snapshot->csn(), mark, load}, 50ms))) {
      if (stop.stop_requested()) return;
    }
  }
  report({});
  lanes.sent().step = *step;

  send_load({trail_, load, request, lanes, *snapshot, *step, process_.monitor(), process_.parameters()}, stop);
  if (lanes.finished()) trail::erase_reader(trail_, load.reader_name());
}

// Also true once the Replicat has been deleted. False after a stop.
bool Loader::await_replicat(const std::string& replicat, const std::function<bool(std::uint64_t)>& has_come_far_enough,
                            const std::stop_token& stop) const {
  for (auto pause = kPoll; !stop.stop_requested(); pause = std::min(2 * pause, 200ms)) {
    const auto reader = trail::find_reader(trail_, replicat);
    if (!reader || has_come_far_enough(reader->transaction)) return true;
    sleep_unless_stopped(pause, stop);
  }
  return false;
}

void Loader::report(const std::optional<Error>& error) {
  process_.monitor().update([&](ProcessStatus& status) {
    if (error && (!status.load_problem || status.load_problem->message != error->what())) {
      log::warning("the load will go on after: {}", process_.problem_of(*error).error().render());
    }
    status.load_problem = error ? std::optional(process_.problem_of(*error)) : std::nullopt;
  });
}

}  // namespace cairn::extract
