#include "replicat/lookahead.h"

namespace cairn::replicat {

const TransactionEnd* Lookahead::find(std::uint64_t transaction) {
  using trail::RecordKind;
  if (std::exchange(sought_, transaction) != transaction &&
      (transaction == 1 || end_.commit.transaction != transaction - 1)) {
    reader_.seek_after(transaction - 1);
    end_ = {};
  }
  while (end_.commit.transaction != transaction) {
    const trail::Record* record = reader_.next();
    if (record == nullptr) return nullptr;
    switch (record->kind) {
      case RecordKind::change: ++end_.changes; break;
      case RecordKind::begin: end_ = {{}, reader_.location()}; break;
      case RecordKind::commit: end_.commit = record->commit; break;
      case RecordKind::truncate:
      case RecordKind::schema: end_.has_only_changes = false; break;
      default: break;
    }
  }
  return &end_;
}

}  // namespace cairn::replicat
