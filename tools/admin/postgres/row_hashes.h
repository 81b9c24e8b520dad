// SQL for the hashes of a row and of its key, which are equal on both sides exactly if the target has the row as
// Replicat would have stored it.
#pragma once

#include "replicat/route.h"
#include "tools/admin/side.h"

namespace cairn::admin {

// Expressions on table alias t.
struct RowHashes {
  std::string row;
  std::string key;
  std::string key_values;  // a list, each as text after a comma
};

// Both lists hold the route's source columns, in the order wanted.
RowHashes row_hashes(const replicat::Route& route, const std::vector<std::size_t>& all,
                     const std::vector<std::size_t>& key, Side side);

}  // namespace cairn::admin
