#include "replicat/batch.h"

#include <algorithm>

#include "common/mapping/reshape.h"

namespace cairn::replicat {

std::string_view Arena::keep(std::string_view bytes) {
  if (bytes.empty()) return {};
  auto* copy = static_cast<char*>(memory_->allocate(bytes.size(), 1));
  bytes_ += bytes.copy(copy, bytes.size());
  return {copy, bytes.size()};
}

const Origin* Arena::keep(const Origin& origin) {
  bytes_ += sizeof origin;
  return std::pmr::polymorphic_allocator<>(memory_.get())
      .new_object<Origin>(Origin{keep(origin.change), origin.header});
}

void Batch::add(const Route& route, std::uint64_t transaction, const Change& change) {
  changes.push_back({arena.keep(change), &route, transaction});
}

void Batch::add(std::span<const Route> routes, std::uint64_t transaction, const Origin& origin,
                mapping::Workspace& workspace) {
  const auto first = changes.size();
  const bool is_deferred = std::ranges::any_of(routes, &Route::is_lenient);
  for (const Route& route : routes) {
    if (is_deferred && (route.reshape || route.exceptions)) {
      changes.push_back({{origin.change.operation}, &route, transaction, arena.keep(origin)});
    } else if (route.reshape) {
      for (const Change& mapped : route.reshape->apply(origin.change, origin.header, workspace))
        add(route, transaction, mapped);
    } else {
      add(route, transaction, origin.change);
    }
  }
  put_deletes_first(std::span(changes).subspan(first));
}

void put_deletes_first(std::span<RoutedChange> changes) {
  if (changes.size() > 1)
    std::ranges::stable_partition(changes, [](const Change& change) { return change.operation == Operation::remove; });
}

Batch Batch::split_off(std::size_t first) {
  Batch rest;
  for (const RoutedChange& change : std::span(changes).subspan(first)) {
    rest.add(*change.route, change.transaction, change);
    if (change.origin != nullptr) rest.changes.back().origin = rest.arena.keep(*change.origin);
  }
  changes.resize(first);
  return rest;
}

}  // namespace cairn::replicat
