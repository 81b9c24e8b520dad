// Copied rows on their way through one route. Both flush the session.
#pragma once

#include "replicat/target.h"

namespace cairn::replicat {

inline constexpr std::size_t kLoadedAtOnce = 2 << 20;  // bytes

void load_rows(TargetSession& session, const Route& route, std::span<const Row> rows, const mapping::Header& header,
               Tally& tally);

// Each row has the source's key alone, as text.
void remove_keys(TargetSession& session, const Route& route, std::span<const Row> keys);

}  // namespace cairn::replicat
