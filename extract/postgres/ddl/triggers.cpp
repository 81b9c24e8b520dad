#include "extract/postgres/ddl/triggers.h"

#include <boost/algorithm/string/replace.hpp>

#include "common/postgres/schema_object.h"
#include "common/postgres/sql.h"
#include "common/text.h"
#include "extract/postgres/publications.h"
#include "extract/postgres/trandata.h"

namespace cairn::extract {
namespace {

constexpr const char* kTriggersSql =
#include "triggers.sql.inc"
    ;

const TableName kDdlCapture{"cairn", "ddl_capture"};

// The application's session may have any others. Catalog lookups go by index whatever the statistics say.
constexpr const char* kSettings = R"(
set search_path = pg_catalog, pg_temp set datestyle = 'ISO, YMD' set intervalstyle = postgres set extra_float_digits = 3
set timezone = 'UTC' set bytea_output = hex set lc_monetary = 'C' set standard_conforming_strings = on
set quote_all_identifiers = off set row_security = off set jit = off set client_min_messages = error
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_indexscan = on set enable_tidscan = on
set enable_nestloop = on set max_parallel_workers_per_gather = 0 set array_nulls = on
set plpgsql.extra_errors = 'none' set plpgsql.extra_warnings = 'none')";

struct EventTrigger {
  std::string_view name;
  std::string_view event;
};

constexpr EventTrigger kTriggers[] = {{"ddl_before", "ddl_command_start when tag in ('ALTER TABLE')"},
                                      {"ddl_rewrite", "table_rewrite"},
                                      {"ddl_drop", "sql_drop"},
                                      {"ddl_after", "ddl_command_end"}};

std::string functions_sql() {
  std::string cases;
  std::vector<std::string> catalogs;
  for (const postgres::DescribeQuery& query : postgres::describe_queries()) {
    cases +=
        fmt::format("when '{}' then return query {};\n", query.catalog, boost::replace_all_copy(query.sql, "$1", "$2"));
    catalogs.push_back(query.catalog);
  }
  std::string sql = kTriggersSql;
  boost::replace_all(sql, "{settings}", kSettings);
  boost::replace_all(sql, "{catalogs}", postgres::text_array(catalogs));
  boost::replace_all(sql, "{describe}", cases);
  boost::replace_all(sql, "{annexes}", std::to_string(kAnnexes));
  return sql;
}

std::string like_patterns(const std::vector<NamePattern>& patterns) {
  std::vector<std::string> parts;
  for (const NamePattern& pattern : patterns) {
    const TableName like = pattern.for_like();
    parts.insert(parts.end(), {like.schema, like.table});
  }
  return postgres::text_array(parts);
}

bool may_write_capture(postgres::Connection& connection) {
  return !connection
              .execute(R"(select from pg_class c join pg_namespace n on n.oid = relnamespace
      where nspname = 'cairn' and relname = 'ddl_capture' and pg_has_role(relowner, 'usage'))")
              .empty();
}

// The triggers run with their creator's rights, which whoever owns what they touch could then borrow.
std::optional<std::string> foreign_owner(postgres::Connection& connection) {
  const auto owners = connection.execute(R"(
      select rolname from pg_namespace n, lateral (
        select nspowner union select relowner from pg_class where relnamespace = n.oid and relname ~ '^(ddl_|trandata$)'
        union select proowner from pg_proc where pronamespace = n.oid) o (owner) join pg_roles r on r.oid = owner
      where nspname = 'cairn' and not rolsuper and rolname <> current_user)");
  return owners.empty() ? std::nullopt : std::optional(owners.front().text(0));
}

}  // namespace

std::optional<std::string> follow_schema(postgres::Connection& connection, const std::string& publication,
                                         const TableSelection& tables) {
  postgres::Transaction transaction(connection, "begin; set local check_function_bodies = off");
  postgres::lock_cairn_schema(connection);
  if (const auto owner = foreign_owner(connection)) {
    return fmt::format("role {} owns schema cairn, or part of it, on the source", display_name(*owner));
  }
  try {
    create_trandata_table(connection);
    const bool installed = postgres::table_exists(connection, kDdlCapture);
    // The empty block loads the language, without which only a superuser may name its settings.
    if (!installed) connection.execute("do $$begin end$$;" + functions_sql());
    connection.execute(
        fmt::format("insert into cairn.ddl_capture (publication, included, excluded) values ({}, {}, {});"
                    "alter publication {} add table cairn.ddl_log",
                    postgres::literal(publication), like_patterns(tables.included), like_patterns(tables.excluded),
                    postgres::identifier(publication)));
    for (const auto& [name, event] : std::span(kTriggers).first(installed ? 0 : std::size(kTriggers))) {
      // Otherwise they would be silent in replica mode.
      connection.execute(
          fmt::format("create event trigger cairn_{0} on {1} execute function cairn.{0}();"
                      "alter event trigger cairn_{0} enable always",
                      name, event));
    }
  } catch (const postgres::ServerError& error) {
    if (error.code != kPrivilege) throw;
    return fmt::format("role {} may not create event triggers on the source", display_name(connection.user()));
  }
  transaction.commit();
  return std::nullopt;
}

void update_patterns(postgres::Connection& connection, const std::string& publication, const TableSelection& tables) {
  connection.execute(
      fmt::format("update cairn.ddl_capture set included = {0}, excluded = {1} where publication = {2} and (included, "
                  "excluded) <> ({0}, {1})",
                  like_patterns(tables.included), like_patterns(tables.excluded), postgres::literal(publication)));
}

void keep_whole_rows(postgres::Connection& connection, const std::string& publication,
                     const std::vector<NamePattern>& patterns) {
  if (!may_write_capture(connection)) return;
  connection.execute(
      fmt::format("update cairn.ddl_capture set whole_rows = {0} where publication = {1} and whole_rows <> {0}",
                  like_patterns(patterns), postgres::literal(publication)));
}

void stop_following_schema(postgres::Connection& connection, const std::string& publication) {
  if (!may_write_capture(connection)) return;
  std::string triggers;
  for (const auto& [name, event] : kTriggers) triggers += fmt::format("drop event trigger if exists cairn_{};", name);
  run_politely(connection,
               fmt::format(R"(
      select pg_advisory_xact_lock(hashtextextended('schema cairn', 0));
      delete from cairn.ddl_capture where publication = {} or publication not in (select pubname from pg_publication);
      do $$ begin if not exists (select from cairn.ddl_capture) then
        {}
        drop table cairn.ddl_log, cairn.ddl_capture;
        drop sequence cairn.ddl_stamp;
        execute (select 'drop function ' || string_agg(oid::regprocedure::text, ', ') from pg_proc
                 where pronamespace = 'cairn'::regnamespace and proname like 'ddl\_%');
      end if; end $$)",
                           postgres::literal(publication), triggers),
               "remove the event triggers");
}

std::int64_t schema_stamp(postgres::Connection& connection) {
  return connection.execute("select last_value from cairn.ddl_stamp").front().number(0);
}

}  // namespace cairn::extract
