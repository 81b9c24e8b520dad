#include "extract/postgres/sequence_watch.h"

#include "common/log.h"

namespace cairn::extract {
namespace {

// Capture waits meanwhile, so thousands of sequences are read less often.
constexpr int kTimesLongerBetweenLooks = 30;
constexpr auto kLongestInterval = std::chrono::seconds(10);
constexpr auto kListInterval = std::chrono::seconds(60);

}  // namespace

void SequenceWatch::look_if_due() {
  const auto began = SteadyClock::now();
  if (capture_.may_have_new_sequences()) {
    captured_.clear();
    due_ = list_due_ = began;
  }
  if (began < due_ || !capture_.takes_sequences()) return;
  std::vector<SequenceValue> moved = read();
  std::erase_if(moved, [&](const SequenceValue& now) { return std::exchange(captured_[now.name], now) == now; });
  if (!moved.empty()) capture_.sequences(moved);
  const auto share =
      std::min<SteadyClock::duration>(kTimesLongerBetweenLooks * (SteadyClock::now() - began), kLongestInterval);
  due_ = began + (names_.empty() && last_said_.empty() ? kListInterval : share);
}

std::vector<SequenceValue> SequenceWatch::read() {
  try {
    if (!connection_) {
      connection_.emplace(job_.endpoint, job_.slot);
      connection_->execute("set lock_timeout = '20ms'");
      list_due_ = {};
    }
    if (SteadyClock::now() >= list_due_) {
      names_ = postgres::choose_sequences(*connection_, capture_.selection()).readable;
      list_due_ = SteadyClock::now() + kListInterval;
    }
    auto values = postgres::read_sequences(*connection_, names_);
    if (names_.empty()) connection_.reset();
    last_said_.clear();
    return values;
  } catch (const Error& error) {
    if (std::exchange(last_said_, error.what()) != error.what()) log::info("cannot read sequences: {}", last_said_);
    connection_.reset();
    return {};
  }
}

}  // namespace cairn::extract
