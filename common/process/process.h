// The life of a group's process: its lock, report, status, stop request and reconnections.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>

#include "common/deployment/group.h"
#include "common/language/parameters.h"
#include "common/process/monitor.h"

namespace cairn {

class Process {
 public:
  // The whole of a program's main(). `body` returns once a stop is requested, and throws to abend.
  static int main(GroupKind kind, int argc, char** argv, void (*body)(Process&));

  const Deployment& deployment() const { return deployment_; }
  const Group& group() const { return group_; }
  const Parameters& parameters() const { return parameters_; }
  Monitor& monitor() { return monitor_; }
  std::stop_token stop_token() const { return stop_.get_token(); }
  // Read anew each time, so that a reconnection picks up a changed password.
  Endpoint endpoint() const;

  // Runs `attempt` until a stop is requested, again after each transient error.
  void keep_trying(const std::function<void()>& attempt);

  // Any thread may call it. The body is asked to stop, and the process then abends with this error.
  void abend(const Error& error);
  // With a hint in any case, whose commands name this flow.
  Problem problem_of(const Error& error) const;

  // Runs once a second on the housekeeping thread, and once more after the body has returned.
  void on_tick(std::function<void(const ProcessStatus&)> chore);

  // Runs that chore now.
  void run_chore();
  // Answers the control socket's other requests, on the housekeeping thread.
  void on_request(std::function<std::string(const std::string&)> answer);

 private:
  Process(Deployment deployment, Group group, File lock);

  int run(void (*body)(Process&));
  std::string answer(const std::string& request);
  void configure();
  void tick();
  void count_in_report(const ProcessStatus& status);
  void keep_house(const std::function<void()>& task);
  void save(const ProcessStatus& status);
  void report_end(const ProcessStatus& status) const;

  Deployment deployment_;
  Group group_;
  File lock_;
  Parameters parameters_;
  std::stop_source stop_;

  std::once_flag abended_;
  std::optional<Problem> cause_;

  Monitor monitor_;
  std::mutex chore_mutex_;
  SteadyClock::time_point quiet_until_;
  std::function<void(const ProcessStatus&)> chore_;
  std::function<std::string(const std::string&)> answer_;

  std::deque<std::pair<Timestamp, std::uint64_t>> recent_rows_;
  ProcessStatus saved_;
  std::pair<Timestamp, std::uint64_t> counted_{now(), 0};  // when REPORTCOUNT last spoke, and the rows by then
};

}  // namespace cairn
