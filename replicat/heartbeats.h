// Heartbeats on their way through Replicat. One has arrived once all that was committed before it is on the target.
#pragma once

#include <deque>

#include "replicat/target.h"

namespace cairn::replicat {

class Heartbeats {
 public:
  Heartbeats(Target& target, CheckpointKey key, Monitor& monitor);

  void take(Heartbeat beat, std::uint64_t after_transaction);
  bool are_waiting() const { return !waiting_.empty(); }
  // Of those in a backlog, one a second is kept.
  void record_through(std::uint64_t transaction, bool is_idle);

 private:
  void record(Heartbeat beat);

  Target& target_;
  CheckpointKey key_;
  Monitor& monitor_;
  std::deque<std::pair<std::uint64_t, Heartbeat>> waiting_;
  std::pair<Csn, Timestamp> newest_{};  // the trail is read again after a restart or a fallback
  SteadyClock::time_point recorded_;
  std::string last_said_;
};

}  // namespace cairn::replicat
