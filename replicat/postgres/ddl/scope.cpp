#include "replicat/postgres/ddl/scope.h"

#include "common/mapping/clauses.h"
#include "common/text.h"

namespace cairn::replicat {
namespace {

using postgres::ObjectChange;
using postgres::SchemaObject;

bool has_mapped_name(const SchemaObject& object) {
  return object.catalog == "pg_class" || (object.is_part() && object.table_kind != "c" && object.table_kind != "d");
}

bool is_of_table(const SchemaObject& object) {
  return object.kind == "TABLE" || object.table_kind == "r" || object.table_kind == "p";
}

TableDef table_of(const SchemaObject& object) { return {.name = object.relation(), .parents = object.ancestors}; }

}  // namespace

std::size_t most_destinations(const SchemaChange& change, const postgres::NativeChange& native,
                              const SchemaContext& context) {
  std::size_t most = 1;
  for (const TableChange& table : change.tables) {
    if (table.before)
      most =
          std::max(most, context.destinations({.name = table.before->name, .parents = table.before->parents}).size());
  }
  for (const ObjectChange& object : native.objects) {
    if (is_of_table(object.object()))
      most = std::max(most, context.destinations(table_of(object.before ? *object.before : *object.after)).size());
  }
  return most;
}

std::optional<Destination> DdlScope::destination(const TableDef& table) const {
  const auto all = context_.destinations(table);
  return turn_ < all.size() ? std::optional(all[turn_]) : std::nullopt;
}

std::optional<TableName> DdlScope::target_name(const TableName& table) const {
  const auto found = destination({.name = table});
  return found ? std::optional(found->name) : std::nullopt;
}

bool DdlScope::map(ObjectChange& change, DdlRunner& runner) const {
  const bool of_table = is_of_table(change.object());
  if (turn_ > 0 && !of_table) return false;
  if (!has_mapped_name(change.object())) return true;
  const TableDef table = table_of(change.before ? *change.before : *change.after);
  const auto first = destination(table);
  if (!first && change.object().kind != "SEQUENCE") return false;
  const auto last = change.before && change.after ? destination(table_of(*change.after)) : first;
  if (!last && of_table && (turn_ > 0 || first->has_other_rows()))
    return leave_out(*change.after, "no MAP has its new name");
  if (change.before && first && !map_names(*change.before, first->name)) return false;
  if (change.after && last && !map_names(*change.after, last->name)) return false;
  return !of_table || suits(change, table, *first, runner);
}

bool DdlScope::map_names(SchemaObject& object, const TableName& mapped) const {
  if (mapped == object.relation()) return true;
  if (object.kind == "TRIGGER" || object.kind == "RULE" || object.kind == "POLICY")
    return leave_out(object, "its table has another name on the target");
  object.schema = mapped.schema;
  (object.is_part() ? object.table : object.name) = mapped.table;
  for (TableName& parent : object.parent_names) parent = target_name(parent).value_or(parent);
  return true;
}

bool DdlScope::suits(ObjectChange& change, const TableDef& table, const Destination& destination,
                     DdlRunner& runner) const {
  const SchemaObject& object = change.object();
  if (object.kind == "COLUMN") return suits_column(change, destination, runner);
  if (object.kind == "TABLE")
    return change.after || !destination.has_other_rows() || leave_out(object, "dropping it would lose other rows");
  if (destination.statement->switches.inserts_changes()) return false;
  if (const auto& clauses = destination.statement->clauses;
      clauses && change.after && object.judges_any(clauses->replaced()))
    return leave_out(object, "the mapping changes a column that it is about");
  // An index's name is its schema's.
  const auto all = context_.destinations(table);
  const auto has_the_name = [&](const Destination& earlier) {
    return earlier.name.schema == object.schema && !earlier.statement->switches.inserts_changes();
  };
  return std::ranges::none_of(std::span(all).first(turn_), has_the_name) ||
         leave_out(object, "an earlier target in that schema gets it");
}

bool DdlScope::suits_column(ObjectChange& change, const Destination& destination, DdlRunner& runner) const {
  const TableStatement& statement = *destination.statement;
  const bool is_history = statement.switches.inserts_changes();
  for (auto* side : {&change.before, &change.after}) {
    if (!*side) continue;
    SchemaObject& column = **side;
    if (statement.clauses && !statement.clauses->carries(column.name)) return false;
    if (turn_ > 0 || is_history) column.identity = column.sequence = "";
    if (!is_history) continue;
    // Its earlier rows never had the value, and many rows may have each.
    column.initial.reset();
    column.not_null = false;
    column.clauses.clear();
  }
  if (change.before && statement.clauses && statement.clauses->has_colmap && !runner.exists(*change.before))
    return false;
  return change.after || !destination.has_other_rows() ||
         leave_out(*change.before, "dropping it would lose other rows' values");
}

bool DdlScope::leave_out(const SchemaObject& object, std::string_view reason) const {
  context_.note(fmt::format("{} is not carried, since {}", object.text(), reason));
  return false;
}

}  // namespace cairn::replicat
