// One moment of a database, which several connections read at once without getting in the application's way.
#pragma once

#include <atomic>
#include <map>
#include <thread>

#include "common/csn.h"
#include "common/pieces.h"
#include "common/postgres/connection.h"

namespace cairn::postgres {

// A snapshot that shows exactly the commits up to a CSN. Others can import it for as long as this lives.
class ExportedSnapshot {
 public:
  // It must wait for the transactions that are writing. Throws kSnapshotDelayed if one takes longer than `patience`.
  ExportedSnapshot(const Endpoint& endpoint, std::chrono::milliseconds patience, const std::stop_token& stop);
  const std::string& name() const { return name_; }
  Csn csn() const { return csn_; }

 private:
  Connection connection_;
  std::string name_;
  Csn csn_{};
};

class Snapshot {
 public:
  // Without a name to import, it shows the present.
  explicit Snapshot(const Endpoint& endpoint, const std::string& imported = {});

  const Endpoint& endpoint() const { return endpoint_; }
  // It sees the snapshot too, and is for the catalog.
  Connection& leader() { return leader_; }
  // Leaves out tables that do not exist.
  std::vector<StoredTable> stored(std::span<const TableId> tables);
  // Runs `reading` on that worker's own connection, with the table locked. Throws kTableDisturbed if the table is
  // no longer as the snapshot knows it. If anyone has to wait for this snapshot, it ends, and kGaveWay is thrown.
  void read(unsigned worker, const StoredTable& table, const std::function<void(Connection&)>& reading);
  // Any thread may call it. Every call fails from then on.
  void interrupt();

 private:
  Connection& reader(unsigned worker);
  void watch(const std::stop_token& stop);

  Endpoint endpoint_;
  Connection leader_;
  std::string name_;
  std::mutex mutex_;
  std::map<unsigned, Connection> readers_;
  std::vector<int> backends_;
  bool interrupted_ = false;
  std::optional<Error> ended_by_;
  std::jthread watcher_;
};

Error disturbed(const std::string& table, std::string detail = {});

// A condition on table alias t.
std::string in_blocks(BlockRange blocks);

}  // namespace cairn::postgres
