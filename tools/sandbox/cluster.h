// A throwaway PostgreSQL cluster on loopback. It dies with the process that made it.
#pragma once

#include <map>
#include <optional>

#include "tools/sandbox/child.h"
#include "tools/sandbox/database.h"

namespace cairn::sandbox {

// PG_BIN, else Debian's newest.
Path postgres_folder();

// Says that there is no server, and returns the exit status: 77 for skipped, or in CI 1.
int skip_without_postgres();

class Cluster {
 public:
  using Settings = std::map<std::string, std::string>;

  // Role postgres is trusted; every other role needs its password.
  explicit Cluster(const Settings& settings = {}) : Cluster(postgres_folder(), settings) {}
  Cluster(Path programs, const Settings& settings);
  // A copy of a stopped cluster's files, not yet started.
  Cluster(const Cluster& original, const Settings& settings);
  // It streams through the physical slot "standby".
  struct StandbyOf {
    const Cluster& primary;
  };
  Cluster(StandbyOf origin, const Settings& settings);
  ~Cluster();

  int port() const { return port_; }
  Path data_folder() const { return folder_.path() / "data"; }
  // Into the data folder, for the server alone to read.
  void put_file(const std::string& name, std::string_view contents) const;
  void start();
  void stop();
  void crash();
  // Replaces the files of a stopped cluster.
  void restore(const Cluster& backup) const;

  Database create_database(const std::string& name, const std::string& from = "template1") const;
  void drop_database(const std::string& name) const;

 private:
  std::vector<std::string> as_owner(const std::vector<std::string>& arguments) const;
  void configure(const Settings& settings);
  void end_with(int signal);

  Path programs_;
  ScratchFolder folder_;
  int port_;
  std::optional<Child> server_;
};

}  // namespace cairn::sandbox
