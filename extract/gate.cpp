#include "extract/gate.h"

#include <csignal>
#include <sstream>

namespace cairn::extract {

bool Gate::close(Holder holder) {
  const std::lock_guard lock(mutex_);
  expire();
  if (holder_ != 0 && holder_ != holder) return false;
  holder_ = holder;
  expires_ = SteadyClock::now() + kLongestHold;
  goal_.reset();
  transaction_.reset();
  closed_ = true;
  return true;
}

std::optional<std::uint64_t> Gate::advance(Holder holder, const Goal& goal, std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  if (holder_ != holder) throw Error(kServerBusy, "Extract went on before the snapshot was ready");
  if (!goal_) wakeup_.signal();
  goal_ = goal;
  arrived_.wait_for(lock, timeout, [&] { return transaction_.has_value(); });
  return transaction_;
}

void Gate::open(Holder holder) {
  const std::lock_guard lock(mutex_);
  if (holder_ != holder) return;
  holder_ = 0;
  closed_ = false;
  wakeup_.signal();
}

std::string Gate::answer(const std::string& request) {
  std::string verb;
  Holder holder = 0;
  std::uint64_t csn = 0;
  std::istringstream(request) >> verb >> holder >> csn;
  if (holder <= 0) return "lost";
  if (verb == "hold") return close(holder) ? "held" : "busy";
  if (verb == "release") {
    open(holder);
    return "lost";
  }
  try {
    const auto transaction = advance(holder, {Csn{csn}}, std::chrono::milliseconds(50));
    return transaction ? std::to_string(*transaction) : "busy";
  } catch (const Error&) {
    return "lost";
  }
}

std::optional<Gate::Goal> Gate::goal() {
  const std::lock_guard lock(mutex_);
  expire();
  return closed_ ? goal_ : std::nullopt;
}

void Gate::arrive_once(Csn csn, const std::function<std::uint64_t(const Goal&)>& arrive) {
  const std::lock_guard lock(mutex_);
  if (!closed_ || !goal_ || goal_->csn != csn || transaction_) return;
  transaction_ = arrive(*goal_);
  closed_ = !goal_->step;
  arrived_.notify_all();
}

bool Gate::holds_at_goal() {
  const std::lock_guard lock(mutex_);
  return closed_ && transaction_;
}

// Waiting for a load's step to be written holds nothing up, however far behind capture is.
void Gate::expire() {
  const bool overdue = SteadyClock::now() > expires_ && !(goal_ && goal_->step);
  if (holder_ == 0 || (!overdue && (::kill(holder_, 0) == 0 || errno != ESRCH))) return;
  holder_ = 0;
  closed_ = false;
}

}  // namespace cairn::extract
