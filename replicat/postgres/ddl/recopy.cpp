#include "replicat/postgres/ddl/recopy.h"

#include "common/mapping/clauses.h"
#include "common/postgres/sql.h"
#include "common/random.h"
#include "common/text.h"
#include "replicat/postgres/ddl/objects.h"

namespace cairn::replicat {
namespace {

using postgres::identifier;

bool retypes(const TableChange& change) {
  return std::ranges::any_of(change.before->columns, [&](const ColumnShape& column) {
    const auto now = std::ranges::find(change.after->columns, column.id, &ColumnShape::id);
    return now != change.after->columns.end() && now->type != column.type;
  });
}

// By the source's key, unless the change may have given rows other keys.
void keep_own_values(DdlRunner& runner, const Recopied& table) {
  const TableShape& shape = *table.change->before;
  std::vector<std::string> carried;
  std::vector<std::string> key;
  for (const ColumnShape& column : shape.columns) {
    carried.push_back(column.name);
    if (contains(shape.key, column.id)) key.push_back(identifier(column.name));
  }
  for (const ColumnShape& column : table.change->after->columns) carried.push_back(column.name);
  if (table.clauses != nullptr) {
    const auto is_unmapped = [&](const ColumnShape& column) {
      return contains(shape.key, column.id) && !table.clauses->carries(column.name);
    };
    if (std::ranges::any_of(shape.columns, is_unmapped)) key.clear();
    std::erase_if(carried, [&](const std::string& name) { return !table.clauses->carries(name); });
    for (const mapping::Assignment& assignment : table.clauses->columns) carried.push_back(assignment.name);
  }
  const auto own = runner.connection()
                       .execute(fmt::format("select quote_ident(attname) from pg_attribute where attrelid = {} and "
                                            "attnum > 0 and not attisdropped and attgenerated = ''"
                                            " and attidentity <> 'a' and attname <> all ({})",
                                            relation_id(table.name), postgres::text_array(carried)))
                       .first_column();
  if (own.empty()) return;
  if (key.empty() || table.change->rekeyed) {
    return runner.context().note(fmt::format(
        "the target's own columns of {} lose their values, since its rows are copied again with other keys or none: {}",
        table.name.text(), listed(own)));
  }
  const std::string kept = fmt::format("pg_temp.kept_{:x}", random_id());
  const std::string name = identifier(table.name);
  runner.run(fmt::format("create temp table {} on commit drop as select row({})::text as cairn_key, {} from only {}",
                         kept, fmt::join(key, ", "), fmt::join(own, ", "), name));
  runner.context().after_rows(fmt::format(
      "update only {0} t set ({1}) = row(k.{2}) from {3} k where row(t.{4})::text = k.cairn_key; drop table {3}", name,
      fmt::join(own, ", "), fmt::join(own, ", k."), kept, fmt::join(key, ", t.")));
}

// A type change checks those that refer to the table, which has no rows just then.
void suspend_foreign_keys(DdlRunner& runner, const Recopied& table) {
  const std::string refer_to_it =
      fmt::format("(confrelid = {0} or confrelid in (select pg_partition_ancestors({0}))) and conrelid <> confrelid",
                  relation_id(table.name));
  for (const std::string& statement : drop_foreign_keys(runner, refer_to_it)) {
    if (table.rows_follow) runner.context().after_rows(statement);
  }
}

}  // namespace

void empty_for_recopy(DdlRunner& runner, std::span<const Recopied> tables) {
  for (const Recopied& table : tables) {
    runner.concern(table.name);
    if (runner.holds(relation_id(table.name) + " is null")) {
      throw Error(
          kTableMismatch,
          fmt::format("the rows of {} have been rewritten, and the target does not have that table", table.name.text()),
          "", "Make the same change on the target, and run cairn reload for the table that holds those rows.");
    }
    if (table.rows_follow) keep_own_values(runner, table);
    if (retypes(*table.change)) suspend_foreign_keys(runner, table);
    runner.run(postgres::emptying_sql(runner.connection(), {table.name}));
  }
}

}  // namespace cairn::replicat
