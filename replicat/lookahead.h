// Reads ahead to a transaction's end, for what the trail tells only there.
#pragma once

#include <functional>

#include "trail/reader.h"

namespace cairn::replicat {

struct TransactionEnd {
  Commit commit;
  trail::Location began;  // the attempt that commits
  std::uint64_t changes = 0;
  bool has_only_changes = true;
};

class Lookahead {
 public:
  explicit Lookahead(const trail::Trail& trail) : reader_(trail) {}

  // Null if it has not been written yet.
  const TransactionEnd* find(std::uint64_t transaction);
  void wait(std::chrono::milliseconds timeout) { reader_.wait(timeout); }
  void forget() { sought_ = end_.commit.transaction = 0; }

 private:
  trail::Reader reader_;
  std::uint64_t sought_ = 0;
  TransactionEnd end_;
};

}  // namespace cairn::replicat
