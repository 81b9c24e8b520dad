// Logdump's output: lines of text, or one JSON object per line.
#pragma once

#include <map>

#include "common/process/status.h"
#include "trail/record.h"

namespace cairn::logdump {

class Printer {
 public:
  Printer(bool json, bool whole_values) : json_(json), whole_values_(whole_values) {}

  void header(const Path& file, const trail::SegmentHeader& header) const;
  // A truncate comes as one change per table.
  void record(const trail::Record& record, trail::Location location) const;
  void counts(const std::map<TableName, OperationCounts>& tables, std::uint64_t transactions) const;
  void verified(std::size_t segments, const std::map<TableName, OperationCounts>& tables,
                std::uint64_t transactions) const;

 private:
  bool json_;
  bool whole_values_;
};

}  // namespace cairn::logdump
