#include "replicat/postgres/catalog.h"

#include <fmt/core.h>

#include <sstream>

#include "common/postgres/sql.h"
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
         row_security_active(c.oid), relispartition,
       (select rolname from pg_roles where oid = relowner and not rolsuper and rolname <> current_user)
  from pg_class c, lateral (
    select case when relkind = 'p' then array(select relid::oid from pg_partition_tree(c.oid)) else array[c.oid] end) f (family)
  where relnamespace = (select oid from pg_namespace where nspname = $1) and relname = $2 and relkind in ('r', 'p'))";

constexpr std::string_view kParents = R"(
  select nspname, relname from pg_partition_ancestors($1::oid) with ordinality a (relid, depth), pg_class p, pg_namespace n
  where depth > 1 and p.oid = relid and n.oid = relnamespace order by depth)";

// An extension's equality is not on the pinned search path, where a cast could stand in for it unnoticed.
constexpr std::string_view kColumns = R"(
  select attnum, attname, base_schema, base_name, base_modifier, base_is_enum, not attnotnull, attgenerated <> '',
         attidentity = 'a', format_type(base_oid, base_modifier), format_type(base_oid, -1), atttypid <> base_oid,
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

// Whether writing a row calls a function that a user wrote, or one with effects. It may err towards yes.
constexpr std::string_view kRunsCode = R"(
with family (oid) as (select relid::oid from pg_partition_tree($1::oid) union select relid::oid from pg_partition_ancestors($1::oid) union select $1::oid),
direct (tree) as (
  select conbin::text from pg_constraint where conrelid in (select oid from family)
  union all select adbin::text from pg_attrdef join pg_attribute on attrelid = adrelid and attnum = adnum
    where adrelid in (select oid from family) and attgenerated <> ''
  union all select concat(indexprs, indpred) from pg_index where indrelid in (select oid from family)
  union all select partexprs::text from pg_partitioned_table where partrelid in (select oid from family)),
trees (tree) as (
  select tree from direct
  union all select conbin::text from pg_constraint where contypid > 0 and (exists (select from direct where tree like '%COERCETODOMAIN%')
    or exists (select from pg_attribute join pg_type y on y.oid = atttypid where attrelid = $1::oid and atttypid >= 16384 and typtype <> 'e')))
select from trees, regexp_matches(tree, ':(?:op)?funcid (\d+)', 'g') called, pg_proc p
where p.oid = called[1]::oid and (provolatile = 'v' or proname ~ '_to_xml' or p.oid >= 16384 and prolang > 13) limit 1)";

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

}  // namespace

bool converts_exactly(const ColumnType& from, const ColumnType& to) {
  if (from.name == to.name) {
    // An interval's modifier also drops whole fields.
    if (from.name == "interval" || from.name == "_interval") return to.modifier < 0 || to.modifier == from.modifier;
    return decimals_kept(to) >= decimals_kept(from);
  }
  // Users' types go by text, and can be renamed.
  if (contains(from.name, '.') && contains(to.name, '.')) return true;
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

PostgresCatalog::PostgresCatalog(postgres::Connection& connection) : connection_(connection) {
  connection_.execute("set plan_cache_mode = force_generic_plan; set enable_seqscan = off");
  connection_.prepare("table", std::string(kTable));
  connection_.prepare("parents", std::string(kParents));
  connection_.prepare("columns", fmt::format(kColumns, postgres::kBaseTypeSql));
  connection_.prepare("indexes", std::string(kIndexes));
  connection_.prepare("sequence", std::string(kSequence));
  connection_.prepare("runs_code", std::string(kRunsCode));
  connection_.prepare("counters", std::string(kCounters));
}

bool PostgresCatalog::has_rows(const TargetTable& table) { return postgres::has_rows(connection_, table.name); }

std::string PostgresCatalog::declaration(const ColumnType& type) {
  const auto found = connection_.query(
      "select format_type(oid, $2) from pg_type where typname = $1 and typnamespace = 'pg_catalog'::regnamespace",
      {type.name, std::to_string(type.modifier)});
  return found.empty() ? type.name : found.front().text(0);
}

std::shared_ptr<const TargetTable> PostgresCatalog::describe(const TableName& name) {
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
  if (!head.null(6) && !connection_.query_prepared("runs_code", oid).empty()) table->run_as = head.text(6);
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

std::shared_ptr<const TargetSequence> PostgresCatalog::describe_sequence(const TableName& name) {
  const auto found = connection_.query_prepared("sequence", {name.schema, name.table});
  if (found.empty()) return nullptr;
  const auto row = found.front();
  return std::make_shared<TargetSequence>(TargetSequence{name, row.flag(0), row.number(1), row.number(2)});
}

void PostgresCatalog::check_route(const Route& route) {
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
    const ColumnType& to = route.target_column(i).type;
    if (route.target_column(i).generated || (from.retyped ? from.type == to : converts_exactly(from.type, to)))
      continue;
    const std::string column = display_name(from.name);
    const std::string type = declaration(from.type);
    throw Error(kTableMismatch,
                from.retyped
                    ? fmt::format("column {} of {} has got another type on the source", column, name)
                    : fmt::format("column {} of {} on the target would alter the source's values", column, name),
                fmt::format("It is {} on the target, and {} on the source.",
                            table.details[route.columns[i]].declared_type, type),
                fmt::format("Run this on the target, with any USING that the source had, then start Replicat again: "
                            "ALTER TABLE {} ALTER COLUMN {} TYPE {};",
                            name, column, type));
  }
}

}  // namespace cairn::replicat
