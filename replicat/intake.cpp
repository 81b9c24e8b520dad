#include "replicat/intake.h"

namespace cairn::replicat {

void Intake::add(const trail::Record& record, Mapping& mapping, Batch& batch) {
  const trail::Location place = reader_.location();
  ++header_.number;
  header_.segment = place.segment;
  header_.offset = place.offset;
  const Origin origin{record.change, header_};
  const std::uint64_t transaction = record.commit.transaction;
  if (!stale_.has(record.table->id)) return batch.add(mapping.routes(*record.table), transaction, origin, workspace_);
  for (const Route* route : stale_.live_routes(*record.table, mapping))
    batch.add({route, 1}, transaction, origin, workspace_);
}

}  // namespace cairn::replicat
