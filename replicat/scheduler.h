// Decides which of a batch's rows may be applied while earlier batches are still uncommitted.
//
// Batches are numbered from 1 and commit in that order. A row is *dependent* if an uncommitted batch has touched
// its old or new key, and *free* otherwise. A dependency that keys do not reveal is never silent: it ends in an
// error, a wrong row count or a deadlock, and the batch is then replayed exactly.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

#include "common/clock.h"
#include "replicat/batch.h"

namespace cairn::replicat {

// `free` is applied at once; `dependent` and then `in_order` after the batch before has committed.
struct Plan {
  std::vector<NetChanges> free;
  std::vector<NetChanges> dependent;
  std::vector<const RoutedChange*> in_order;
};

class Scheduler {
 public:
  enum class Mode {
    parallel,
    barrier,  // folded, after every earlier batch and before every later one
    exact,    // a barrier that is not folded
  };

  // The plan points into the batch. A barrier's slices share one number.
  Plan plan(Batch& batch, Mode mode, std::uint64_t number, std::uint64_t committed_through,
            SteadyClock::time_point time);

  // For a batch that is planned elsewhere.
  void place_barrier(std::uint64_t number) { last_barrier_ = number; }

  // A batch failed, perhaps because of this table. For a while its rows then all wait, and are replaced instead of
  // updated. If it fails even so, it is kept in source order for a while, which this returns.
  bool blame(const TargetTable& table, SteadyClock::time_point time);

 private:
  struct TableState {
    std::uint64_t last_batch = 0;
    std::uint64_t last_untracked_batch = 0;  // whose keys in this table are not known
    SteadyClock::time_point blamed_until{};
    SteadyClock::time_point in_order_until{};
  };

  void place(NetChanges changes, Plan& plan, SteadyClock::time_point time);
  bool touch(std::uint64_t table, std::string_view key);
  void forget_committed();

  std::uint64_t number_ = 0;
  std::uint64_t committed_through_ = 0;
  std::uint64_t last_barrier_ = 0;
  boost::unordered_flat_map<std::uint64_t, TableState> tables_;

  struct KeyState {
    std::uint64_t batch : 63;
    bool dependent : 1;  // in that batch
  };
  boost::unordered_flat_map<std::uint64_t, KeyState> keys_;  // by hash: a collision costs only a needless wait
  std::size_t forget_at_ = 0;
};

}  // namespace cairn::replicat
