#include "tools/bench/scenarios.h"

#include <fmt/core.h>

#include <list>
#include <thread>

#include "common/text.h"
#include "tools/bench/contenders.h"
#include "tools/sandbox/relay.h"

namespace cairn::bench {
namespace {

using namespace std::chrono_literals;

// The subscription in each of its settings.
class Peers {
 public:
  explicit Peers(Arena& arena)
      : peers_{{"text", {arena, "binary = false, streaming = off"}},
               {"binary", {arena, "binary = true, streaming = off"}},
               {"streamed binary",
                {arena, std::string("binary = true, streaming = ") +
                            (arena.source().connect().server_version() >= 160000 ? "parallel" : "on")}}} {}

  std::pair<double, std::string_view> best_time(Arena& arena) const {
    std::pair<double, std::string_view> best{1e9, ""};
    for (const auto& peer : peers_) {
      best = std::min(best, {arena.time_catch_up(peer.second.target(), [&] { peer.second.start(); }), peer.first});
      peer.second.drop();
    }
    return best;
  }

 private:
  std::pair<std::string_view, Subscription> peers_[3];
};

struct Percentiles {
  double median;
  double p99;
};

// From the source's reply to COMMIT until a query on the target finds the row, in milliseconds.
Percentiles measure_latency(const Arena& arena, const sandbox::Database& target, int first, int samples) {
  constexpr int kWarmUp = 200;
  auto writer = arena.source().connect();
  auto reader = target.connect();
  writer.execute("set synchronous_commit = on");
  writer.prepare("write", "insert into marker values ($1)");
  reader.execute("set enable_seqscan = off");
  reader.prepare("read", "select from marker where id = $1");
  std::vector<double> delays;
  auto due = SteadyClock::now();
  for (int i = 0; i < kWarmUp + samples; ++i) {
    std::this_thread::sleep_until(due += 2ms);
    const std::vector<std::string> id{std::to_string(first + i)};
    writer.query_prepared("write", id);
    const auto committed = SteadyClock::now();
    sandbox::eventually("a row arrives", [&] { return !reader.query_prepared("read", id).empty(); }, 60s, 1us);
    if (i == 0) due = SteadyClock::now();  // the first row waits for the contender to start
    if (i >= kWarmUp)
      delays.push_back(std::chrono::duration<double, std::milli>(SteadyClock::now() - committed).count());
  }
  std::ranges::sort(delays);
  return {delays[delays.size() / 2], delays[delays.size() * 99 / 100]};
}

}  // namespace

void print_catch_up_heading() {
  fmt::print("{:<12} {:>22} {:>8} {:>7} {:>6} {:>12} {:>10} {:>8} {:>14}\n", "workload", "subscription", "Cairn",
             "ratio", "goal", "apply alone", "Cairn CPU", "peak", "trail/WAL B/row");
}

void catch_up(const Workload& workload, double scale) {
  Arena arena;
  workload.prepare(arena.source(), scale);
  arena.freeze_target();
  const Peers peers(arena);
  const Flow whole(arena);
  const Flow apply_alone(arena);

  const std::string wal_before = arena.source().sql("select pg_current_wal_insert_lsn()");
  workload.run(arena.source(), scale);
  arena.insert_marker();
  const double wal_bytes = std::stod(arena.source().sql(fmt::format("select pg_current_wal_lsn() - '{}'", wal_before)));

  const auto best = peers.best_time(arena);
  const double cairn = arena.time_catch_up(whole.target(), [&] { whole.start(); });
  const Usage extract = whole.usage("ex");
  const Usage replicat = whole.usage("rp");
  const auto rows = static_cast<double>(whole.status("rp").rows);
  whole.drop();
  const auto trail_bytes = static_cast<double>(apply_alone.fill_trail());
  const double alone = arena.time_catch_up(apply_alone.target(), [&] { apply_alone.start(); });
  arena.check_results();

  fmt::print("{:<12} {:>15} {:>4.2f} s {:>6.2f} s {:>6.2f}x {:>5}x {:>10.2f} s {:>8.2f} s {:>8} {:>9.0f}/{:.0f}\n",
             workload.name, best.second, best.first, cairn, best.first / cairn, workload.goal, alone,
             extract.cpu_seconds + replicat.cpu_seconds,
             format_bytes(std::max(extract.peak_bytes, replicat.peak_bytes)), trail_bytes / rows, wal_bytes / rows);
}

void latency(double scale) {
  const int samples = std::max(100, static_cast<int>(5000 * scale));
  Arena arena;
  arena.freeze_target();
  const Subscription subscription(arena, "binary = true");
  subscription.start();
  const Percentiles peer = measure_latency(arena, subscription.target(), 0, samples);
  subscription.drop();
  const Flow flow(arena);
  flow.start();
  const Percentiles cairn = measure_latency(arena, flow.target(), 10 * samples + 1000, samples);
  fmt::print(
      "latency at 500 transactions/s: subscription median {:.2f} ms, p99 {:.2f} ms; Cairn median {:.2f} ms, "
      "p99 {:.2f} ms; medians {:.2f}x (goal: at most 3x)\n",
      peer.median, peer.p99, cairn.median, cairn.p99, cairn.median / peer.median);
}

void distance(double scale) {
  const Workload& workload = workload_named("sysbench");
  Arena arena;
  workload.prepare(arena.source(), scale);
  arena.freeze_target();
  const sandbox::Relay relay(arena.target_port(), 5ms);
  // Large batches leave one worker little to wait for, so more can gain only as many cores as are free.
  constexpr int kBatchRows[] = {20'000, 1000};
  std::list<Flow> flows;
  for (const int rows : kBatchRows) {
    for (const int workers : {1, 4}) {
      flows.emplace_back(arena, relay.port(), fmt::format("GROUPTRANSOPS {}\nAPPLY_PARALLELISM {}\n", rows, workers));
    }
  }
  workload.run(arena.source(), scale);
  arena.insert_marker();
  std::vector<double> seconds;
  for (const Flow& flow : flows) {
    flow.fill_trail();
    seconds.push_back(arena.time_catch_up(flow.target(), [&] { flow.start(); }));
    flow.drop();
  }
  arena.check_results();
  for (std::size_t i = 0; i < seconds.size(); i += 2) {
    fmt::print(
        "{} applied across a 5 ms round trip, in batches of {} rows: one worker {:.2f} s, four {:.2f} s; "
        "{:.2f}x (goal: 2x)\n",
        workload.name, with_commas(kBatchRows[i / 2]), seconds[i], seconds[i + 1], seconds[i] / seconds[i + 1]);
  }
}

// Every hundredth row is on the target already, as after a load without a snapshot.
void collisions(double scale) {
  const Workload& workload = workload_named("inserts");
  Arena arena;
  workload.prepare(arena.source(), scale);
  arena.freeze_target();
  const std::string rules[] = {"", "HANDLECOLLISIONS", "REPERROR (DEFAULT, DISCARD)"};
  std::list<Flow> flows;
  for (const std::string& rule : rules) flows.emplace_back(arena, std::nullopt, rule + '\n');
  workload.run(arena.source(), scale);
  arena.insert_marker();
  const std::string overlap = arena.source().sql("select json_agg(reading) from reading where id % 100 = 0");
  std::vector<double> seconds;
  for (const Flow& flow : flows) {
    if (!seconds.empty()) {
      flow.target().connect().query("insert into reading select * from json_populate_recordset(null::reading, $1)",
                                    {overlap});
    }
    seconds.push_back(arena.time_catch_up(flow.target(), [&] { flow.start(); }));
    flow.drop();
  }
  arena.check_results();
  for (std::size_t i = 1; i < seconds.size(); ++i) {
    fmt::print("{} with 1% colliding under {}: {:.2f} s against {:.2f} s without; {:.2f} of the speed (goal: 0.5)\n",
               workload.name, rules[i], seconds[i], seconds[0], seconds[0] / seconds[i]);
  }
}

// Each flow has a source of its own, since a mapping may make that log more.
void mapping(double scale) {
  const auto time = [&](const std::string& filtered) {
    const Workload& workload = workload_named("tpcb");
    Arena arena;
    workload.prepare(arena.source(), scale);
    arena.freeze_target();
    const Flow flow(arena, std::nullopt,
                    filtered.empty() ? ""
                                     : fmt::format(R"(
MAP public.pgbench_accounts, TARGET public.accounts, FILTER ({} > 0), COLMAP (USEDEFAULTS, cents = @COMPUTE (abalance * 100),
    standing = @IF (abalance < 0, 'owes', 'fine'), label = @STRCAT ('no. ', aid));
)",
                                                   filtered));
    if (!filtered.empty()) {
      flow.target().sql(
          "alter table pgbench_accounts rename to accounts; alter table accounts add cents bigint, add standing text, "
          "add label text");
      flow.prepare_source();
    }
    workload.run(arena.source(), scale);
    arena.insert_marker();
    const double seconds = arena.time_catch_up(flow.target(), [&] { flow.start(); }, filtered.empty() ? "" : R"(
        delete from accounts where abalance <> 0 and (cents, standing, label) is distinct from (abalance * 100, case when abalance < 0 then 'owes' else 'fine' end, 'no. ' || aid);
        alter table accounts drop cents, drop standing, drop label; alter table accounts rename to pgbench_accounts)");
    arena.check_results();
    return seconds;
  };
  const double plain = time("");
  for (const auto& [column, what] : {std::pair{"aid", "its key"}, {"bid", "another column"}}) {
    const double mapped = time(column);
    fmt::print(
        "tpcb with a rename, three functions and a filter on {}: {:.2f} s against {:.2f} s without; {:.2f} of the "
        "speed (goal: 0.8)\n",
        what, mapped, plain, plain / mapped);
  }
}

void split(double scale) {
  const Workload& workload = workload_named("big-update");
  Arena arena;
  workload.prepare(arena.source(), scale);
  arena.freeze_target();
  const Peers peers(arena);
  const Flow whole(arena);
  const Flow parts(arena, std::nullopt, "SPLIT_TRANS_RECS 100000\n");
  workload.run(arena.source(), scale);
  arena.insert_marker();
  const auto [peer, name] = peers.best_time(arena);
  const double unsplit = arena.time_catch_up(whole.target(), [&] { whole.start(); });
  whole.drop();
  const double cairn = arena.time_catch_up(parts.target(), [&] { parts.start(); });
  arena.check_results();
  fmt::print(
      "big-update with SPLIT_TRANS_RECS: {:.2f} s; without, {:.2f} s; {} subscription {:.2f} s; {:.2f}x (goal: 2x)\n",
      cairn, unsplit, name, peer, peer / cairn);
}

void logdump(double scale) {
  const Workload& workload = workload_named("tpcb");
  Arena arena;
  workload.prepare(arena.source(), scale);
  arena.freeze_target();
  const Flow flow(arena);
  workload.run(arena.source(), scale);
  arena.insert_marker();
  flow.fill_trail();
  const auto began = SteadyClock::now();
  flow.count_trail();
  const std::chrono::duration<double> took = SteadyClock::now() - began;
  flow.stop();
  const std::uint64_t rows = flow.status("ex").rows;
  fmt::print("logdump counts {} of tpcb in {}: {:.1f} million a second (goal: 2)\n", counted(rows, "row"),
             format_seconds(took.count()), static_cast<double>(rows) / took.count() / 1e6);
}

}  // namespace cairn::bench
