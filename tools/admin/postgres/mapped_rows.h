// The source's side of a comparison, where clauses come between. Its rows are read and mapped here, by the code that
// Extract and Replicat use, and sent to the target to be given its types and hashed.
#pragma once

#include "common/postgres/connection.h"
#include "tools/admin/feed.h"

namespace cairn::admin {

// The route's columns that go to these of the target.
std::vector<std::size_t> route_columns(const replicat::Route& route, std::vector<std::size_t> places);

// Calls `take` with runs of rows, each as what follows FROM: a relation t with these of the target's columns, and
// WHERE.
void read_mapped_rows(postgres::Connection& source, const Feed& feed, const std::vector<std::size_t>& target_columns,
                      const std::string& condition, const std::function<void(const std::string&)>& take);

// What follows a condition on the target's table t, to leave out the rows that none of the feeds owns.
std::string within_shares(std::span<const Feed> feeds);

}  // namespace cairn::admin
