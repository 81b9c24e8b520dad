// The server starts a stream wherever its slot happens to be, without a word. These checks rule out a gap.
#pragma once

#include <optional>

#include "common/csn.h"
#include "common/postgres/connection.h"
#include "trail/segment.h"

namespace cairn::extract {

// Throws unless this server's log holds every commit after `resume`, on the history that the trail has followed.
// Returns the server's identity. `replication` must not be streaming yet.
trail::SourceIdentity check_continuity(postgres::Connection& replication, const std::string& slot,
                                       const std::optional<trail::SourceIdentity>& followed, Csn resume);

}  // namespace cairn::extract
