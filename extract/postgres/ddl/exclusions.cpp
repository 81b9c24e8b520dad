#include "extract/postgres/ddl/exclusions.h"

#include "common/mapping/clauses.h"
#include "common/mapping/guards.h"
#include "common/postgres/schema_object.h"
#include "common/text.h"

namespace cairn::extract {
namespace {

bool is_excluded(const TableStatement& statement, const std::string& column) {
  return !statement.clauses->carries(column) && !statement.clauses->assigns(column);
}

void trim_table(TableChange& table, const Parameters& parameters, SchemaChange& change) {
  if (const auto lacking = mapping::require_same_clauses(parameters, table)) change.uncarried.push_back(*lacking);
  for (auto* shape : {&table.before, &table.after}) {
    const TableStatement* statement = *shape ? mapping::governing(parameters, (*shape)->as_def(table.id)) : nullptr;
    if (statement == nullptr) continue;
    if (!statement->mirrors() && table.before) {
      if (table.recopied) change.uncarried.push_back("the rewriting of the rows of " + (*shape)->name.text());
      table.recopied = table.rekeyed = table.needs_current_rows = false;
    }
    if (!statement->clauses) continue;
    std::erase_if((*shape)->columns, [&](const ColumnShape& column) { return is_excluded(*statement, column.name); });
    for (ColumnShape& column : (*shape)->columns) {
      if (statement->clauses->assigns(column.name)) column.initial.reset();
    }
  }
}

// Returns whether it stays.
bool trim_column(postgres::ObjectChange& column, const TableStatement& statement) {
  const mapping::Clauses& clauses = *statement.clauses;
  if (column.before && column.after && clauses.carries(column.before->name) != clauses.carries(column.after->name)) {
    throw Error(kMappingFailed,
                fmt::format("{}: {} is renamed to {}, which this treats otherwise", statement.place,
                            column.before->text(), display_name(column.after->name)),
                "", "Name both, so that they are treated alike, and start Extract again.");
  }
  if (is_excluded(statement, column.object().name)) return false;
  for (auto* side : {&column.before, &column.after}) {
    if (!*side || !clauses.assigns((*side)->name)) continue;
    (*side)->initial.reset();
    (*side)->clauses.clear();
  }
  return true;
}

}  // namespace

void apply_exclusions(SchemaChange& change, const Parameters& parameters) {
  for (TableChange& table : change.tables) trim_table(table, parameters, change);
  if (std::ranges::none_of(parameters.statements, &TableStatement::reshapes)) return;
  postgres::NativeChange native = postgres::decode_native(change.native);
  for (postgres::ObjectChange& object : std::exchange(native.objects, {})) {
    const postgres::SchemaObject& part = object.object();
    const bool is_column = part.kind == "COLUMN" && (part.table_kind == "r" || part.table_kind == "p");
    const TableStatement* statement =
        mapping::governing(parameters, {.name = part.relation(), .parents = part.ancestors});
    const bool judges_hidden =
        statement != nullptr && statement->clauses && part.judges_any(statement->clauses->replaced());
    if (judges_hidden) change.uncarried.push_back(part.text() + ", which is about a masked or excluded column,");
    const bool would_lose_rows =
        statement != nullptr && (is_column || part.kind == "TABLE") && !object.after && !statement->mirrors();
    if (would_lose_rows) change.uncarried.push_back("the dropping of " + part.text());
    if (would_lose_rows || judges_hidden ||
        (is_column && statement != nullptr && statement->clauses && !trim_column(object, *statement))) {
      std::erase_if(change.objects, [&](const std::string& done) { return done.ends_with(' ' + part.text()); });
    } else {
      native.objects.push_back(std::move(object));
    }
  }
  change.native = postgres::encode(native);
}

}  // namespace cairn::extract
