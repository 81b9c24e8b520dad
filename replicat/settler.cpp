#include "replicat/settler.h"

#include "common/log.h"

namespace cairn::replicat {

std::optional<Rejection> try_all_or_none(TargetSession& session, const std::function<void()>& apply) {
  session.save();
  try {
    apply();
    session.flush();
  } catch (const Rejection& rejection) {
    session.end_save(false);
    return rejection;
  }
  session.end_save(true);
  return std::nullopt;
}

void Settler::map(const RoutedChange& change, std::vector<RoutedChange>& mapped) {
  if (change.origin == nullptr) return mapped.push_back(change);
  const Route& route = *change.route;
  if (!route.reshape) return mapped.push_back({change.origin->change, &route, change.transaction, change.origin});
  try {
    for (const Change& made : reshape(route, *change.origin, nullptr))
      mapped.push_back({arena_.keep(made), &route, change.transaction, change.origin});
  } catch (const mapping::RowFault& fault) {
    pass_over(sketch(change), Rejection(fault, {&route, &change}, fault.state), true);
  }
}

std::span<const Change> Settler::reshape(const Route& route, const Origin& origin, const mapping::LastError* error) {
  workspace_.error = error;
  workspace_.run_query = [this, &route](const mapping::Query& query, std::span<const mapping::Datum> parameters) {
    return run_query(route, query, parameters, route.errors != nullptr || workspace_.error != nullptr);
  };
  return route.reshape->apply(origin.change, origin.header, workspace_);
}

mapping::QueryRow Settler::run_query(const Route& route, const mapping::Query& query,
                                     std::span<const mapping::Datum> parameters, bool may_fail) {
  using enum mapping::Query::OnError;
  if (!may_fail && (query.on_error == raise || query.on_error == fatal))
    return session_.run_query(route, query, parameters);
  mapping::QueryRow row;
  const auto failure = try_all_or_none(session_, [&] { row = session_.run_query(route, query, parameters); });
  if (!failure) return row;
  if (failure->transient() || query.on_error == fatal) throw Error(*failure);
  if (query.on_error == raise) throw mapping::RowFault(*failure, failure->state);
  if (query.on_error == report) log::warning("{}", failure->what());
  return {};
}

// As it would be mapped, so that a discard holds nothing that the mapping keeps from the target.
RoutedChange Settler::sketch(const RoutedChange& change) {
  if (change.origin == nullptr) return change;
  const Route& route = *change.route;
  const Change& origin = change.origin->change;
  return {route.reshape ? arena_.keep(route.reshape->sketch(origin, workspace_)) : origin, &route, change.transaction,
          change.origin};
}

void Settler::pass_over(const RoutedChange& change, const Rejection& failure, bool in_mapping) {
  const Route& route = *change.route;
  ErrorAction action = route.errors != nullptr ? route.errors->action_for(failure.state) : ErrorAction::abend;
  if (action == ErrorAction::exception) {
    const auto second = route.exceptions ? insert_exception(change, failure, in_mapping) : failure;
    if (!second) return;
    action = route.errors->second_action_for(second->state);
    if (action == ErrorAction::abend) throw Rejection(*second, {&route, &change}, "");
  }
  if (action == ErrorAction::discard) return discard(change, failure);
  if (action != ErrorAction::ignore) throw failure;
  ++tally_.of(route.counts).ignores;
}

void Settler::set_aside(const RoutedChange& change, const Rejection& cause, bool excepted) {
  const Route& route = *change.route;
  if (change.origin != nullptr && route.reshape && !route.has_queries) {
    try {
      if (reshape(route, *change.origin, nullptr).empty()) return;
    } catch (const mapping::RowFault&) {  // NOLINT(bugprone-empty-catch): it is set aside all the same
    }
  }
  if (!excepted || !route.exceptions || insert_exception(change, cause, false)) discard(sketch(change), cause);
}

std::optional<Rejection> Settler::insert_exception(const RoutedChange& change, const Rejection& failure,
                                                   bool in_mapping) {
  const Route& route = *change.route->exceptions;
  const mapping::LastError error{std::string(error_number(failure.state)), failure.what(), in_mapping};
  try {
    for (const Change& made : reshape(route, *change.origin, &error)) {
      const RoutedChange row{made, &route, change.transaction};
      if (auto refusal = try_all_or_none(session_, [&] { session_.apply_in_order(std::array{&row}); })) return refusal;
      tally_.count(route.counts, Operation::insert);
    }
  } catch (const mapping::RowFault& fault) {
    return Rejection(fault, {&route, &change}, fault.state);
  }
  return std::nullopt;
}

void Settler::discard(const RoutedChange& change, const Rejection& failure) {
  ++tally_.of(change.route->counts).discards;
  session_.discard(change, failure.state, failure.what());
}

}  // namespace cairn::replicat
