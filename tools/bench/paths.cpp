// What a path adds to catching up.
#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "tools/bench/contenders.h"
#include "tools/bench/scenarios.h"
#include "tools/sandbox/relay.h"
#include "tools/sandbox/service.h"

namespace cairn::bench {
namespace {

using namespace std::chrono_literals;

// Two deployments, with TLS between them. Both halves begin stopped.
class FarFlow {
 public:
  FarFlow(Arena& arena, std::chrono::milliseconds round_trip) : arena_(arena), target_(arena.new_target()) {
    if (round_trip > 0ms) relay_.emplace(service_.address().port, round_trip);
    const std::string url = service_.add_user("sender", {"--writes", "bench"}, relay_ ? relay_->port() : 0);
    receiver_.cairn({"start", "bench", "peer", target_.url(), "--no-load"});
    sender_.cairn({"start", "bench", arena.source().url(), url, "--no-load"});
    for (const sandbox::Home* half : {&sender_, &receiver_}) half->cairn({"stop", "bench"});
  }

  double time_catch_up() {
    const double seconds = arena_.time_catch_up(target_, [&] {
      sandbox::Child receiving(receiver_.command("cairn", {"start", "bench"}));
      sender_.cairn({"start", "bench"});
      receiving.finish();
    });
    for (const sandbox::Home* half : {&sender_, &receiver_}) half->cairn({"remove", "bench", "--force"});
    arena_.drop_target(target_);
    return seconds;
  }

 private:
  Arena& arena_;
  sandbox::Database target_;
  sandbox::Home sender_;
  sandbox::Home receiver_;
  sandbox::Service service_{receiver_, "127.0.0.1", {"--tls"}};
  std::optional<sandbox::Relay> relay_;
};

void time_path(const Workload& workload, double scale) {
  constexpr int kRounds = 5;
  Arena arena;
  workload.prepare(arena.source(), scale);
  arena.freeze_target();
  std::list<Flow> local;
  std::list<FarFlow> near;
  std::list<FarFlow> far;
  for (int round = 0; round < kRounds; ++round) {
    local.emplace_back(arena);
    near.emplace_back(arena, 0ms);
    far.emplace_back(arena, 50ms);
  }
  workload.run(arena.source(), scale);
  arena.insert_marker();
  std::array<std::vector<double>, 3> seconds;
  for (; !local.empty(); local.pop_front(), near.pop_front(), far.pop_front()) {
    seconds[0].push_back(arena.time_catch_up(local.front().target(), [&] { local.front().start(); }));
    local.front().drop();
    seconds[1].push_back(near.front().time_catch_up());
    seconds[2].push_back(far.front().time_catch_up());
  }
  arena.check_results();
  const auto median = [&](std::size_t contender) {
    std::ranges::sort(seconds[contender]);
    return seconds[contender][kRounds / 2];
  };
  fmt::print(
      "{}: {:.2f} s in one deployment; {:.2f} s over a path, which costs {:.0f}% of the speed; {:.2f} s with a 50 ms "
      "round trip, which costs {:.0f}% more (goal: under 15% each)\n",
      workload.name, median(0), median(1), 100 * (1 - median(0) / median(1)), median(2),
      100 * (1 - median(1) / median(2)));
}

}  // namespace

void paths(double scale) {
  for (const char* name : {"tpcb", "sysbench", "inserts"}) time_path(workload_named(name), scale);
}

}  // namespace cairn::bench
