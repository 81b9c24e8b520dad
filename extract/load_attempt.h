// One attempt at a load: all that is sent under one snapshot.
#pragma once

#include "common/language/parameters.h"
#include "common/process/monitor.h"
#include "extract/lanes.h"
#include "extract/source.h"

namespace cairn::extract {

struct LoadAttempt {
  const trail::Trail& trail;
  const trail::Load& load;
  const trail::LoadRequest& request;
  Lanes& lanes;
  SourceSnapshot& snapshot;
  std::uint64_t step;  // the main trail's transaction that marks the snapshot
  Monitor& monitor;
  const Parameters& parameters;
};

// Brings what earlier attempts sent up to this snapshot, then sends the rest.
void send_load(const LoadAttempt& attempt, const std::stop_token& stop);

}  // namespace cairn::extract
