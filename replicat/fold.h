// Folds one table's changes to one net change per row.
//
// A row is followed by the bytes of its key. That is exact even for types whose equal values can differ in bytes
// (numeric, citext): the source sends the old key whenever its bytes change.
#pragma once

#include <optional>
#include <span>

#include "replicat/batch.h"

namespace cairn::replicat {

// Deletes and updates come out in key order. Returns nothing if only the changes as they are give the right result.
std::optional<NetChanges> fold(const Route& route, std::span<const Change* const> changes, Arena& arena);

// Turns updates into deletes and inserts where that is the same, so that unique values can change hands in any order.
void replace_updates(NetChanges& changes);

}  // namespace cairn::replicat
