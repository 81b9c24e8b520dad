// Logdump's output: lines of text, or one JSON object per line.
#pragma once

#include <boost/json/fwd.hpp>
#include <map>

#include "common/process/status.h"
#include "trail/record.h"

namespace cairn::logdump {

inline constexpr std::size_t kShownValueBytes = 120;

// A truncate becomes one change per table, and any other record stays as it is.
std::vector<trail::Record> one_per_table(const trail::Record& record);
boost::json::object record_json(const trail::Record& record, trail::Location location);

class Printer {
 public:
  // JSON has whole values, and text has them cut.
  Printer(bool json, std::size_t value_bytes) : json_(json), value_bytes_(value_bytes) {}

  void header(const Path& file, const trail::SegmentHeader& header) const;
  // A truncate comes as one change per table.
  void record(const trail::Record& record, trail::Location location) const;
  // Further lines of text about a change.
  void record_header(const trail::Record& record) const;
  void columns(const trail::Record& record) const;
  void counts(const std::map<TableName, OperationCounts>& tables, std::uint64_t transactions) const;
  void verified(std::size_t segments, const std::map<TableName, OperationCounts>& tables,
                std::uint64_t transactions) const;

 private:
  bool json_;
  std::size_t value_bytes_;
};

}  // namespace cairn::logdump
