// The target refused a statement, or the statement did not affect exactly its rows.
#pragma once

#include <string_view>

#include "common/error.h"
#include "replicat/batch.h"

namespace cairn::replicat {

struct Rejection : Error {
  Rejection(const Error& error, const Route* at, std::uint64_t in = 0) : Error(error), route(at), transaction(in) {}

  const Route* route;
  std::uint64_t transaction;  // 0 unless the statement was for one change
};

struct Attempt {
  const Route* route = nullptr;
  const RoutedChange* change = nullptr;  // null for a statement on net changes
  std::string_view statement;
};

Rejection wrong_count(const Attempt& attempt, std::uint64_t expected, std::uint64_t affected);
Rejection refused(const Attempt& attempt, const Error& cause, bool duplicate);

}  // namespace cairn::replicat
