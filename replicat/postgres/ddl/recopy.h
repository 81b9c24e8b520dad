// Emptying tables whose rows follow in the same transaction, so that no reader sees them empty.
#pragma once

#include "replicat/postgres/ddl/runner.h"

namespace cairn::replicat {

struct Recopied {
  TableName name;  // on the target, before the change
  const TableChange* change;
  bool rows_follow;  // otherwise a load brings them
  const mapping::Clauses* clauses;
};

// Arranges that the target's own columns get their values back, and foreign keys return, once the rows are there.
void empty_for_recopy(DdlRunner& runner, std::span<const Recopied> tables);

}  // namespace cairn::replicat
