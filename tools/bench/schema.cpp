// What the event triggers cost the application.
#include <fmt/core.h>

#include "common/text.h"
#include "tools/bench/contenders.h"
#include "tools/bench/scenarios.h"

namespace cairn::bench {
namespace {

constexpr int kSamples = 200;

// The median, in milliseconds.
double time_alter(const sandbox::Database& source, int tables, std::string_view column, bool new_sessions) {
  std::vector<double> times;
  auto connection = source.connect();
  for (int i = 0; i < kSamples; ++i) {
    if (new_sessions) connection = source.connect();
    const auto began = SteadyClock::now();
    connection.execute(fmt::format("alter table t{} add {}{} int default 1", i * 37 % tables, column, i));
    times.push_back(std::chrono::duration<double, std::milli>(SteadyClock::now() - began).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

void ddl(double scale) {
  const int tables = std::max(1, static_cast<int>(5000 * scale));
  Arena arena;
  auto connection = arena.source().connect();
  for (int i = 0; i < tables; ++i) {
    connection.execute(fmt::format("create table t{} (id int primary key, amount int8, made timestamptz)", i));
  }
  arena.source().sql("vacuum analyze");
  const double plain = time_alter(arena.source(), tables, "a", false);
  const double plain_first = time_alter(arena.source(), tables, "b", true);
  arena.freeze_target();
  const Flow flow(arena);
  const double followed = time_alter(arena.source(), tables, "c", false);
  const double followed_first = time_alter(arena.source(), tables, "d", true);
  arena.insert_marker();
  const double seconds = arena.time_catch_up(flow.target(), [&] { flow.start(); });
  fmt::print(
      "ALTER TABLE among {} tables: {:.1f} ms without Cairn, {:.1f} ms with it (goal: under 10 ms more); as a "
      "session's first, {:.1f} ms and {:.1f} ms; {} of them replicated in {:.1f} s\n",
      with_commas(tables), plain, followed, plain_first, followed_first, 2 * kSamples, seconds);
}

}  // namespace cairn::bench
