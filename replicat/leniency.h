// Applying changes under REPERROR, HANDLECOLLISIONS and INSERTMISSINGUPDATES.
//
// Folding hides collisions, and one of them would fail a whole set. So a batch is first *screened*: one query per table
// tells which of its keys the target has, and each change that would collide is settled before folding. What cannot be
// screened, or fails all the same, is applied in source order between savepoints.
#pragma once

#include "replicat/rejection.h"
#include "replicat/target.h"

namespace cairn::replicat {

bool is_lenient(const Batch& batch);

// Returns why nothing was applied, if so.
std::optional<Rejection> try_all_or_none(TargetSession& session, const std::function<void()>& apply);

// Call it once every earlier batch has committed. It leaves the batch with the changes as they were applied.
void apply_leniently(TargetSession& session, Batch& batch, bool exact, Tally& tally);

}  // namespace cairn::replicat
