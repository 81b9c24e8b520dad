// A load's lanes, and what they are known to hold. The lanes are the checkpoint: a piece has been sent exactly if its
// transaction is in one. A file sums up those that may be purged.
#pragma once

#include <deque>
#include <map>

#include "trail/load.h"
#include "trail/writer.h"

namespace cairn::extract {

struct SentTable {
  TableId id{};
  std::string version;  // of its storage and columns
  std::vector<BlockRange> blocks;
  std::uint64_t rows = 0;
  bool must_clear = false;  // the target has rows of it that no longer count
};

struct LaneEnd {
  std::uint64_t transaction = 0;  // the last that is summed up here
  std::uint64_t attempt = 0;      // the last that has ended in this lane
  bool finished = false;
};

struct Sent {
  std::uint64_t attempt = 0;
  std::uint64_t step = 0;   // the main trail's transaction with the last snapshot
  std::uint64_t as_of = 0;  // the same for the snapshot that the pieces are right for
  std::vector<LaneEnd> lanes;
  std::vector<SentTable> tables;  // by id
};

// After any exception it must be dropped, like its writers.
class Lanes {
 public:
  // Recovers them, and pauses an attempt that has not ended.
  Lanes(trail::Load load, const trail::LoadRequest& request, const trail::SourceIdentity& source, bool encrypts);

  bool finished() const;
  // Change it only while no lane is being written, and then save it.
  Sent& sent() { return sent_; }
  void save();

  // Each lane is for one thread.
  trail::Writer& begin(unsigned lane);
  void commit(unsigned lane, trail::LoadStep step);
  void end_attempt(unsigned lane, bool finished);
  // Purges the lane, and says whether little enough is left in it for another piece.
  bool has_room(unsigned lane);

 private:
  void sum_up(unsigned lane, std::uint64_t transaction, const trail::LoadStep& step);

  trail::Load load_;
  std::string replicat_;
  std::deque<trail::Writer> writers_;
  std::mutex mutex_;
  Sent sent_;
  std::vector<LaneEnd> saved_;
};

}  // namespace cairn::extract
