#include "replicat/postgres/catalog.h"

#include <fmt/core.h>

#include <sstream>

#include "common/postgres/types.h"
#include "common/text.h"

namespace cairn::replicat {
namespace {

// In replica mode only ALWAYS and REPLICA triggers and rules fire, and deferrable constraints are not checked.
constexpr std::string_view kTable = R"(
  select c.oid, relkind = 'p',
         exists (select from pg_trigger where tgrelid = any (family) and tgenabled in ('A', 'R'))
           or exists (select from pg_rewrite where ev_class = c.oid and ev_enabled in ('A', 'R')),
         has_schema_privilege(relnamespace, 'usage') and has_table_privilege(c.oid, 'select')
           and has_table_privilege(c.oid, 'insert') and has_table_privilege(c.oid, 'update')
           and has_table_privilege(c.oid, 'delete'),
         row_security_active(c.oid), relispartition
  from pg_class c, lateral (
    select case when relkind = 'p' then array(select relid::oid from pg_partition_tree(c.oid)) else array[c.oid] end) f (family)
  where relnamespace = (select oid from pg_namespace where nspname = $1) and relname = $2 and relkind in ('r', 'p'))";

constexpr std::string_view kParents = R"(
  select nspname, relname from pg_partition_ancestors($1::oid) with ordinality a (relid, depth), pg_class p, pg_namespace n
  where depth > 1 and p.oid = relid and n.oid = relnamespace order by depth)";

// An extension's equality is not on the pinned search path, where a cast could stand in for it unnoticed.
constexpr std::string_view kColumns = R"(
  select attnum, attname, base_schema, base_name, base_modifier, base_is_enum, not attnotnull, attgenerated <> '',
         attidentity = 'a', format_type(atttypid, atttypmod), format_type(base_oid, -1), atttypid <> base_oid,
         base_is_array,
         case when base_schema <> 'pg_catalog' then (
           select format('operator(%s.%s)', oprnamespace::regnamespace, oprname)
           from pg_opclass join pg_amop on amopfamily = opcfamily join pg_operator o on o.oid = amopopr
           where opcintype = base_oid and opcdefault and opcmethod = (select oid from pg_am where amname = 'btree')
             and amoplefttype = base_oid and amoprighttype = base_oid and amopstrategy = 3) end
  from pg_attribute a, {} where attrelid = $1 and attnum > 0 and not attisdropped order by attnum)";

// An index serves a lookup only under its columns' own collations.
constexpr std::string_view kIndexes = R"(
  select indimmediate,
         indisunique and indisvalid and indpred is null and indexprs is null and not indisexclusion and not exists (
           select from generate_series(0, indnkeyatts - 1) part, pg_attribute
           where attrelid = indrelid and attnum = indkey[part] and (not attnotnull or attcollation <> indcollation[part])),
         array_to_string(indkey[0:indnkeyatts - 1], ' ')
  from pg_index where indrelid = $1 and (indisunique or indisexclusion)
  order by indisprimary desc, indexrelid::regclass::text)";

constexpr std::string_view kSequence = R"(
select seqincrement > 0, seqmin, seqmax from pg_class c join pg_sequence on seqrelid = c.oid
where relnamespace = (select oid from pg_namespace where nspname = $1) and relname = $2
  and has_schema_privilege(relnamespace, 'usage')
  and has_table_privilege(c.oid, 'select') and has_table_privilege(c.oid, 'update'))";

// Identity columns, whose sequence belongs to the partitioned table, and those whose default is nextval() alone.
constexpr std::string_view kCounters = R"(
select attname, nspname, relname from (
    select attname, objid from pg_depend join pg_attribute on attrelid = refobjid and attnum = refobjsubid
    where refclassid = 'pg_class'::regclass and classid = refclassid and deptype = 'i'
      and refobjid = coalesce(pg_partition_root($1::oid)::oid, $1::oid)
    union all
    select attname, refobjid from pg_attrdef d join pg_attribute on attrelid = adrelid and attnum = adnum
      join pg_depend on classid = d.tableoid and objid = d.oid and refclassid = 'pg_class'::regclass
    where adrelid = $1::oid and refobjid <> adrelid and pg_get_expr(adbin, adrelid) like 'nextval(%') u
  join pg_class s on s.oid = objid join pg_namespace n on n.oid = relnamespace where relkind = 'S')";

// Where a type rounds on input, the decimals that it keeps.
std::optional<int> decimals_kept(const ColumnType& type) {
  constexpr int kAll = 1 << 20;
  constexpr std::string_view kTimes[] = {"time", "timetz", "timestamp", "timestamptz"};
  const std::string_view element = std::string_view(type.name).substr(type.name.starts_with('_') ? 1 : 0);
  // numeric keeps an 11-bit signed scale, offset by 4.
  if (element == "numeric") return type.modifier < 0 ? kAll : (((type.modifier - 4) & 0x7ff) ^ 1024) - 1024;
  if (contains(kTimes, element)) return type.modifier < 0 ? 6 : type.modifier;
  return std::nullopt;
}

std::string_view unqualified(std::string_view type) { return type.substr(std::min(type.rfind('.'), type.size())); }

}  // namespace

bool converts_exactly(const ColumnType& from, const ColumnType& to) {
  if (from.name == to.name) {
    // An interval's modifier also drops whole fields.
    if (from.name == "interval" || from.name == "_interval") return to.modifier < 0 || to.modifier == from.modifier;
    return decimals_kept(to) >= decimals_kept(from);
  }
  // The same user's type in another schema.
  if (!unqualified(from.name).empty() && unqualified(from.name) == unqualified(to.name)) return true;
  switch (to.kind) {
    case TypeKind::text: return to.name != "bpchar";  // which pads
    case TypeKind::integer: return from.kind == TypeKind::integer || from.kind == TypeKind::decimal;
    case TypeKind::decimal: return from.kind == TypeKind::integer && decimals_kept(to) >= 0;
    case TypeKind::floating:
      return from.name == "int2" || (to.name == "float8" && (from.name == "int4" || from.name == "float4"));
    case TypeKind::timestamp: return from.kind == TypeKind::date;
    case TypeKind::enumeration: return from.kind == TypeKind::text || from.kind == TypeKind::enumeration;
    case TypeKind::json: return to.name == "json" && (from.kind == TypeKind::text || from.kind == TypeKind::json);
    default: return false;
  }
}

TargetCatalog::TargetCatalog(postgres::Connection& connection) : connection_(connection) {
  connection_.execute("set plan_cache_mode = force_generic_plan; set enable_seqscan = off");
  connection_.prepare("table", std::string(kTable));
  connection_.prepare("parents", std::string(kParents));
  connection_.prepare("columns", fmt::format(kColumns, postgres::kBaseTypeSql));
  connection_.prepare("indexes", std::string(kIndexes));
  connection_.prepare("sequence", std::string(kSequence));
  connection_.prepare("counters", std::string(kCounters));
}

std::shared_ptr<const PostgresTable> TargetCatalog::describe(const TableName& name) {
  const auto found = connection_.query_prepared("table", {name.schema, name.table});
  if (found.empty()) return nullptr;
  const auto head = found.front();
  const std::vector<std::string> oid{head.text(0)};
  auto table = std::make_shared<PostgresTable>();
  table->id = head.number(0);
  table->name = name;
  table->partitioned = head.flag(1);
  table->observed = head.flag(2);
  table->writable = head.flag(3);
  table->hides_rows = head.flag(4);
  if (head.flag(5)) {
    for (const auto row : connection_.query_prepared("parents", oid))
      table->parents.push_back({row.text(0), row.text(1)});
  }

  std::vector<std::int64_t> numbers;
  for (const auto row : connection_.query_prepared("columns", oid)) {
    numbers.push_back(row.number(0));
    const auto modifier = static_cast<std::int32_t>(row.number(4));
    table->columns.push_back({row.text(1), postgres::column_type(row.text(2), row.text(3), modifier, row.flag(5)),
                              row.flag(6), row.flag(7), row.flag(8)});
    table->details.push_back(
        {row.text(9), row.text(10), row.null(13) ? "=" : row.text(13), row.flag(11), row.flag(12)});
  }
  for (const auto row : connection_.query_prepared("indexes", oid)) {
    table->unique_constraints += row.flag(0) ? 1 : 0;
    table->has_selective_index |= row.flag(1);
    if (!row.flag(0) || !row.flag(1)) continue;
    auto& key = table->keys.emplace_back();
    std::istringstream parts(row.text(2));
    for (std::int64_t number = 0; parts >> number;) key.push_back(std::ranges::find(numbers, number) - numbers.begin());
  }
  for (const auto row : connection_.query_prepared("counters", oid)) {
    const auto column = std::ranges::find(table->columns, row.text(0), &TargetColumn::name);
    if (column != table->columns.end()) column->sequence = describe_sequence({row.text(1), row.text(2)});
  }
  return table;
}

std::shared_ptr<const TargetSequence> TargetCatalog::describe_sequence(const TableName& name) {
  const auto found = connection_.query_prepared("sequence", {name.schema, name.table});
  if (found.empty()) return nullptr;
  const auto row = found.front();
  return std::make_shared<TargetSequence>(TargetSequence{name, row.flag(0), row.number(1), row.number(2)});
}

void TargetCatalog::check_route(const Route& route) const {
  const PostgresTable& table = postgres_table(route);
  const std::string name = table.name.text();
  const std::string role = display_name(connection_.user());
  if (!table.writable) {
    throw Error(kPrivilege, fmt::format("role {} may not change {} on the target", role, name), "",
                fmt::format("As its owner, run: GRANT USAGE ON SCHEMA {0} TO {1}; "
                            "GRANT SELECT, INSERT, UPDATE, DELETE, TRUNCATE ON ALL TABLES IN SCHEMA {0} TO {1};",
                            display_name(table.name.schema), role));
  }
  if (table.hides_rows) {
    throw Error(kPrivilege, fmt::format("row security on {} applies to role {}", name, role), "",
                fmt::format("As a superuser, run: ALTER ROLE {} BYPASSRLS;", role));
  }
  for (std::size_t i = 0; i < route.columns.size(); ++i) {
    const Column& from = route.source->columns[i];
    if (route.target_column(i).generated || converts_exactly(from.type, route.target_column(i).type)) continue;
    const auto decimals = from.type.modifier < 0 ? std::nullopt : decimals_kept(from.type);
    throw Error(
        kTableMismatch,
        fmt::format("column {} of {} on the target would alter the source's values", display_name(from.name), name),
        fmt::format("It is {} there, and {}{} on the source.", table.details[route.columns[i]].declared_type,
                    from.type.name, decimals ? fmt::format(" with {} decimals", *decimals) : ""),
        "Give the target's column the source's type, then start Replicat again.");
  }
}

}  // namespace cairn::replicat
