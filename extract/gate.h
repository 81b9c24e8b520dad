// Stops the trail at an exact CSN, for a load's or a verification's snapshot.
//
// A snapshot's CSN is known only once it has been taken, and by then capture could be beyond it. So the holder first
// closes the gate, which keeps out every transaction that has not begun to enter the trail. Those that have were
// committed before the snapshot. It then names the CSN, and capture goes on exactly that far.
#pragma once

#include <atomic>
#include <condition_variable>

#include "common/wakeup.h"
#include "trail/load.h"
#include "trail/record.h"

namespace cairn::extract {

class Gate {
 public:
  // A process id. The gate opens by itself if that process ends, or after kLongestHold.
  using Holder = int;
  static constexpr auto kLongestHold = std::chrono::seconds(120);

  struct Goal {
    Csn csn{};
    std::optional<trail::LoadStep> step;  // to be written there, after which the gate opens
    std::optional<trail::Load> load;      // whose step it is
  };

  // False while another holds it.
  bool close(Holder holder);
  // The trail's last transaction, once that is durable and the goal's CSN reached. Throws if the hold has ended.
  std::optional<std::uint64_t> advance(Holder holder, const Goal& goal, std::chrono::milliseconds timeout);
  void open(Holder holder);
  // The control socket's "hold PID", "advance PID CSN" and "release PID".
  std::string answer(const std::string& request);

  // The rest is for the capturing thread.
  bool is_closed() const { return closed_; }
  // Nothing while the holder has named none, or the gate is open.
  std::optional<Goal> goal();
  // Calls `arrive` unless that has been done for this goal. It returns the trail's last transaction.
  void arrive_once(Csn csn, const std::function<std::uint64_t(const Goal&)>& arrive);
  bool holds_at_goal();
  // Signalled at every change.
  Wakeup& wakeup() { return wakeup_; }

 private:
  void expire();

  std::atomic<bool> closed_ = false;
  std::mutex mutex_;
  std::condition_variable arrived_;
  Wakeup wakeup_;
  Holder holder_ = 0;
  SteadyClock::time_point expires_;
  std::optional<Goal> goal_;
  std::optional<std::uint64_t> transaction_;
};

}  // namespace cairn::extract
