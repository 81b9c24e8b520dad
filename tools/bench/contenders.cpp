#include "tools/bench/contenders.h"

#include <fmt/core.h>

#include <unistd.h>

#include <ctime>
#include <fstream>

#include "common/clock.h"
#include "tools/admin/groups.h"

namespace cairn::bench {
using namespace std::chrono_literals;
using sandbox::Database;

sandbox::Cluster::Settings server_settings(bool is_source) {
  return {{"shared_buffers", "2GB"},
          {"max_wal_size", "8GB"},
          {"checkpoint_timeout", "1h"},
          {"autovacuum", "off"},
          // The workload is not timed.
          {"synchronous_commit", is_source ? "off" : "on"},
          // Otherwise the launcher may sit on an enabled subscription for five seconds.
          {"wal_retrieve_retry_interval", "1ms"}};
}

Arena::Arena()
    : sources_(server_settings(true)), targets_(server_settings(false)), source_(sources_.create_database("bench")) {}

void Arena::freeze_target() {
  source_.sql("create table marker (id int primary key); create extension pg_prewarm");
  const Database pristine = targets_.create_database("pristine");
  source_.copy_to(pristine);
  source_.sql("vacuum analyze");
  pristine.sql("vacuum analyze");
  source_.sql("create publication everything for tables in schema public");
}

Database Arena::new_target() { return targets_.create_database(fmt::format("copy{}", ++copies_), "pristine"); }

void Arena::insert_marker() const { source_.sql("set synchronous_commit = on; insert into marker values (0)"); }

double Arena::time_catch_up(const Database& target, const std::function<void()>& start, const std::string& restore) {
  target.sql(
      "select pg_prewarm(oid) from pg_class where relnamespace = 'public'::regnamespace and relkind in ('r', 'i')");
  source_.sql("checkpoint");
  target.sql("checkpoint");
  ::sync();  // or this contender would pay for the disk writes of the one before
  auto watcher = target.connect();
  watcher.prepare("marker", "select from marker");

  const auto began = SteadyClock::now();
  start();
  sandbox::eventually("the marker arrives", [&] { return !watcher.query_prepared("marker", {}).empty(); }, 1h, 3ms);
  const std::chrono::duration<double> took = SteadyClock::now() - began;
  if (!restore.empty()) target.sql(restore);
  results_.push_back(target.digest());
  return took.count();
}

void Arena::check_results() const {
  for (const auto& result : results_) {
    if (result != results_.front()) throw Error(kInternal, "the contenders' targets differ");
  }
  if (const auto difference = source_.difference_from(results_.front())) throw Error(kInternal, *difference);
}

Subscription::Subscription(Arena& arena, const std::string& options) : arena_(arena), target_(arena.new_target()) {
  target_.sql(fmt::format(
      "create subscription {} connection '{}' publication everything with (copy_data = false, enabled = false, {})",
      target_.name(), arena.source().url(), options));
}

void Subscription::start() const { target_.sql(fmt::format("alter subscription {} enable", target_.name())); }

void Subscription::drop() const {
  target_.sql("drop subscription " + target_.name());
  arena_.drop_target(target_);
}

Flow::Flow(Arena& arena, std::optional<int> port, const std::string& parameters)
    : arena_(arena), target_(arena.new_target()) {
  home_.cairn({"start", "bench", arena.source().url(), Database(port.value_or(target_.port()), target_.name()).url(),
               "--no-load"});
  home_.cairn({"stop", "bench"});
  std::string text = read_file(home_.deployment().parameter_file("bench_rp"));
  home_.write_parameters("bench_rp", text.insert(text.find("\nMAP ") + 1, parameters));
}

std::uint64_t Flow::fill_trail() const {
  const Csn end = parse_csn(arena_.source().sql("select pg_current_wal_flush_lsn()"));
  home_.shell("START EXTRACT bench_ex");
  sandbox::eventually("Extract has all", [&] { return status("ex").captured_through >= end; }, 1h);
  return trail_bytes();
}

std::uint64_t Flow::trail_bytes() const { return admin::trail_named(home_.deployment(), "bench").bytes(); }

void Flow::kill() const {
  for (const char* group : {"bench_ex", "bench_rp"}) home_.kill(group);
}

Usage usage_of(int pid) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
    throw Error(kInternal, "a process is gone");
  Usage usage{static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9};
  std::ifstream memory(fmt::format("/proc/{}/status", pid));
  for (std::string word; memory >> word;) {
    if (word == "VmHWM:" && memory >> usage.peak_bytes) usage.peak_bytes *= 1024;
  }
  return usage;
}

void Flow::drop() const {
  home_.cairn({"remove", "bench", "--force"});
  arena_.drop_target(target_);
}

}  // namespace cairn::bench
