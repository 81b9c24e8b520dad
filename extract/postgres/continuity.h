// The server starts a stream wherever its slot happens to be, without a word. These checks rule out a gap.
#pragma once

#include <optional>

#include "common/csn.h"
#include "common/postgres/connection.h"
#include "extract/source.h"
#include "trail/segment.h"

namespace cairn::extract {

struct Continuity {
  trail::SourceIdentity server;
  Csn confirmed{};  // the slot's position, at or before the trail's end
};

// Throws unless this server's log holds every commit after `resume`, on the timeline that the trail has followed.
// `replication` must not be streaming yet.
Continuity check_continuity(const CaptureJob& job, postgres::Connection& replication,
                            const std::optional<trail::SourceIdentity>& followed, Csn resume);

Error slot_lost(const std::string& message, const std::string& detail);

}  // namespace cairn::extract
