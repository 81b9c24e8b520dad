// Puts the trail's changes into batches, each with what expressions may ask about it.
#pragma once

#include "common/mapping/reshape.h"
#include "replicat/stale_tables.h"
#include "trail/reader.h"

namespace cairn::replicat {

class Intake {
 public:
  Intake(const trail::Reader& reader, const StaleTables& stale) : reader_(reader), stale_(stale) {}

  void begin(Timestamp commit_time, Csn csn) { header_ = {commit_time, csn}; }
  // The same transaction is read again.
  void rewind() { header_.number = 0; }
  // Of this transaction.
  std::uint64_t changes() const { return header_.number; }

  void skip() { ++header_.number; }
  void add(const trail::Record& record, Mapping& mapping, Batch& batch);

 private:
  const trail::Reader& reader_;
  const StaleTables& stale_;
  mapping::Header header_;
  mapping::Workspace workspace_;
};

}  // namespace cairn::replicat
