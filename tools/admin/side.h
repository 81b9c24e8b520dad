// The two ends of a flow, as an index.
#pragma once

#include <cstddef>

namespace cairn::admin {

enum Side : std::size_t { kSource, kTarget };

constexpr Side other(Side side) { return side == kSource ? kTarget : kSource; }
constexpr const char* side_name(Side side) { return side == kSource ? "source" : "target"; }

}  // namespace cairn::admin
