// One source table's way to one target, through the Extract's clauses and the Replicat's.
#pragma once

#include "common/mapping/captured_form.h"
#include "extract/source.h"
#include "replicat/route.h"
#include "trail/load.h"

namespace cairn::admin {

struct Feed {
  const extract::SourceTable* source;
  const mapping::CapturedForm* form;
  const replicat::Route* route;

  bool is_reshaped() const { return form->reshape || route->reshape; }
  bool mirrors() const { return route->mirrors && form->statement->mirrors(); }
  // The route's columns that are plain copies of the source's key, in its order. Nothing unless all have one.
  std::optional<std::vector<std::size_t>> key() const;
  bool finds_rows_by_key() const;
  // Whether the source's row alone decides this column of the route.
  bool is_stable(std::size_t column) const;
};

// How a load asks for the table.
trail::LoadTable load_table(const extract::SourceTable& table, const mapping::CapturedForm& form,
                            std::span<const replicat::Route> routes, const std::function<bool(const Feed&)>& is_spared);

}  // namespace cairn::admin
