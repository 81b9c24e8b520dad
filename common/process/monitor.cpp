#include "common/process/monitor.h"

#include "common/log.h"

namespace cairn {

void Monitor::report_connected() {
  update([](ProcessStatus& status) {
    status.connected = true;
    status.problem.reset();
  });
}

void Monitor::note(const std::string& text) {
  constexpr std::size_t kKept = 10;
  log::warning("{}", text);
  update([&](ProcessStatus& status) {
    status.notes.push_back(text);
    if (status.notes.size() > kKept) status.notes.erase(status.notes.begin());
  });
}

OperationCounts& Monitor::counts_for(const TableName& source, const TableName& target) {
  const std::lock_guard lock(mutex_);
  return tables_.try_emplace({source, target}, TableCounts{source, target}).first->second.counts;
}

void Monitor::begin_period(Period period) {
  const std::lock_guard lock(mutex_);
  status_.periods_began.at(period) = now();
  for (auto& [names, table] : tables_) {
    table.before.resize(kPeriods);
    table.before[period] = table.counts;
  }
}

ProcessStatus Monitor::snapshot(bool with_tables) {
  const std::lock_guard lock(mutex_);
  ProcessStatus status = status_;
  status.updated = now();
  if (with_tables) {
    for (const auto& [names, table] : tables_) {
      if (table.counts != OperationCounts{}) status.tables.push_back(table);
    }
  }
  return status;
}

void Tally::take(Tally& other) {
  for (const auto& [table, counts] : other.pending_) pending_[table].add(counts);
  other.clear();
}

void Tally::settle(ProcessStatus& status) {
  for (const auto& [table, counts] : pending_) {
    table->add(counts);
    status.rows += counts.total();
    status.discards += counts.discards;
  }
  clear();
}

// Clearing costs the capacity, which one transaction over many tables must not make every later one pay.
void Tally::clear() {
  if (pending_.size() > 64) pending_ = {};
  if (!pending_.empty()) pending_.clear();
}

}  // namespace cairn
