// A readable copy of the discards. It is written from the target's table, so a crash loses and repeats nothing.
#pragma once

#include <set>

#include "common/language/parameters.h"
#include "replicat/target.h"

namespace cairn::replicat {

class DiscardCopy {
 public:
  DiscardCopy(DiscardFile file, Target& target, CheckpointKey key);
  // Does nothing while the target's count of discards stays the same.
  void catch_up(std::uint64_t count);

 private:
  DiscardFile file_;
  Target& target_;
  CheckpointKey key_;
  std::set<std::string, std::less<>> earlier_headings_;
  std::uint64_t bytes_ = 0;
  std::uint64_t count_ = 0;
  std::int64_t last_number_ = 0;
  bool is_full_ = false;
};

}  // namespace cairn::replicat
