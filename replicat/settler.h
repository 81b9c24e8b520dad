// Maps the changes of lenient routes in their turn, and deals with a change that fails as REPERROR says.
#pragma once

#include "common/mapping/reshape.h"
#include "replicat/rejection.h"
#include "replicat/target.h"

namespace cairn::replicat {

// Returns why nothing was applied, if so.
std::optional<Rejection> try_all_or_none(TargetSession& session, const std::function<void()>& apply);

class Settler {
 public:
  Settler(TargetSession& session, Arena& arena, Tally& tally) : session_(session), arena_(arena), tally_(tally) {}

  // Appends what the change becomes.
  void map(const RoutedChange& change, std::vector<RoutedChange>& mapped);
  // Throws the failure unless a rule passes over the row.
  void pass_over(const RoutedChange& change, const Rejection& failure, bool in_mapping = false);
  // For a change of a failed transaction. It is discarded, unless it is `excepted` and has an exceptions table.
  void set_aside(const RoutedChange& change, const Rejection& cause, bool excepted);

 private:
  std::span<const Change> reshape(const Route& route, const Origin& origin, const mapping::LastError* error);
  mapping::QueryRow run_query(const Route& route, const mapping::Query& query,
                              std::span<const mapping::Datum> parameters, bool may_fail);
  RoutedChange sketch(const RoutedChange& change);
  std::optional<Rejection> insert_exception(const RoutedChange& change, const Rejection& failure, bool in_mapping);
  void discard(const RoutedChange& change, const Rejection& failure);

  TargetSession& session_;
  Arena& arena_;
  Tally& tally_;
  mapping::Workspace workspace_;
};

}  // namespace cairn::replicat
