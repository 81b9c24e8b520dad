// The rows that changed between two snapshots, according to the trail. With those replaced, pieces that were copied
// under the first snapshot are right for the second.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <map>
#include <stop_token>

#include "common/table.h"
#include "trail/trail.h"

namespace cairn::extract {

struct ChangedKeys {
  std::vector<std::string> columns;
  boost::unordered_flat_set<std::string> keys;  // old and new, each a row of text values
  std::size_t bytes = 0;                        // of memory
};

inline constexpr std::size_t kMostChangedKeyBytes = 128 << 20;

// Fills `tables` from the transactions after `after`, up to `through`. It drops the tables for which keys do not tell
// all, and past `most_bytes` those with the most keys.
void find_changed_keys(const trail::Trail& trail, std::uint64_t after, std::uint64_t through,
                       std::map<TableId, ChangedKeys>& tables, const std::stop_token& stop,
                       std::size_t most_bytes = kMostChangedKeyBytes);

}  // namespace cairn::extract
