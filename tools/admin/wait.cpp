#include "tools/admin/wait.h"

#include <thread>

#include "common/process/control.h"
#include "common/random.h"
#include "common/text.h"
#include "tools/admin/groups.h"
#include "tools/admin/health.h"
#include "tools/admin/loads.h"
#include "tools/admin/processes.h"

namespace cairn::admin {
namespace {

using namespace std::chrono_literals;

// A path whose error has just been mended connects again within this.
constexpr auto kLongestRetry = 7s;

class Waiter {
 public:
  Waiter(const Deployment& deployment, const Flow& flow, const Patience& patience, bool needs_extract = true)
      : deployment_(deployment), flow_(flow), patience_(patience), needs_extract_(needs_extract) {
    look();
  }

  void await_loads() {
    for (const trail::PendingLoad& pending : pending_loads(deployment_, flow_)) {
      while (!pending.load.is_done_by(replicat_.durable_transaction)) {
        const auto& problem = extract_.load_problem;
        if (problem && !problem->error().transient()) {
          throw Error(problem->code, "the load cannot go on: " + problem->message, problem->detail, problem->hint);
        }
        pause(extract_.problem ? describe(flow_.extract, extract_, "")
              : problem        ? fmt::format("The load waits: {}. {}", problem->message, problem->detail)
                               : describe(applier_, replicat_, "is loading"));
      }
    }
  }

  // A receiving half knows of the source only what its sender has captured.
  Csn await_sender() {
    trail::LinkState link = trail::read_link_state(deployment_, flow_.link);
    for (; !link.connected() || link.told <= asked_; link = trail::read_link_state(deployment_, flow_.link)) {
      pause(fmt::format("Path {} is not connected{}.", flow_.link, link.problem ? ": " + link.problem->message : ""));
    }
    await_loads();
    await_replicat(link.written, true);
    await_indexes();
    return replicat_.last.csn;
  }

  Heartbeat trace() {
    const std::uint64_t tracer = random_id();
    const Path socket = deployment_.process_file(flow_.extract.name, "socket");
    while (!extract_.connected || ask_process(socket, fmt::format("beat {}", tracer)).value_or("busy") == "busy")
      pause(describe(flow_.extract, extract_, "does not answer"));
    while (!replicat_.tracer || replicat_.tracer->tracer != tracer)
      pause(describe(applier_, replicat_, "has not come to the tracer"));
    return *replicat_.tracer;
  }

  Csn await_source() {
    std::unique_ptr<extract::SourceSetup> source;
    Csn goal{};
    while (!source) {
      try {
        auto opened = open_source(deployment_, load_registration(deployment_, flow_.extract.name).login);
        goal = opened->current_csn();
        source = std::move(opened);
      } catch (const Error& error) {
        if (!error.transient()) throw;
        pause(fmt::format("{}. {}", error.what(), error.detail));
      }
    }
    const Coverage coverage = check_coverage(deployment_, flow_.extract.name, *source);
    source.reset();

    look();
    while (!extract_.connected || extract_.captured_through < goal) {
      pause(describe(
          flow_.extract, extract_,
          fmt::format("has captured up to CSN {} of {}", format_csn(extract_.captured_through), format_csn(goal))));
    }
    await_replicat(extract_.last.transaction, true);
    await_indexes();
    if (const auto errors = coverage_errors(flow_.extract.name, coverage); !errors.empty()) throw Error(errors.front());
    return goal;
  }

  void await_replicat(std::uint64_t last, bool durable) {
    while (!replicat_.connected || (durable ? replicat_.durable_transaction : replicat_.last.transaction) < last) {
      pause(describe(applier_, replicat_,
                     fmt::format("has applied up to transaction {} of {}", replicat_.last.transaction, last)));
    }
  }

 private:
  void await_indexes() {
    while (replicat_.index_builds > 0) pause(describe(applier_, replicat_, "is building an index"));
  }

  static std::string describe(const Group& group, const ProcessStatus& status, const std::string& progress) {
    if (!status.problem) return fmt::format("{} {}.", group.title(), progress);
    return fmt::format("{} keeps trying: {}. {}", group.title(), status.problem->message, status.problem->detail);
  }

  void look() {
    std::vector<std::pair<const Group*, ProcessStatus>> needed;
    if (!flow_.receives()) extract_ = read_status(deployment_, flow_.extract.name);
    if (!flow_.receives() && needs_extract_) needed.emplace_back(&flow_.extract, extract_);
    if (flow_.path) needed.emplace_back(&*flow_.path, read_status(deployment_, flow_.link));
    replicat_ = applier_status(deployment_, flow_, asked_);
    needed.emplace_back(&applier_, replicat_);
    const auto is_far = [&](const Group* group) { return group == &applier_ && flow_.sends(); };
    for (const auto& [group, status] : needed) {
      if (status.state != ProcessState::abended) continue;
      Error error = abend_error(deployment_, *group, status);
      if (is_far(group)) error.detail = status.problem.value_or(Problem{}).detail;
      throw Error(error);
    }
    for (const auto& [group, status] : needed) {
      if (status.state != ProcessState::stopped) continue;
      throw Error(kWrongState, fmt::format("{} is stopped", group->title()), "",
                  is_far(group) ? "Start it in the other deployment." : "Run: cairn start " + flow_.name);
    }
  }

  // Short at first, since most waits are; longer later, to leave the processor to the flow.
  void pause(const std::string& reason) {
    const std::chrono::duration<double> waited = SteadyClock::now() - began_;
    if (patience_.stop.stop_requested() || (patience_.seconds && waited.count() >= *patience_.seconds)) {
      throw Error(kTimedOut,
                  fmt::format("flow {} did not catch up within {:.3g} s", flow_.name,
                              patience_.seconds.value_or(waited.count())),
                  reason, fmt::format("Wait longer, or watch it with: cairn status {} --watch", flow_.name));
    }
    const auto problem = flow_.link.empty() || waited < kLongestRetry
                             ? std::nullopt
                             : trail::read_link_state(deployment_, flow_.link).problem;
    if (problem && (problem->code == kPeerStuck || !problem->error().transient())) throw problem->error();
    if (patience_.meanwhile) patience_.meanwhile();
    std::this_thread::sleep_for(std::clamp<std::chrono::duration<double>>(waited / 50, 1ms, 50ms));
    look();
  }

  const Deployment& deployment_;
  const Flow& flow_;
  const Patience& patience_;
  bool needs_extract_;
  Group applier_ = flow_.sends() ? Group{"beyond path " + flow_.link, GroupKind::replicat} : flow_.replicat;
  SteadyClock::time_point began_ = SteadyClock::now();
  Timestamp asked_ = now();
  ProcessStatus extract_;
  ProcessStatus replicat_;
};

}  // namespace

void wait_for_loads(const Deployment& deployment, const Flow& flow, const Patience& patience) {
  Waiter(deployment, flow, patience).await_loads();
}

Csn wait_for_flow(const Deployment& deployment, const Flow& flow, const Patience& patience) {
  Waiter waiter(deployment, flow, patience);
  if (flow.receives()) return waiter.await_sender();
  waiter.await_loads();
  return waiter.await_source();
}

Heartbeat trace_flow(const Deployment& deployment, const Flow& flow, const Patience& patience) {
  require_live(flow);
  if (flow.receives())
    throw Error(kWrongState, "a tracer starts at the source", "", "Run this in the deployment that sends the flow.");
  return Waiter(deployment, flow, patience).trace();
}

void wait_for_trail(const Deployment& deployment, const Flow& flow, const Patience& patience) {
  Waiter(deployment, flow, patience, false)
      .await_replicat(trail_named(deployment, flow.replicat.trail).mark().last_transaction, true);
}

void wait_for_transaction(const Deployment& deployment, const Flow& flow, std::uint64_t transaction,
                          const Patience& patience) {
  Waiter(deployment, flow, patience).await_replicat(transaction, false);
}

}  // namespace cairn::admin
