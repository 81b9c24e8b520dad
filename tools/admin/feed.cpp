#include "tools/admin/feed.h"

#include "common/text.h"

namespace cairn::admin {

std::optional<std::vector<std::size_t>> Feed::key() const {
  std::vector<std::size_t> copies;
  for (std::optional<std::size_t> column : source->key) {
    if (form->reshape) column = form->reshape->copy_of(*column);
    if (column && route->reshape) column = route->reshape->copy_of(*column);
    if (!column) return std::nullopt;
    copies.push_back(*column);
  }
  return copies;
}

bool Feed::finds_rows_by_key() const {
  if (!is_reshaped()) return true;
  // The trail shows which rows have changed only if it has all their changes.
  const auto copies = key();
  if (!copies || !form->statement->mirrors()) return false;
  std::vector<Value> share(route->columns.size(), kUnchanged);
  if (!route->share.empty()) unpack_row(route->share, share.size(), share);
  const auto is_given = [&](std::size_t column) { return contains(*copies, column) || share[column].present(); };
  // Or the key could lead to another source's row.
  return route->key_is_unique ? std::ranges::all_of(route->key, is_given) : !route->shares_target;
}

bool Feed::is_stable(std::size_t column) const {
  const auto is_captured_stable = [&](std::size_t captured) {
    return !form->reshape || form->reshape->is_stable(captured);
  };
  if (!route->reshape) return is_captured_stable(column);
  return route->reshape->is_stable(column) && std::ranges::all_of(route->reshape->inputs(column), is_captured_stable);
}

trail::LoadTable load_table(const extract::SourceTable& table, const mapping::CapturedForm& form,
                            std::span<const replicat::Route> routes,
                            const std::function<bool(const Feed&)>& is_spared) {
  trail::LoadTable load{table.def.id, table.def.name};
  for (const replicat::Route& route : routes) {
    const Feed feed{&table, &form, &route};
    const bool spared = is_spared(feed);
    (spared ? load.spared : load.targets).push_back(route.target->name);
    load.by_key &= spared || feed.finds_rows_by_key();
  }
  return load;
}

}  // namespace cairn::admin
