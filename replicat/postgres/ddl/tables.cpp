#include "replicat/postgres/ddl/tables.h"

#include "common/postgres/sql.h"
#include "common/text.h"
#include "replicat/postgres/ddl/views.h"

namespace cairn::replicat {
namespace {

using postgres::identifier;
using postgres::literal;
using postgres::ObjectChange;
using postgres::SchemaObject;

std::string type_of(const SchemaObject& column) {
  return column.type + (column.collation.empty() ? "" : " COLLATE " + column.collation);
}

std::string column_sql(const SchemaObject& column) {
  const std::string generated =
      fmt::format(" GENERATED ALWAYS AS ({}) {}", column.definition, column.is_virtual ? "VIRTUAL" : "STORED");
  return fmt::format("{} {}{}", identifier(column.name), type_of(column), column.definition.empty() ? "" : generated);
}

std::string column_prefix(const SchemaObject& column, bool only = false) {
  return fmt::format("{}ALTER COLUMN {} ", alter_prefix(column, only), identifier(column.name));
}

std::string attribute_where(const SchemaObject& column) {
  return fmt::format(" from pg_attribute where attrelid = {} and attname = {}", relation_id(column.relation()),
                     literal(column.name));
}

// One that is empty has been made by hand, for this very purpose.
void refuse_other_table(DdlRunner& runner, const SchemaObject& table) {
  const std::string name = identifier(table.relation());
  if (runner.holds(fmt::format("relkind in ('r', 'p') from pg_class where oid = {}", relation_id(table.relation()))) &&
      runner.holds("not exists (select from " + name + ")")) {
    return;
  }
  throw Error(kTableMismatch,
              fmt::format("the source has a new table {}, and the target one of its own", table.relation().text()), "",
              fmt::format("Run this on the target, then start Replicat again: ALTER TABLE {} RENAME TO {};",
                          table.relation().text(), display_name(table.name + "_own")));
}

// One of the right type and values has been made by hand.
void refuse_other_column(DdlRunner& runner, const SchemaObject& column, const std::optional<std::string>& initial) {
  const std::string name = identifier(column.name);
  if (runner.holds(
          fmt::format("format_type(atttypid, atttypmod) = {}{}", literal(column.type), attribute_where(column))) &&
      (column.table_kind == "c" || !column.definition.empty() ||
       runner.holds(fmt::format("not exists (select from {} where ({}) is distinct from {})",
                                identifier(column.relation()), postgres::output_text(name),
                                initial ? literal(*initial) : "null")))) {
    return;
  }
  throw Error(kTableMismatch, fmt::format("the source has a new {}, and the target one of its own", column.text()), "",
              fmt::format("Run this on the target, then start Replicat again: ALTER TABLE {} RENAME COLUMN {} TO {};",
                          column.relation().text(), display_name(column.name), display_name(column.name + "_own")));
}

// A partitioned table has no rows, so only its partitions know what theirs were given.
std::optional<std::string> initial_value(const SchemaObject& column, const ColumnCommand& command) {
  if (column.table_kind != "p") return column.initial;
  for (const ObjectChange& other : command.changes) {
    if (!other.before && other.after->kind == "COLUMN" && other.after->name == column.name && other.after->initial)
      return other.after->initial;
  }
  return std::nullopt;
}

void change_type(DdlRunner& runner, ObjectChange& change, bool is_emptied) {
  const SchemaObject& column = *change.after;
  if (column.table_kind == "c") {
    return runner.run(fmt::format("{}ALTER ATTRIBUTE {} TYPE {} CASCADE", alter_prefix(column), identifier(column.name),
                                  type_of(column)));
  }
  // The old default might not convert. It is set again with the other clauses.
  const auto had_default = std::erase_if(change.before->clauses,
                                         [](const postgres::Clause& clause) { return clause.reset == "DROP DEFAULT"; });
  if (column.derived) return;
  if (had_default > 0) runner.run(column_prefix(column) + "DROP DEFAULT");
  const bool converts = !is_emptied || !column.definition.empty();
  without_views_on(runner, column, [&] {
    runner.run_as(column.owner,
                  fmt::format("{}TYPE {}{}", column_prefix(column), type_of(column), converts ? "" : " USING NULL"));
  });
}

void set_not_null(DdlRunner& runner, const SchemaObject& column, const ColumnCommand& command) {
  if (runner.holds("attnotnull" + attribute_where(column)) == column.not_null) return;
  // Each child that is to follow is described too. From 18, ONLY would also keep future ones from inheriting it.
  const auto marked_no_inherit = [&](const ObjectChange& other) {
    return other.after && other.after->type == "n" && other.after->table_id == column.table_id &&
           other.after->definition.ends_with(" NO INHERIT");
  };
  const bool only = column.table_kind == "r" && (runner.connection().server_version() < 180000 ||
                                                 std::ranges::any_of(command.changes, marked_no_inherit));
  runner.run(column_prefix(column, only) + (column.not_null ? "SET NOT NULL" : "DROP NOT NULL"));
}

}  // namespace

bool create_table(DdlRunner& runner, const SchemaObject& table, std::span<const ObjectChange> changes) {
  if (runner.exists(table)) {
    refuse_other_table(runner, table);
    return true;
  }
  std::vector<std::string> parents;
  for (const TableName& parent : table.parent_names) {
    if (runner.holds(relation_id(parent) + " is not null")) parents.push_back(identifier(parent));
  }
  const bool is_partition = !table.bound.empty() && !parents.empty();
  for (const TableName& whole : table.ancestors) {
    if (runner.holds(fmt::format("exists (select from pg_class where oid = {} and relkind = 'r')", relation_id(whole))))
      return false;
  }
  std::vector<std::string> columns;
  for (const ObjectChange& change : changes) {
    const SchemaObject& part = change.object();
    if (part.kind != "COLUMN" || part.table_id != table.id || (!part.local && parents.size() == table.parents.size()))
      continue;
    // Before 16, an inherited expression must not be repeated.
    if (!part.definition.empty() && part.derived && !parents.empty() &&
        runner.holds(fmt::format("exists (select from pg_attribute where attrelid = any ({}::regclass[]) and attname = "
                                 "{} and attgenerated <> '')"
                                 " and current_setting('server_version_num')::int < 160000",
                                 postgres::text_array(parents), literal(part.name)))) {
      columns.push_back(identifier(part.name) + ' ' + type_of(part));
      continue;
    }
    // Its parents' defaults may conflict. Its own is set later.
    columns.push_back(column_sql(part) + (parents.size() > 1 && part.definition.empty() ? " DEFAULT NULL" : ""));
  }
  std::string shape = fmt::format("({})", fmt::join(columns, ", "));
  if (!parents.empty()) shape += fmt::format(" INHERITS ({})", fmt::join(parents, ", "));
  if (!table.type.empty()) shape = "OF " + table.type;
  if (is_partition) shape = fmt::format("PARTITION OF {} {}", parents.front(), table.bound);
  if (!parents.empty()) runner.concern(table.parent_names.front());
  runner.run_as(table.owner, fmt::format("CREATE {}TABLE {} {} {}", table.unlogged ? "UNLOGGED " : "",
                                         identity_of(table), shape, table.definition));
  return true;
}

void set_parents(DdlRunner& runner, const SchemaObject& before, const SchemaObject& after) {
  const auto is_child_of = [&](const TableName& parent) {
    return runner.holds(fmt::format("exists (select from pg_inherits where inhrelid = {} and inhparent = {})",
                                    relation_id(after.relation()), relation_id(parent)));
  };
  for (const TableName& parent : before.parent_names) {
    if (contains(after.parent_names, parent) || !is_child_of(parent)) continue;
    runner.concern(parent);
    runner.run(before.bound.empty()
                   ? alter_prefix(after) + "NO INHERIT " + identifier(parent)
                   : fmt::format("ALTER TABLE {} DETACH PARTITION {}", identifier(parent), identity_of(after)));
  }
  for (const TableName& parent : after.parent_names) {
    if (contains(before.parent_names, parent) || runner.holds(relation_id(parent) + " is null") || is_child_of(parent))
      continue;
    runner.concern(parent);
    runner.run_as(after.owner, after.bound.empty() ? alter_prefix(after) + "INHERIT " + identifier(parent)
                                                   : fmt::format("ALTER TABLE {} ATTACH PARTITION {} {}",
                                                                 identifier(parent), identity_of(after), after.bound));
  }
}

void add_column(DdlRunner& runner, const SchemaObject& column, const ColumnCommand& command) {
  const auto initial = command.is_emptied ? std::nullopt : initial_value(column, command);
  if (runner.exists(column)) {
    if (!column.derived) refuse_other_column(runner, column, initial);
    if (column.derived && runner.holds("atthasdef and attgenerated = ''" + attribute_where(column))) {
      runner.run(column_prefix(column, true) + "DROP DEFAULT");
    }
    return;
  }
  if (column.table_kind == "c")
    return runner.run(fmt::format("{}ADD ATTRIBUTE {} CASCADE", alter_prefix(column), column_sql(column)));
  // A domain's own default must not stand in for a NULL.
  const bool plain = column.definition.empty();
  runner.run_as(column.owner, fmt::format("{}ADD COLUMN {}{}", alter_prefix(column), column_sql(column),
                                          plain ? " DEFAULT " + (initial ? literal(*initial) : "NULL") : ""));
  // A child that had such a column already keeps its default.
  if (plain) runner.run(column_prefix(column, column.table_kind == "r") + "DROP DEFAULT");
}

void alter_column(DdlRunner& runner, ObjectChange& change, const ColumnCommand& command) {
  const SchemaObject& column = *change.after;
  if (column.table_kind == "v" || column.table_kind == "m") return;
  if (change.before) {
    const SchemaObject& before = *change.before;
    if (!before.sequence.empty() && column.identity.empty())
      runner.run(column_prefix(column) + "DROP IDENTITY IF EXISTS");
    if (!before.definition.empty() && column.definition.empty() && !column.derived)
      runner.run(column_prefix(column) + "DROP EXPRESSION IF EXISTS");
    const bool retyped = change.retypes();
    if (retyped) change_type(runner, change, command.is_emptied);
    if (!before.definition.empty() && !column.definition.empty() && before.definition != column.definition &&
        !retyped && (command.is_emptied || column.is_virtual) && runner.connection().server_version() >= 170000) {
      runner.run_as(column.owner, fmt::format("{}SET EXPRESSION AS ({})", column_prefix(column), column.definition));
    }
    if (!before.sequence.empty() && !column.identity.empty() && before.identity != column.identity) {
      runner.run(column_prefix(column) + "SET GENERATED " + column.identity);
    }
  }
  if (column.not_null != (change.before && change.before->not_null)) set_not_null(runner, column, command);
}

void add_identity(DdlRunner& runner, const ObjectChange& change) {
  const SchemaObject& column = *change.after;
  if (column.sequence.empty() || (change.before && !change.before->sequence.empty()) ||
      runner.holds("attidentity <> ''" + attribute_where(column)))
    return;
  runner.run(fmt::format("{}ADD GENERATED {} AS IDENTITY (SEQUENCE NAME {})", column_prefix(column), column.identity,
                         column.sequence));
}

}  // namespace cairn::replicat
