// The systems that are timed. Each has its own copy of the target and its own slot, and begins stopped.
#pragma once

#include "tools/sandbox/cluster.h"
#include "tools/sandbox/home.h"

namespace cairn::bench {

sandbox::Cluster::Settings server_settings(bool is_source);

// Two clusters, and a source database with a pristine copy on the target's side.
class Arena {
 public:
  Arena();

  const sandbox::Database& source() const { return source_; }
  int target_port() const { return targets_.port(); }
  // Call it once the source is prepared.
  void freeze_target();
  sandbox::Database new_target();
  sandbox::Database empty_target() const { return targets_.create_database("empty"); }
  void drop_target(const sandbox::Database& target) const { targets_.drop_database(target.name()); }
  // Ends the workload.
  void insert_marker() const;

  // Warms the target, then times `start` until the marker is visible there.
  // `restore` then makes a mapped target like the source again.
  double time_catch_up(const sandbox::Database& target, const std::function<void()>& start,
                       const std::string& restore = {});
  // Throws unless every target that was timed ended equal to the source. It comes last, since reading the source
  // prunes its pages, and that WAL would be a burden to later contenders alone.
  void check_results() const;

 private:
  sandbox::Cluster sources_;
  sandbox::Cluster targets_;
  sandbox::Database source_;
  int copies_ = 0;
  std::vector<sandbox::Database::Digest> results_;
};

class Subscription {
 public:
  Subscription(Arena& arena, const std::string& options);

  const sandbox::Database& target() const { return target_; }
  void start() const;
  void drop() const;

 private:
  Arena& arena_;
  sandbox::Database target_;
};

struct Usage {
  double cpu_seconds = 0;
  std::uint64_t peak_bytes = 0;
};

Usage usage_of(int pid);

class Flow {
 public:
  // `port` replaces the target's own, and `parameters` are added to the Replicat's, before its MAP.
  explicit Flow(Arena& arena, std::optional<int> port = {}, const std::string& parameters = {});

  const sandbox::Database& target() const { return target_; }
  void start() const { home_.cairn({"start", "bench"}); }
  void stop() const { home_.cairn({"stop", "bench"}); }
  // Starting has the source log what the mapping needs.
  void prepare_source() const {
    start();
    stop();
  }
  void count_trail() const { sandbox::run_checked(home_.command("cairn-logdump", {"bench", "--count"})); }
  // Runs Extract alone until it has all. Returns the trail's size.
  std::uint64_t fill_trail() const;
  std::uint64_t trail_bytes() const;
  void kill() const;
  ProcessStatus status(const std::string& suffix) const { return home_.status("bench_" + suffix); }
  Usage usage(const std::string& suffix) const { return usage_of(status(suffix).pid); }
  void drop() const;

 private:
  Arena& arena_;
  sandbox::Database target_;
  sandbox::Home home_;
};

}  // namespace cairn::bench
