// Reads the source's sequences now and then, and captures those that have moved.
#pragma once

#include "common/postgres/sequences.h"
#include "extract/capture.h"
#include "extract/source.h"

namespace cairn::extract {

class SequenceWatch {
 public:
  SequenceWatch(const CaptureJob& job, Capture& capture) : job_(job), capture_(capture) {}
  // A failure is only reported, since capture must go on.
  void look_if_due();

 private:
  std::vector<SequenceValue> read();

  const CaptureJob& job_;
  Capture& capture_;
  std::optional<postgres::Connection> connection_;
  std::vector<TableName> names_;
  std::map<TableName, SequenceValue> captured_;
  SteadyClock::time_point due_{};
  SteadyClock::time_point list_due_{};
  std::string last_said_;
};

}  // namespace cairn::extract
