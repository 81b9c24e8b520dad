#include "tools/service/restarts.h"

#include <deque>

#include "common/events.h"
#include "common/process/spawn.h"
#include "common/text.h"
#include "common/threads.h"
#include "tools/admin/processes.h"

namespace cairn::service {
namespace {

constexpr std::chrono::milliseconds kLookInterval{250};
constexpr std::size_t kMostDoublings = 12;

struct Attempts {
  std::deque<SteadyClock::time_point> made;
  std::optional<SteadyClock::time_point> down_since;
  bool has_given_up = false;
};

void tell(const Deployment& deployment, log::Level level, const std::string& text) {
  log::write(level, text);
  record_event(deployment, level, text);
}

// In a child, so that the group is no child of the service.
void run(const Deployment& deployment, const Group& group, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {admin::program_folder() / "cairn", "--home", deployment.home()});
  const Finished child = run_captured(arguments, "");
  if (child.status != 0) log::warning("{} did not start: {}", group.title(), child.err);
}

std::optional<RestartRule> rule_for(const Deployment& deployment, const ManagerParameters& manager,
                                    const Group& group) {
  if (running_pid(deployment, group.name)) return std::nullopt;
  const ProcessStatus status = read_status(deployment, group.name);
  if (status.state != ProcessState::abended || status.held_down) return std::nullopt;
  for (const RestartRule& rule : manager.restarts) {
    if (rule.groups.matches(group)) return rule;
  }
  return status.problem && status.problem->code == kAbended ? std::optional(RestartRule{}) : std::nullopt;
}

void restart_if_due(const Deployment& deployment, const Group& group, const RestartRule& rule, Attempts& attempts) {
  const auto present = SteadyClock::now();
  while (!attempts.made.empty() && present - attempts.made.front() > rule.reset) attempts.made.pop_front();
  if (!attempts.down_since) attempts.down_since = present;
  if (attempts.made.size() >= rule.retries) {
    if (std::exchange(attempts.has_given_up, true)) return;
    return tell(deployment, log::Level::warning,
                fmt::format("{} stays down, after {}", group.title(), counted(attempts.made.size(), "restart")));
  }
  if (present - *attempts.down_since < rule.first_wait * (1 << std::min(attempts.made.size(), kMostDoublings))) return;
  attempts.made.push_back(present);
  attempts.down_since.reset();
  attempts.has_given_up = false;
  tell(deployment, log::Level::info,
       fmt::format("Manager restarts {}, attempt {} of {}", group.title(), attempts.made.size(), rule.retries));
  run(deployment, group, {"restart", group.name});
}

}  // namespace

void keep_groups_running(const Deployment& deployment, const ManagerParameters& manager, const std::stop_token& stop) {
  std::map<std::string, Attempts> attempts;
  bool is_first = true;
  repeat_quietly("restart groups", kLookInterval, stop, [&] {
    for (const Group& group : load_groups(deployment)) {
      const auto matches = [&](const GroupPattern& pattern) { return pattern.matches(group); };
      if (is_first && std::ranges::any_of(manager.autostart, matches))
        run(deployment, group, {"shell", "-c", "START ER " + group.name});
      const auto rule = rule_for(deployment, manager, group);
      rule ? restart_if_due(deployment, group, *rule, attempts[group.name]) : attempts[group.name].down_since.reset();
    }
    is_first = false;
  });
}

}  // namespace cairn::service
