#include "replicat/heartbeats.h"

namespace cairn::replicat {

Heartbeats::Heartbeats(Target& target, CheckpointKey key, Monitor& monitor)
    : target_(target), key_(std::move(key)), monitor_(monitor) {
  const ProcessStatus status = monitor.snapshot();
  for (const auto& beat : {status.heartbeat, status.tracer}) {
    if (beat) newest_ = std::max(newest_, {beat->csn, beat->sent()});
  }
}

void Heartbeats::take(Heartbeat beat, std::uint64_t after_transaction) {
  // Both, since a clock can be set back, and a new source has CSNs of its own.
  if (beat.csn <= newest_.first && beat.sent() <= newest_.second) return;
  newest_ = {beat.csn, beat.sent()};
  beat.stamps.push_back({key_.replicat, now()});
  if (are_waiting() && waiting_.back().first == after_transaction && waiting_.back().second.tracer == 0)
    waiting_.pop_back();
  waiting_.emplace_back(after_transaction, std::move(beat));
}

void Heartbeats::record_through(std::uint64_t transaction, bool is_idle) {
  const auto is_awaited = [](const auto& waiting) { return waiting.second.tracer != 0; };
  if (!is_idle && SteadyClock::now() - recorded_ < std::chrono::seconds(1) &&
      std::ranges::none_of(waiting_, is_awaited))
    return;
  const auto has_arrived = [&] { return are_waiting() && waiting_.front().first <= transaction; };
  while (has_arrived()) {
    Heartbeat beat = std::move(waiting_.front().second);
    waiting_.pop_front();
    if (beat.tracer != 0 || !has_arrived()) record(std::move(beat));
  }
}

void Heartbeats::record(Heartbeat beat) {
  recorded_ = SteadyClock::now();
  target_.read_checkpoint();  // a change takes a round trip too
  beat.stamps.push_back({"target", now()});
  try {
    target_.record_heartbeat(key_, beat);
    last_said_.clear();
  } catch (const Error& error) {
    if (error.code == kUnreachable) throw;
    if (std::exchange(last_said_, error.what()) != error.what())
      log::warning("cannot keep heartbeats on the target: {}. {}", last_said_, error.hint);
  }
  monitor_.update([&](ProcessStatus& status) {
    status.heartbeat = beat.settings.seconds > 0 ? std::optional(beat) : std::nullopt;
    if (beat.tracer != 0) status.tracer = beat;
  });
}

}  // namespace cairn::replicat
