#include "extract/postgres/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <numeric>

#include "common/postgres/sql.h"
#include "common/postgres/types.h"

namespace cairn::extract {
namespace {

constexpr std::string_view kChosenTables = R"(
  with chosen as materialized (
    select c.oid, nspname, relname, relpersistence, relowner, relreplident, relispartition
    from pg_class c join pg_namespace n on n.oid = relnamespace
    where relkind = 'r' and relpersistence <> 't' and {}))";

// An extension's own tables are filled by its scripts, on each server.
constexpr std::string_view kUsersTables = R"(
    nspname !~ '^(pg_|information_schema$|cairn$)' and not exists (
      select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e'))";

// An index can identify rows only if the log holds all its columns, which excludes generated ones before 18.
constexpr std::string_view kTables = R"(
  select c.oid, nspname, relname, relpersistence = 'p', pg_has_role(relowner, 'usage'), relreplident,
         coalesce(i.has_primary_key, false), i.identity_index, i.unique_index,
         exists (select from pg_attribute where attrelid = c.oid and attgenerated = 'v' and not attisdropped),
         pg_get_userbyid(relowner)
  from chosen c, lateral (
    select bool_or(indisprimary) as has_primary_key,
           min(name) filter (where indisreplident) as identity_index, min(name) as unique_index
    from pg_index x, lateral (select relname::text as name from pg_class where oid = indexrelid) n
    where indrelid = c.oid and indisunique and indimmediate and indisvalid and indpred is null and indexprs is null
      and not exists (select from pg_attribute where attrelid = c.oid and attnum = any (indkey[0:indnkeyatts - 1])
                        and (not attnotnull or not attgenerated = any ({})))) i
  order by nspname, relname)";

constexpr std::string_view kParents = R"(
  select c.oid, n.nspname, p.relname
  from chosen c, pg_partition_ancestors(c.oid) with ordinality a (relid, depth), pg_class p, pg_namespace n
  where c.relispartition and depth > 1 and p.oid = a.relid and n.oid = p.relnamespace order by depth)";

constexpr std::string_view kInherited = R"(
  select c.oid, n.nspname, p.relname from chosen c, pg_inherits, pg_class p, pg_namespace n
  where not c.relispartition and inhrelid = c.oid and p.oid = inhparent and n.oid = p.relnamespace)";

constexpr std::string_view kColumns = R"(
  select atttypid <> base_oid, base_schema, base_name, base_modifier, base_is_enum, c.oid, attname, atttypid,
         exists (select from pg_index where indrelid = c.oid and attnum = any (indkey[0:indnkeyatts - 1])
                   and case when relreplident = 'i' then indisreplident else indisprimary end),
         attnum, attgenerated <> '', format_type(base_oid, -1)
  from chosen c join pg_attribute a on attrelid = c.oid, {}
  where attnum > 0 and not attisdropped and attgenerated = any ({}) order by attnum)";

CatalogType type_in(const postgres::Result::Record& row) {
  return {postgres::column_type(row.text(1), row.text(2), static_cast<std::int32_t>(row.number(3)), row.flag(4)),
          row.flag(0)};
}

std::vector<CatalogTable> read_chosen(postgres::Connection& connection, std::string_view condition) {
  const std::string chosen = fmt::format(kChosenTables, condition);
  const std::string_view logged_kinds = connection.server_version() >= 180000 ? R"('{"",s}')" : R"('{""}')";

  std::vector<CatalogTable> tables;
  std::map<std::int64_t, std::size_t> places;
  for (const auto row : connection.execute(chosen + fmt::format(kTables, logged_kinds))) {
    places[row.number(0)] = tables.size();
    CatalogTable& table = tables.emplace_back();
    table = {.table = {{static_cast<TableId>(row.number(0)), {row.text(1), row.text(2)}}, row.flag(3)},
             .owner = row.text(10),
             .owned = row.flag(4),
             .identity = row.text(5).front(),
             .identity_index = row.text(7),
             .has_primary_key = row.flag(6),
             .unique_index = row.text(8),
             .has_virtual_columns = row.flag(9)};
    const bool by_key =
        (table.identity == 'd' && table.has_primary_key) || (table.identity == 'i' && !table.identity_index.empty());
    table.table.needs_preparing = !by_key && (table.identity != 'f' || table.has_virtual_columns);
    table.table.def.full_images = table.identity == 'f' || (!by_key && !table.has_primary_key);
  }
  // A table created between these queries is not in `places`.
  for (const auto row : connection.execute(chosen + std::string(kParents))) {
    if (const auto place = places.find(row.number(0)); place != places.end()) {
      tables[place->second].table.def.parents.push_back({row.text(1), row.text(2)});
    }
  }
  for (const auto row : connection.execute(chosen + std::string(kInherited))) {
    if (const auto place = places.find(row.number(0)); place != places.end())
      tables[place->second].table.inherits.push_back({row.text(1), row.text(2)});
  }
  for (const auto row : connection.execute(chosen + fmt::format(kColumns, postgres::kBaseTypeSql, logged_kinds))) {
    const auto place = places.find(row.number(5));
    if (place == places.end()) continue;
    CatalogTable& table = tables[place->second];
    const CatalogType& type = table.types[row.number(7)] = type_in(row);
    if (row.flag(8) && (table.has_primary_key || !table.identity_index.empty())) {
      table.table.key.push_back(table.table.column_ids.size());
    }
    table.type_names.push_back(row.text(11));
    table.table.column_ids.push_back(row.number(9));
    table.table.def.columns.push_back({.name = row.text(6),
                                       .type = type.base,
                                       .logged = table.table.def.full_images || row.flag(8),
                                       .generated = row.flag(10)});
  }
  for (CatalogTable& table : tables) {
    std::vector<std::size_t>& key = table.table.key;
    if (!key.empty()) continue;
    key.resize(table.table.column_ids.size());
    std::iota(key.begin(), key.end(), 0);
  }
  return tables;
}

}  // namespace

std::vector<CatalogTable> read_tables(postgres::Connection& connection) {
  return read_chosen(connection, kUsersTables);
}

std::vector<CatalogTable> read_tables(postgres::Connection& connection, std::span<const TableId> tables) {
  return read_chosen(connection, fmt::format("c.oid = any ('{}'::oid[])", postgres::oid_array(tables)));
}

std::optional<CatalogType> read_type(postgres::Connection& connection, std::uint32_t oid) {
  const auto found =
      connection.execute(fmt::format("select atttypid <> base_oid, base_schema, base_name, base_modifier, base_is_enum"
                                     " from (values ({}::oid, -1)) a (atttypid, atttypmod), {}",
                                     oid, postgres::kBaseTypeSql));
  return found.empty() ? std::nullopt : std::optional(type_in(found.front()));
}

std::vector<TableId> published_tables(postgres::Connection& connection, const std::string& publication) {
  return table_ids(
      connection.execute("select prrelid from pg_publication_rel join pg_publication p on p.oid = prpubid where "
                         "split_part(pubname, '+', 1) = " +
                         postgres::literal(publication)));
}

std::optional<Error> synchronous_standby_danger(postgres::Connection& connection) {
  if (connection.execute("show synchronous_standby_names").front().text(0).find('*') == std::string::npos) return {};
  return Error(kServerSetting, "the source's synchronous_standby_names has a *, which Extract would match",
               "The application's commits would wait for Extract, and count it in place of a real standby.",
               "Name the standbys in that setting, and run SELECT pg_reload_conf();");
}

bool lacks_decoding_fixes(int server_version) {
  return std::ranges::any_of(std::array{150014, 160010, 170006}, [&](int fixed) {
    return server_version / 10000 == fixed / 10000 && server_version < fixed;
  });
}

std::vector<TableId> table_ids(const postgres::Result& result) {
  std::vector<TableId> tables;
  for (const auto row : result) tables.push_back(static_cast<TableId>(row.number(0)));
  return tables;
}

}  // namespace cairn::extract
