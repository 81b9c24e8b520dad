// A heartbeat is committed on the source, and travels between transactions to the target. Each stage stamps it with
// its own machine's clock.
#pragma once

#include <string>
#include <vector>

#include "common/clock.h"
#include "common/csn.h"

namespace cairn {

struct HeartbeatSettings {
  std::uint32_t seconds = 10;  // between beats; 0 when they are off
  std::uint32_t days = 7;      // of history on the target

  bool operator==(const HeartbeatSettings&) const = default;
};

struct Stamp {
  std::string stage;  // "source", a group's name, or "target"
  Timestamp time{};
};

struct Heartbeat {
  Csn csn{};
  std::uint64_t tracer = 0;  // 0 unless somebody waits for this one
  std::string database;      // the source
  HeartbeatSettings settings;
  std::vector<Stamp> stamps;  // never empty

  Timestamp sent() const { return stamps.front().time; }
  double travel_seconds() const { return std::max(0.0, seconds_between(sent(), stamps.back().time)); }
  // From the stage before.
  double stage_seconds(std::size_t stage) const { return seconds_between(stamps[stage - 1].time, stamps[stage].time); }
  // These are for the latest to have arrived.
  double age_seconds() const { return seconds_between(sent(), now()); }
  double overdue_seconds() const { return age_seconds() - settings.seconds; }
  double lag_seconds() const { return std::max(travel_seconds(), overdue_seconds()); }
};

}  // namespace cairn
