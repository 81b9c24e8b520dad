// A load's request as JSON.
#pragma once

#include "common/deployment/record.h"
#include "trail/load.h"

namespace cairn {
BOOST_DESCRIBE_STRUCT(Effort, (), (workers, bytes_per_second))
}

namespace cairn::trail {

BOOST_DESCRIBE_ENUM(Arrival, ready, unchecked, checked)
BOOST_DESCRIBE_STRUCT(LoadTable, (), (id, name, targets, keys, spared, by_key, parents))
BOOST_DESCRIBE_STRUCT(LoadRequest, (), (replicat, tables, replaces, effort, path, arrival, is_first))

}  // namespace cairn::trail
