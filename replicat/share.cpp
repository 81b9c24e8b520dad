#include "replicat/share.h"

#include "common/mapping/reshape.h"
#include "common/text.h"

namespace cairn::replicat {
namespace {

using mapping::Expression;

bool differ(const Expression& own, const Expression* other) {
  if (other == nullptr || other->kind != own.kind) return false;
  if (own.kind == Expression::Kind::table_name) return true;
  if (own.kind != Expression::Kind::constant || !other->constant.present()) return false;
  const auto order = compare(own.constant, other->constant);
  return order && std::is_neq(*order);
}

}  // namespace

// A constant that tells no rival apart may still do so for another Replicat's rows, but surely only in a key.
void find_share(Route& route, const TableStatement& statement, std::span<const TableStatement* const> rivals) {
  std::vector<const TableStatement*> unclear(rivals.begin(), rivals.end());
  bool has_share = false;
  for (std::size_t i = 0; route.reshape && i < route.columns.size(); ++i) {
    const auto constant = route.reshape->constant(i);
    const std::string& name = route.source->columns[i].name;
    const auto tells_apart = [&](const TableStatement* rival) {
      return rival->clauses && differ(*statement.clauses->assigned(name), rival->clauses->assigned(name));
    };
    const bool marks =
        constant && (std::erase_if(unclear, tells_apart) > 0 || (route.key_is_unique && contains(route.key, i)));
    put_value(route.share, marks ? Value::of(*constant) : kUnchanged);
    has_share |= marks;
  }
  if (!has_share) route.share.clear();
  route.shares_target |= !unclear.empty() || route.source->is_range;
}

}  // namespace cairn::replicat
