// The changes that REPERROR has discarded.
#pragma once

#include "replicat/target.h"
#include "tools/admin/flows.h"

namespace cairn::admin {

// Oldest first.
void read_discards(const Deployment& deployment, const Group& replicat,
                   const std::function<void(const replicat::Discard&)>& take);
// `action` is what they stand in the way of.
void require_no_discards(const Deployment& deployment, const Group& replicat, std::string_view action);

struct Settled {
  std::uint64_t forgotten = 0;
  std::uint64_t left = 0;
  std::vector<TableName> differing;  // after a retry, in whichever rows
};

// With `retry`, their rows are first copied as they now are on the source, since a discarded change may have been
// overtaken by a later one. A row that still fails is discarded anew.
Settled settle_discards(const Deployment& deployment, const Flow& flow, bool retry);

}  // namespace cairn::admin
