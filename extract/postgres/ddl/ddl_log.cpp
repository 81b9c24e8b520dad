#include "extract/postgres/ddl/ddl_log.h"

#include "common/log.h"
#include "common/text.h"
#include "extract/postgres/ddl/command.h"
#include "extract/postgres/ddl/exclusions.h"

namespace cairn::extract {

DdlLog::DdlLog(Capture& capture, const Path& schema_file, Csn trail_end)
    : capture_(capture), schema_(schema_file, trail_end) {
  capture_.describe_with([this](const std::set<TableId>& loaded) { return describe_parts(loaded); });
}

// Besides the loaded tables' own parts, Replicat puts off all that could involve one of those tables.
std::string DdlLog::describe_parts(const std::set<TableId>& loaded) const {
  postgres::NativeChange parts{.by_superuser = true};
  for (const auto& [key, known] : schema_.all()) {
    const bool is_loaded = loaded.contains(static_cast<TableId>(known.is_part() ? known.table_id : known.user_id));
    const bool is_part =
        known.follows_rows() && (is_loaded || (known.is_part() && known.table_kind != "r") || known.type == "f");
    if (!is_part && !known.kind.ends_with("VIEW")) continue;
    auto object = schema_.with_current_names(known);
    if (is_followed(schema_, capture_.selection(), object)) parts.objects.push_back({std::nullopt, std::move(object)});
  }
  return encode(parts);
}

void DdlLog::take(Row row) {
  std::vector<Value> values;
  unpack_row(row, 3, values);
  const std::string_view kind = values[1].bytes;
  if (kind.starts_with("rows "))
    return take_rows(parse_number<std::int64_t>(kind.substr(5)).value_or(0), values[2].bytes);
  if (kind != "command") return;
  auto change = interpret_command(values[2].bytes, schema_, capture_.selection());
  if (!change) return;
  apply_exclusions(*change, capture_.parameters());
  capture_.schema_change(*change);
}

void DdlLog::define(TableDef table) {
  const auto* known = schema_.find_table(static_cast<std::int64_t>(table.id));
  if (known == nullptr) return capture_.define(std::move(table));
  const TableShape shape = schema_.shape_of(*known);
  table.name = shape.name;
  table.parents = shape.parents;
  auto next = shape.columns.begin();
  for (Column& column : table.columns) {
    const auto found = std::ranges::find(next, shape.columns.end(), column.name, &ColumnShape::name);
    if (found == shape.columns.end()) continue;  // the stream describes it anew before its next row
    column.type = found->type;
    column.generated = found->generated;
    next = found;
  }
  capture_.define(std::move(table), known->followed);
}

void DdlLog::take_rows(std::int64_t table, std::string_view literals) {
  const auto* known = schema_.find_table(table);
  if (known == nullptr || !is_followed(schema_, capture_.selection(), schema_.with_current_names(*known))) return;
  const TableShape shape = schema_.shape_of(*known);
  TableDef def = shape.as_def(static_cast<TableId>(table));
  def.rewritten = true;
  capture_.define(def, true);
  std::vector<std::optional<std::string>> fields;
  for (std::string row; !literals.empty(); row.clear()) {
    take_record_literal(literals, fields);
    if (fields.size() != std::max<std::size_t>(shape.columns.size(), 1))
      throw Malformed("a copied row does not match its table's columns");
    for (std::size_t i = 0; i < shape.columns.size(); ++i) {
      if (!shape.columns[i].generated) put_value(row, fields[i] ? Value::of(*fields[i]) : Value{});
    }
    capture_.change(def.id, {Operation::insert, {}, row});
  }
}

void take_record_literal(std::string_view& literals, std::vector<std::optional<std::string>>& fields) {
  ByteReader in(literals);
  if (in.byte() != '(') throw Malformed("a copied row does not begin with a bracket");
  fields.assign(1, std::nullopt);
  for (bool quoted = false;;) {
    char c = in.byte();
    if (!quoted && c == ')') break;
    if (!quoted && c == ',') {
      fields.emplace_back();
      continue;
    }
    std::string& field = fields.back() ? *fields.back() : fields.back().emplace();
    if (c == '\\' || (c == '"' && quoted && in.rest().starts_with('"'))) {
      c = in.byte();
    } else if (c == '"') {
      quoted = !quoted;
      continue;
    }
    field += c;
  }
  literals = in.rest();
}

}  // namespace cairn::extract
