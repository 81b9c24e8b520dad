#include "common/postgres/sql.h"

#include "common/postgres/connection.h"
#include "common/text.h"

namespace cairn::postgres {

std::string identifier(std::string_view name) { return enclose(name, '"'); }

std::string identifier(const TableName& name) { return identifier(name.schema) + '.' + identifier(name.table); }

std::string literal(std::string_view text) { return enclose(text, '\''); }

bool is_superuser(Connection& connection) { return connection.execute("show is_superuser").front().text(0) == "on"; }

int release_of(const Connection& connection) { return connection.server_version() / 10000; }

std::string open_transactions(Connection& connection) {
  return connection
      .execute(R"(
      select 'The oldest open transactions: ' || string_agg(who || ' since ' || date_trunc('second', began), '; ') || '.'
      from (select format('process %s of %s', pid, usename) as who, xact_start as began from pg_stat_activity
            where xact_start is not null and pid <> pg_backend_pid()
            union all select format('prepared transaction %L', gid), prepared from pg_prepared_xacts
            order by began limit 3) oldest)")
      .front()
      .text(0);
}

std::string text_array(std::span<const std::string> texts) {
  std::string list;
  for (const std::string& text : texts) list += (list.empty() ? "" : ",") + literal(text);
  return "array[" + list + "]::text[]";
}

std::string oid_array(std::span<const TableId> tables) {
  std::string text;
  for (const TableId table : tables)
    text += fmt::format("{}{}", text.empty() ? "" : ",", static_cast<std::uint64_t>(table));
  return '{' + text + '}';
}

// A composite of NULLs "is null" without being NULL.
std::string output_text(std::string_view value) {
  return fmt::format("case when num_nulls({0}) = 0 then concat({0}) end", value);
}

std::string instance_of(Connection& connection) {
  return connection.execute("select concat_ws(' ', pg_postmaster_start_time(), current_database())").front().text(0);
}

std::optional<Error> lack_of_room(Connection& connection, const TableName& table, std::string_view side) {
  const std::string& schema = table.schema;
  const auto found = connection.query(R"(
      select n.oid is not null, coalesce(has_schema_privilege(n.oid, 'create') and has_schema_privilege(n.oid, 'usage'),
                                         has_database_privilege(current_database(), 'create'))
      from (select) one left join pg_namespace n on nspname = $1)",
                                      {schema});
  const bool present = found.front().flag(0);
  if (!found.front().flag(1)) {
    const std::string role = display_name(connection.user());
    return Error(
        kPrivilege, fmt::format("role {} may not create {} on the {}", role, table.text(), side), "",
        present ? fmt::format("As its owner, run: GRANT USAGE, CREATE ON SCHEMA {} TO {};", display_name(schema), role)
                : fmt::format("As the database's owner, run: GRANT CREATE ON DATABASE {} TO {};",
                              display_name(connection.database()), role));
  }
  return std::nullopt;
}

// CREATE SCHEMA IF NOT EXISTS needs the privilege even if it does exist.
void create_missing_table(Connection& connection, const TableName& table, std::string_view side,
                          std::string_view columns) {
  if (table_exists(connection, table)) return;
  if (const auto lack = lack_of_room(connection, table, side)) throw Error(*lack);
  if (connection.query("select from pg_namespace where nspname = $1", {table.schema}).empty()) {
    connection.execute("create schema " + identifier(table.schema));
  }
  connection.execute(fmt::format("create table {} ({})", identifier(table), columns));
}

std::string emptying_sql(Connection& connection, const std::vector<TableName>& tables) {
  std::vector<std::string> names;
  names.reserve(tables.size());
  for (const TableName& table : tables) names.push_back(identifier(table));
  const auto found = connection.execute(fmt::format(R"(
      with listed as (select oid, case relkind when 'p' then '' else 'only ' end || oid::regclass as name from pg_class
                      where oid = any ({}::regclass[]::oid[]))
      select case when exists (select from pg_constraint where contype = 'f' and confrelid in (select oid from listed)
                               and conrelid not in (select oid from listed))
        then 'delete from ' || string_agg(name, '; delete from ') else 'truncate ' || string_agg(name, ', ') end from listed)",
                                                    text_array(names)));
  return found.front().text(0);
}

bool table_exists(Connection& connection, const TableName& table) {
  return !connection
              .query("select from pg_tables where schemaname = $1 and tablename = $2", {table.schema, table.table})
              .empty();
}

bool has_rows(Connection& connection, const TableName& table) {
  const auto plain =
      connection.query("select relkind = 'r' from pg_class where oid = $1::regclass", {identifier(table)});
  const std::string from = (plain.front().flag(0) ? "only " : "") + identifier(table);
  return !connection.execute("select from " + from + " limit 1").empty();
}

void drop_if_empty(Connection& connection, const TableName& table) {
  if (table_exists(connection, table) && connection.query("select from " + identifier(table) + " limit 1").empty()) {
    connection.execute("drop table " + identifier(table));
  }
  drop_schema_if_empty(connection);
}

void drop_schema_if_empty(Connection& connection) {
  const Result unused = connection.query(R"(
      select from pg_namespace n where nspname = 'cairn' and pg_has_role(nspowner, 'usage') and not exists (
        select from pg_depend where refclassid = 'pg_namespace'::regclass and refobjid = n.oid and deptype = 'n'))");
  if (!unused.empty()) connection.execute("drop schema cairn");
}

void lock_cairn_schema(Connection& connection) {
  connection.execute("select pg_advisory_xact_lock(hashtextextended('schema cairn', 0))");
}

}  // namespace cairn::postgres
