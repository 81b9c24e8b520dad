// The target refused a statement, or the statement did not affect exactly its rows.
#pragma once

#include <string_view>

#include "common/error.h"
#include "replicat/batch.h"

namespace cairn::replicat {

struct Attempt {
  const Route* route = nullptr;
  const RoutedChange* change = nullptr;  // null for a statement on net changes
  std::string_view statement;
};

struct Rejection : Error {
  Rejection(const Error& error, const Attempt& attempt, std::string_view sqlstate)
      : Error(error),
        route(attempt.route),
        state(sqlstate),
        change(attempt.change),
        transaction(change != nullptr ? change->transaction : 0) {}

  const Route* route;
  std::string state;           // the SQLSTATE
  const RoutedChange* change;  // if the statement was for one, and only while that lives
  std::uint64_t transaction;   // the change's
};

Rejection wrong_count(const Attempt& attempt, std::uint64_t expected, std::uint64_t affected);
Rejection refused(const Attempt& attempt, const Error& cause, std::string_view state);

}  // namespace cairn::replicat
