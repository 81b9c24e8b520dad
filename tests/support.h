// What the tests share: error checks, and a source and a target on real servers.
#pragma once

#include <fmt/format.h>

#include <catch2/catch.hpp>

#include "common/change.h"
#include "tools/sandbox/cluster.h"
#include "tools/sandbox/home.h"

namespace cairn::test {

using Catch::Contains;
using sandbox::eventually;

// The rendered error that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

// "~" is NULL and "?" is unchanged.
std::string row_of(const std::vector<std::string>& values);

// Without PostgreSQL this ends the program: as skipped, or in CI as failed.
void require_postgres();
sandbox::Cluster& source_cluster();
sandbox::Cluster& target_cluster();

// pgbench, with its own script unless one is given.
class Writers {
 public:
  Writers(const sandbox::Database& database, std::vector<std::string> options, const std::string& script = {});
  // It must not have failed. Returns once nothing more can commit.
  void stop();

 private:
  const sandbox::Database& database_;
  std::optional<sandbox::Child> pgbench_;
};

// Two new databases and a deployment. Its flow is named "flow".
struct Pair {
  Pair() : Pair(source_cluster(), target_cluster()) {}
  Pair(const sandbox::Cluster& sources, const sandbox::Cluster& targets);
  ~Pair();

  void on_both(const std::string& sql) const;
  // Both create the flow, the first without a load.
  void start(std::vector<std::string> options = {}) const;
  void load(const std::vector<std::string>& options = {}) const;
  bool loading() const;
  // Whatever of Cairn's is in either database or the deployment.
  std::string leftovers() const;
  // Stops the Replicat, adds to its parameter file, and starts it again.
  void add_parameters(const std::string& lines) const;
  // Replicat meets all that `change` does at once.
  void as_backlog(const std::function<void()>& change) const;
  void wait() const { home.cairn({"wait", "flow", "--timeout", "60"}); }
  void expect_equal() const;
  // What "cairn wait" says, which must fail.
  std::string failure() const;

  sandbox::Database source;
  sandbox::Database target;
  sandbox::Home home;
};

}  // namespace cairn::test
