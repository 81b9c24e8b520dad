#include "common/schema_change.h"

#include "common/bytes.h"
#include "common/deployment/record.h"
#include "common/text.h"

namespace cairn {

BOOST_DESCRIBE_STRUCT(ColumnShape, (), (id, name, type, nullable, generated, initial))
BOOST_DESCRIBE_STRUCT(TableShape, (), (name, parents, columns, key, inherits))
BOOST_DESCRIBE_STRUCT(TableChange, (), (id, before, after, recopied, rekeyed, needs_current_rows))
BOOST_DESCRIBE_STRUCT(SchemaChange, (), (command, tables, objects, uncarried, problem, native))

namespace {

const ColumnShape* find_column(const TableShape& table, std::int64_t id) {
  const auto found = std::ranges::find(table.columns, id, &ColumnShape::id);
  return found == table.columns.end() ? nullptr : &*found;
}

void add_column_steps(const ColumnShape* old, const ColumnShape& column, std::vector<std::string>& steps) {
  const std::string name = display_name(column.name);
  if (old == nullptr) return steps.push_back(fmt::format("add column {} {}", name, column.type.name));
  if (old->name != column.name) steps.push_back(fmt::format("rename column {} to {}", display_name(old->name), name));
  if (old->type != column.type) steps.push_back(fmt::format("change type of {} to {}", name, column.type.name));
  if (old->nullable != column.nullable)
    steps.push_back(fmt::format("{} NULL in {}", column.nullable ? "allow" : "forbid", name));
}

}  // namespace

TableDef TableShape::as_def(TableId id) const {
  TableDef def{id, name, parents, true};
  for (const ColumnShape& column : columns) {
    if (!column.generated) def.columns.push_back({.name = column.name, .type = column.type, .logged = true});
  }
  return def;
}

std::vector<std::string> TableChange::steps() const {
  if (!after) return {"drop"};
  const TableShape old = before.value_or(TableShape{after->name, after->parents});
  std::vector<std::string> steps;
  if (!before) steps.emplace_back("create");
  if (old.name != after->name) steps.push_back("rename from " + old.name.text());
  if (old.parents.size() != after->parents.size())
    steps.push_back(after->parents.empty() ? "detach" : "attach to " + after->parents.front().text());
  for (const ColumnShape& column : old.columns) {
    if (find_column(*after, column.id) == nullptr) steps.push_back("drop column " + display_name(column.name));
  }
  for (const ColumnShape& column : after->columns) add_column_steps(find_column(old, column.id), column, steps);
  if (old.key != after->key) {
    std::vector<std::string> names;
    for (const ColumnShape& column : after->columns) {
      if (contains(after->key, column.id)) names.push_back(display_name(column.name));
    }
    steps.push_back(names.empty() ? "drop key" : fmt::format("set key ({})", fmt::join(names, ", ")));
  }
  if (recopied) steps.emplace_back("copy rows");
  return steps;
}

std::string encode_schema_change(const SchemaChange& change) { return boost::json::serialize(to_json(change)); }

SchemaChange decode_schema_change(std::string_view text) { return parse_struct<SchemaChange>(text); }

}  // namespace cairn
