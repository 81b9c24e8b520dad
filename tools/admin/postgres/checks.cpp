#include "tools/admin/postgres/checks.h"

#include <set>

#include "common/postgres/sequences.h"
#include "common/postgres/sql.h"
#include "common/text.h"
#include "replicat/mapping.h"
#include "tools/admin/sources.h"

namespace cairn::admin {
namespace {

using postgres::Connection;

std::string role_of(const Connection& connection) { return display_name(connection.user()); }

std::string schemas_of(const std::vector<TableName>& names) {
  std::set<std::string> schemas;
  for (const TableName& name : names) schemas.insert(display_name(name.schema));
  return fmt::format("{}", fmt::join(schemas, ", "));
}

}  // namespace

std::vector<std::string> tables_where(Connection& source, std::span<const TableId> tables, std::string_view condition) {
  return source
      .query(
          fmt::format("select oid::regclass from pg_class c where oid = any ($1) and ({}) order by oid::regclass::text",
                      condition),
          {postgres::oid_array(tables)})
      .first_column();
}

void check_source_access(Databases& both, std::span<const TableId> tables, Findings& findings) {
  const std::string role = role_of(both.source);

  const auto schemas = both.source
                           .query(R"(
      select distinct relnamespace::regnamespace::text from pg_class where oid = any ($1)
        and not (has_schema_privilege(relnamespace, 'usage') and has_table_privilege(oid, 'select')) order by 1)",
                                  {postgres::oid_array(tables)})
                           .first_column();
  if (!schemas.empty()) {
    findings.obstacles.emplace_back(
        kPrivilege, fmt::format("role {} may not read all tables in schema {} on the source", role, listed(schemas)),
        "",
        fmt::format(
            "As their owner, run: GRANT USAGE ON SCHEMA {0} TO {1}; GRANT SELECT ON ALL TABLES IN SCHEMA {0} TO {1};",
            fmt::join(schemas, ", "), role));
  }
  const char* forced = "relrowsecurity and relforcerowsecurity";
  for (Connection* side : {&both.source, &both.target}) {
    const auto hidden = tables_where(both.source, tables, forced);
    if (hidden.empty() || (both.is_far && side == &both.target) ||
        side->execute("select rolsuper or rolbypassrls from pg_roles where rolname = current_user").front().flag(0)) {
      continue;
    }
    findings.obstacles.emplace_back(
        kPrivilege,
        fmt::format("row security would hide rows from role {} on the {}: {}", role_of(*side),
                    side == &both.source ? "source" : "target", listed(hidden)),
        "", fmt::format("As a superuser, run: ALTER ROLE {} BYPASSRLS;", role_of(*side)));
  }
}

void check_sequences(Databases& both, const FlowEnds& ends, Findings& findings) {
  const auto chosen = postgres::choose_sequences(both.source, ends.capture.tables);
  if (!chosen.unreadable.empty()) {
    findings.obstacles.emplace_back(kPrivilege,
                                    fmt::format("role {} may not read these sequences on the source: {}",
                                                role_of(both.source), list_tables(chosen.unreadable)),
                                    "",
                                    fmt::format("As their owner, run: GRANT USAGE ON SCHEMA {0} TO {1}; GRANT SELECT "
                                                "ON ALL SEQUENCES IN SCHEMA {0} TO {1};",
                                                schemas_of(chosen.unreadable), role_of(both.source)));
  }
  if (both.is_far) return;
  std::set<TableName> wanted;
  for (const TableName& name : chosen.readable)
    wanted.insert(replicat::mapped_name(ends.apply, name).value_or(TableName{}));
  std::vector<TableName> locked;
  for (const auto row : both.target.execute(R"(
      select nspname, relname from pg_class c join pg_namespace n on n.oid = relnamespace where relkind = 'S' and not (
        has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select') and has_table_privilege(c.oid, 'update')))")) {
    if (const TableName name{row.text(0), row.text(1)}; wanted.contains(name)) locked.push_back(name);
  }
  if (locked.empty()) return;
  findings.obstacles.emplace_back(
      kPrivilege,
      fmt::format("role {} may not set these sequences on the target: {}", role_of(both.target), list_tables(locked)),
      "",
      fmt::format("As their owner, run: GRANT USAGE ON SCHEMA {0} TO {1}; GRANT SELECT, UPDATE ON ALL SEQUENCES IN "
                  "SCHEMA {0} TO {1};",
                  schemas_of(locked), role_of(both.target)));
}

void check_target_room(Connection& target, Findings& findings) {
  const TableName checkpoints = Group{}.checkpoint_table;
  if (const auto lack = postgres::lack_of_room(target, checkpoints, "target");
      lack && !postgres::table_exists(target, checkpoints)) {
    findings.obstacles.push_back(*lack);
  }
}

void check_target_is_empty(Databases& both, const std::vector<TableName>& tables, bool of_large_objects,
                           Findings& findings) {
  std::vector<TableName> filled;
  for (const TableName& table : tables) {
    if (postgres::has_rows(both.target, table)) filled.push_back(table);
  }
  if (!filled.empty()) {
    findings.obstacles.emplace_back(kTargetHasRows, "the target has rows in " + list_tables(filled), "",
                                    "Add --replace to delete them and copy the source's. For a new flow whose target "
                                    "equals the source already, add --no-load.");
  }
  if (of_large_objects && !both.target.execute("select from pg_largeobject_metadata limit 1").empty()) {
    findings.obstacles.emplace_back(kTargetHasRows, "the target has large objects",
                                    "A cutover would replace those whose ids the source has too.",
                                    "Add --replace to allow that, or choose tables with --tables.");
  }
}

}  // namespace cairn::admin
