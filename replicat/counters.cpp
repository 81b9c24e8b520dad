#include "replicat/counters.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include "common/value_text.h"

namespace cairn::replicat {

std::vector<SequenceAdvance> sequence_advances(const Batch& batch) {
  boost::unordered_flat_map<const TargetSequence*, std::int64_t> furthest;
  for (const RoutedChange& change : batch.changes) {
    const Route& route = *change.route;
    if (route.counters.empty() || change.operation != Operation::insert) continue;
    ByteReader values(change.after);
    std::size_t next = 0;
    for (const std::size_t column : route.counters) {
      Value value;
      for (; next <= column; ++next) value = take_value(values);
      if (!value.present()) continue;
      const TargetSequence& sequence = *route.target_column(column).sequence;
      const std::int64_t id = integer_of(route.source->columns[column], value.bytes);
      // The last value would leave none to issue, and such an id was surely chosen by hand.
      if (!sequence.holds(id) || id == (sequence.ascending ? sequence.most : sequence.least)) continue;
      std::int64_t& known = furthest.try_emplace(&sequence, id).first->second;
      known = sequence.ascending ? std::max(known, id) : std::min(known, id);
    }
  }
  std::vector<SequenceAdvance> advances = batch.sequences;
  for (const auto& [sequence, id] : furthest) advances.push_back({sequence, id});
  return advances;
}

}  // namespace cairn::replicat
