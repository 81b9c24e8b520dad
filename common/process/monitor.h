// A process's live status, shared between its working threads and its housekeeping thread.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <mutex>
#include <vector>

#include "common/process/status.h"

namespace cairn {

class Monitor {
 public:
  template <class Update>
  void update(Update change) {
    const std::lock_guard lock(mutex_);
    change(status_);
  }

  void report_connected();
  // Also goes to the report.
  void note(const std::string& text);
  // The counts stay at this address. Change them inside update() only.
  OperationCounts& counts_for(const TableName& source, const TableName& target);
  void begin_period(Period period);
  ProcessStatus snapshot(bool with_tables = false);

 private:
  std::mutex mutex_;
  ProcessStatus status_;
  std::map<std::pair<TableName, TableName>, TableCounts> tables_;
};

// Operations that will be added to a monitor's counts if their transaction turns out to be durable.
class Tally {
 public:
  void count(OperationCounts* table, Operation operation, std::uint64_t rows = 1) {
    pending_[table][operation] += rows;
  }
  OperationCounts& of(OperationCounts* table) { return pending_[table]; }
  // Moves the other's operations here.
  void take(Tally& other);
  // Call it inside Monitor::update(). It empties the tally.
  void settle(ProcessStatus& status);
  void clear();

 private:
  boost::unordered_flat_map<OperationCounts*, OperationCounts> pending_;
};

}  // namespace cairn
