#include "tools/admin/wait.h"

#include <thread>

#include "common/log.h"
#include "common/text.h"
#include "tools/admin/health.h"
#include "tools/admin/processes.h"

namespace cairn::admin {
namespace {

using namespace std::chrono_literals;

class Waiter {
 public:
  Waiter(const Deployment& deployment, const Flow& flow, std::optional<double> timeout_seconds)
      : deployment_(deployment), flow_(flow), timeout_seconds_(timeout_seconds) {}

  Csn run() {
    look();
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
    const std::uint64_t last = extract_.last.transaction;
    while (!replicat_.connected || replicat_.durable_transaction < last) {
      pause(describe(flow_.replicat, replicat_,
                     fmt::format("has applied up to transaction {} of {}", replicat_.last.transaction, last)));
    }
    if (!coverage.not_in_log.empty()) {
      log::warning("unlogged tables cannot be replicated: {}", list_tables(coverage.not_in_log));
    }
    if (const auto errors = coverage_errors(flow_.extract.name, coverage); !errors.empty()) throw Error(errors.front());
    return goal;
  }

 private:
  static std::string describe(const Group& group, const ProcessStatus& status, const std::string& progress) {
    if (!status.problem) return fmt::format("{} {}.", group.title(), progress);
    return fmt::format("{} keeps trying: {}. {}", group.title(), status.problem->message, status.problem->detail);
  }

  void look() {
    extract_ = read_status(deployment_, flow_.extract.name);
    replicat_ = read_status(deployment_, flow_.replicat.name);
    const std::pair<const Group&, const ProcessStatus&> both[] = {{flow_.extract, extract_},
                                                                  {flow_.replicat, replicat_}};
    for (const auto& [group, status] : both) {
      if (status.state == ProcessState::abended) throw abend_error(deployment_, group, status);
    }
    for (const auto& [group, status] : both) {
      if (status.state != ProcessState::stopped) continue;
      throw Error(kWrongState, fmt::format("{} is stopped", group.title()), "", "Run: cairn start " + flow_.name);
    }
  }

  // Short at first, since most waits are; longer later, to leave the processor to the flow.
  void pause(const std::string& reason) {
    const std::chrono::duration<double> waited = SteadyClock::now() - began_;
    if (timeout_seconds_ && waited.count() >= *timeout_seconds_) {
      throw Error(kTimedOut, fmt::format("flow {} did not catch up within {} s", flow_.name, *timeout_seconds_), reason,
                  fmt::format("Wait longer, or watch it with: cairn status {} --watch", flow_.name));
    }
    std::this_thread::sleep_for(std::clamp<std::chrono::duration<double>>(waited / 50, 1ms, 50ms));
    look();
  }

  const Deployment& deployment_;
  const Flow& flow_;
  std::optional<double> timeout_seconds_;
  SteadyClock::time_point began_ = SteadyClock::now();
  ProcessStatus extract_;
  ProcessStatus replicat_;
};

}  // namespace

Csn wait_for_flow(const Deployment& deployment, const Flow& flow, std::optional<double> timeout_seconds) {
  return Waiter(deployment, flow, timeout_seconds).run();
}

}  // namespace cairn::admin
