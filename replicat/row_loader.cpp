#include "replicat/row_loader.h"

#include "common/mapping/reshape.h"
#include "replicat/leniency.h"

namespace cairn::replicat {
namespace {

// The statement may have been edited since the load was requested.
void require_copies(const Route& route, Row key) {
  ByteReader values(key);
  for (std::size_t i = 0; !values.empty(); ++i) {
    if (take_value(values).unchanged() || route.reshape->copy_of(i)) continue;
    throw Error(kMappingFailed,
                "the MAP of " + route.source->name.text() + " no longer has the key that a load finds its rows by", "",
                "Put the statement back as it was until the load is over.");
  }
}

}  // namespace

void load_rows(TargetSession& session, const Route& route, std::span<const Row> rows, const mapping::Header& header,
               Tally& tally) {
  NetChanges inserts{&route};
  Batch batch;
  mapping::Workspace workspace;
  for (const Row row : rows) {
    if (route.reshape || route.is_lenient()) {
      batch.add({&route, 1}, 0, {{Operation::insert, {}, row}, header}, workspace);
    } else {
      inserts.inserts.push_back({{}, row});
    }
  }
  if (route.is_lenient()) {
    insert_leniently(session, batch, tally);
    return tally.count(route.counts, Operation::insert, batch.changes.size());
  }
  for (const RoutedChange& change : batch.changes) inserts.inserts.push_back({{}, change.after});
  session.apply({&inserts, 1});
  session.flush();
  tally.count(route.counts, Operation::insert, inserts.inserts.size());
}

void remove_keys(TargetSession& session, const Route& route, std::span<const Row> keys) {
  Arena arena;
  mapping::Workspace workspace;
  std::vector<NetChange> rows;
  for (const Row key : keys) {
    if (!route.reshape) {
      rows.push_back({key});
    } else if (const auto copies = route.reshape->copies_in(key, workspace)) {
      require_copies(route, key);
      std::string row;
      put_merged(row, route.share.empty() ? *copies : route.share, *copies);
      rows.push_back({arena.keep(row)});
    }
  }
  if (!rows.empty()) session.remove_matching(route, rows);
  session.flush();
}

}  // namespace cairn::replicat
