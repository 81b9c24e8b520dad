#include "common/postgres/sql.h"

#include "common/postgres/connection.h"
#include "common/text.h"

namespace cairn::postgres {

std::string identifier(std::string_view name) { return enclose(name, '"'); }

std::string identifier(const TableName& name) { return identifier(name.schema) + '.' + identifier(name.table); }

std::string literal(std::string_view text) { return enclose(text, '\''); }

std::string instance_of(Connection& connection) {
  return connection.execute("select concat_ws(' ', pg_postmaster_start_time(), current_database())").front().text(0);
}

void ensure_schema(Connection& connection, const std::string& schema) {
  if (connection.query("select from pg_namespace where nspname = $1", {schema}).empty()) {
    connection.execute("create schema " + identifier(schema));
  }
}

bool table_exists(Connection& connection, const TableName& table) {
  return !connection
              .query("select from pg_tables where schemaname = $1 and tablename = $2", {table.schema, table.table})
              .empty();
}

void drop_if_empty(Connection& connection, const TableName& table) {
  if (table_exists(connection, table) && connection.query("select from " + identifier(table) + " limit 1").empty()) {
    connection.execute("drop table " + identifier(table));
  }
  const Result unused = connection.query(R"(
      select from pg_namespace n where nspname = 'cairn' and pg_has_role(nspowner, 'usage') and not exists (
        select from pg_depend where refclassid = 'pg_namespace'::regclass and refobjid = n.oid and deptype = 'n'))");
  if (!unused.empty()) connection.execute("drop schema cairn");
}

void lock_cairn_schema(Connection& connection) {
  connection.execute("select pg_advisory_xact_lock(hashtextextended('schema cairn', 0))");
}

}  // namespace cairn::postgres
