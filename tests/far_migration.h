// A migration between two deployments that have only a poor link in common.
#pragma once

#include "migration.h"

namespace cairn::test {

// Each deployment and its database get a network namespace, where this process may make one.
void migrate_far(const Migration& migration, bool pulls);

}  // namespace cairn::test
