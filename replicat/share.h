// Several sources can feed one target and still be truncated, reloaded and compared one by one, if COLMAP marks each
// one's rows with a constant. Those rows are the route's *share*.
#pragma once

#include <span>

#include "common/language/parameters.h"
#include "replicat/route.h"

namespace cairn::replicat {

// Sets `share` and `shares_target`. The route has its columns.
void find_share(Route& route, const TableStatement& statement, std::span<const TableStatement* const> rivals);

}  // namespace cairn::replicat
