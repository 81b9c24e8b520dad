// Keeps the target's sequences at or beyond every id in its rows, so that a switch at any moment reissues none.
// The source's own values arrive about once a second, which alone would leave the newest rows uncovered.
#pragma once

#include "replicat/batch.h"

namespace cairn::replicat {

// One for each sequence that the batch has a value for, or whose column it inserts into.
std::vector<SequenceAdvance> sequence_advances(const Batch& batch);

}  // namespace cairn::replicat
