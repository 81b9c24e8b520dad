// What Cairn's processes need at the extremes: memory, time to restart, and CPU when there is nothing to do.
#include <fmt/core.h>

#include <thread>

#include "common/text.h"
#include "tools/bench/contenders.h"
#include "tools/bench/scenarios.h"

namespace cairn::bench {
namespace {

using namespace std::chrono_literals;

// An expression for that many bytes that do not compress.
std::string noise(std::uint64_t bytes) {
  return fmt::format("(select string_agg(sha512(float8send(random())), '') from generate_series(1, {}))", bytes / 64);
}

std::string peaks(const Usage& extract, const Usage& replicat) {
  return fmt::format("Extract's peak {}, Replicat's {}", format_bytes(extract.peak_bytes),
                     format_bytes(replicat.peak_bytes));
}

// Runs `workload` while the flow is stopped, and describes the catching up.
std::string catch_up_on(Arena& arena, const std::function<void()>& workload) {
  arena.freeze_target();
  const Flow flow(arena);
  workload();
  arena.insert_marker();
  const double seconds = arena.time_catch_up(flow.target(), [&] { flow.start(); });
  arena.check_results();
  return fmt::format("in {:.1f} s: {}", seconds, peaks(flow.usage("ex"), flow.usage("rp")));
}

std::uint64_t log_to_reread(const Arena& arena) {
  return std::stoull(arena.source().sql("select pg_current_wal_lsn() - restart_lsn from pg_replication_slots"));
}

void crash_and_restart(const Arena& arena, const Flow& flow, std::string_view when) {
  const auto checkpoint = [&] { return flow.target().sql("select max(transaction) from cairn.checkpoint"); };
  std::string applied = checkpoint();
  flow.start();
  sandbox::eventually("Replicat is at work", [&] { return checkpoint() != applied; });
  flow.kill();
  applied = checkpoint();
  const std::uint64_t bytes = flow.trail_bytes();
  const std::uint64_t reread = log_to_reread(arena);
  const Timestamp killed = now();
  arena.source().sql("set synchronous_commit = on; insert into document values (0)");

  const Timestamp began = now();
  flow.start();
  std::optional<double> capturing;
  std::optional<double> applying;
  sandbox::eventually("both go on", [&] {
    if (!capturing && flow.status("ex").last.time > killed) capturing = seconds_between(began, now());
    if (!applying && checkpoint() != applied) applying = seconds_between(began, now());
    return capturing && applying;
  });
  fmt::print(
      "kill -9 of both {}, with a trail of {} and {} of log for the source to read again: the next transaction is "
      "applied in {:.2f} s, and a new commit captured in {:.2f} s (goal: under 2 s)\n",
      when, format_bytes(bytes), format_bytes(reread), *applying, *capturing);
}

}  // namespace

void memory(double scale) {
  const auto rows = static_cast<std::uint64_t>(50'000'000 * scale);
  Arena arena;
  workload_named("inserts").prepare(arena.source(), scale);
  const std::string figures = catch_up_on(arena, [&] {
    arena.source().sql(fmt::format(
        "insert into reading select g, g % 1000, md5(g::text), now(), g % 100000 / 100.0 from generate_series(1, {}) g",
        rows));
  });
  fmt::print("one transaction of {} rows, {} (goal: under 256 MB each)\n", with_commas(rows), figures);
}

void large_value(double scale) {
  const auto bytes = static_cast<std::uint64_t>((200 << 20) * scale);
  for (const int values : {1, 4}) {
    Arena arena;
    arena.source().sql(
        "create table document (id int primary key, body bytea); alter table document alter body set storage external");
    const std::string figures = catch_up_on(arena, [&] {
      arena.source().sql(fmt::format("insert into document values (1, {})", noise(bytes)));
      for (int id = 2; id <= values; ++id) {
        arena.source().sql(fmt::format("insert into document select {}, body from document where id = 1", id));
      }
    });
    fmt::print("{} of {}, {}\n", counted(values, "value"), format_bytes(bytes), figures);
  }
}

void tables(double scale) {
  const int count = std::max(1, static_cast<int>(5000 * scale));
  Arena arena;
  auto connection = arena.source().connect();
  const auto on_each = [&](const char* sql) {
    for (int i = 0; i < count; ++i) connection.execute(fmt::format(fmt::runtime(sql), i));
  };
  on_each(
      R"(create table t{0} (id serial primary key, name text not null, amount numeric, made timestamptz, a int, b int,
                                c int8, note text);
             insert into t{0} (name, amount, made) select md5(g::text), g, now() from generate_series(1, 20) g)");
  const sandbox::Database target = arena.empty_target();
  const sandbox::Home home;
  const Timestamp began = now();
  home.cairn({"start", "bench", arena.source().url(), target.url()});
  home.cairn({"wait", "bench"});
  const double loaded = seconds_between(began, now());
  on_each("insert into t{0} (name) values ('new'); update t{0} set a = 1 where id < 5; delete from t{0} where id = 9");
  home.cairn({"wait", "bench"});
  if (const auto difference = arena.source().difference_from(target)) throw Error(kInternal, *difference);
  fmt::print("{} loaded in {:.1f} s, and then each changed: {} (goal: under 256 MB each)\n", counted(count, "table"),
             loaded, peaks(usage_of(home.status("bench_ex").pid), usage_of(home.status("bench_rp").pid)));
}

void restart(double scale) {
  constexpr int kValueBytes = 64 << 10;
  constexpr int kValuesPerRound = 1024;
  Arena arena;
  arena.source().sql(
      "create table document (id int, body bytea); alter table document alter body set storage external");
  arena.freeze_target();
  const Flow flow(arena);
  auto connection = arena.source().connect();
  // It repeats too far apart for the trail's compression.
  connection.execute("create temp table sample (id int, body bytea)");
  for (int id = 0; id < kValuesPerRound; ++id) {
    connection.execute(fmt::format("insert into sample values ({}, {})", id, noise(kValueBytes)));
  }
  const auto fill_to = [&](double gigabytes) {
    do {
      connection.execute("truncate document; set synchronous_commit = on; insert into document table sample");
    } while (static_cast<double>(flow.fill_trail()) < scale * gigabytes * (1 << 30));
  };
  fill_to(10);
  // A slot's restart point moves only to a list of running transactions, which comes with a checkpoint or every 15 s.
  sandbox::eventually("the slot's restart point has caught up", [&] {
    connection.execute("checkpoint");
    flow.fill_trail();
    return log_to_reread(arena) < (1 << 20);
  });
  crash_and_restart(arena, flow, "after a pause");
  flow.kill();
  fill_to(12);
  crash_and_restart(arena, flow, "in a burst");
}

void idle(double scale) {
  const double seconds = 60 * scale;
  Arena arena;
  for (int i = 0; i < 20; ++i) arena.source().sql(fmt::format("create table t{} (id serial primary key)", i));
  arena.freeze_target();
  const Flow flow(arena);
  arena.insert_marker();
  arena.time_catch_up(flow.target(), [&] { flow.start(); });
  const auto used = [&] {
    double servers = 0;
    for (const auto* side : {&arena.source(), &flow.target()}) {
      for (const auto row :
           side->connect().execute("select pid from pg_stat_activity where application_name ~ '^cairn'")) {
        servers += usage_of(static_cast<int>(row.number(0))).cpu_seconds;
      }
    }
    return std::array{flow.usage("ex").cpu_seconds, flow.usage("rp").cpu_seconds, servers};
  };
  std::this_thread::sleep_for(3s);
  const auto before = used();
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  const auto after = used();
  const auto share = [&](std::size_t place) { return 100 * (after[place] - before[place]) / seconds; };
  fmt::print(
      "idle for {:.0f} s, of one core: Extract {:.2f}%, Replicat {:.2f}%, their backends {:.2f}% (goal: under 1%)\n",
      seconds, share(0), share(1), share(2));
}

}  // namespace cairn::bench
