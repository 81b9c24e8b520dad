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

// TRANSDISCARD's or TRANSEXCEPTION's, on a transaction that has failed.
struct Verdict {
  std::uint64_t transaction = 0;
  ErrorAction action{};
  Rejection cause;
};

// Call it once every earlier batch has committed. It leaves the batch with the changes as they were applied.
void apply_leniently(TargetSession& session, Batch& batch, bool exact, Tally& tally);
// The same for a load's inserts by one route.
void insert_leniently(TargetSession& session, Batch& batch, Tally& tally);
// Applies none of the batch.
void set_aside(TargetSession& session, Batch& batch, const Verdict& verdict, Tally& tally);

}  // namespace cairn::replicat
