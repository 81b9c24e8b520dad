#include "tools/admin/postgres/checks.h"

#include <set>

#include "common/postgres/sequences.h"
#include "common/postgres/sql.h"
#include "common/text.h"
#include "extract/postgres/catalog.h"
#include "replicat/mapping.h"
#include "tools/admin/postgres/fence.h"
#include "tools/admin/sources.h"

namespace cairn::admin {
namespace {

using postgres::Connection;
using postgres::identifier;

std::string role_of(const Connection& connection) { return display_name(connection.user()); }

std::vector<std::string> tables_where(Connection& source, std::span<const TableId> tables, std::string_view condition) {
  return source
      .query(
          fmt::format("select oid::regclass from pg_class c where oid = any ($1) and ({}) order by oid::regclass::text",
                      condition),
          {postgres::oid_array(tables)})
      .first_column();
}

std::string schemas_of(const std::vector<TableName>& names) {
  std::set<std::string> schemas;
  for (const TableName& name : names) schemas.insert(display_name(name.schema));
  return fmt::format("{}", fmt::join(schemas, ", "));
}

// The ICU locale's column has had two names.
constexpr const char* kLocale = R"(
select pg_encoding_to_char(encoding), concat_ws(' ', coalesce(j ->> 'datlocale', j ->> 'daticulocale', datcollate),
         case datlocprovider when 'i' then '(ICU)' when 'b' then '(built in)' end,
         'with character classes of ' || nullif(datctype, datcollate)),
       pg_database_collation_actual_version(oid)
from pg_database d, to_jsonb(d) j where datname = current_database())";

constexpr const char* kDatabaseSettings = R"(
select setting from pg_db_role_setting join pg_database d on d.oid = setdatabase, unnest(setconfig) setting
where datname = current_database() and setrole = 0)";

void note_locales(Databases& both, Findings& findings) {
  const auto source = both.source.execute(kLocale);
  const auto target = both.target.execute(kLocale);
  const auto from = source.front();
  const auto to = target.front();
  findings.facts.push_back(
      fmt::format("Source: PostgreSQL {}, {}, collation {}.", release_of(both.source), from.text(0), from.text(1)));
  findings.facts.push_back(
      fmt::format("Target: PostgreSQL {}, {}, collation {}.", release_of(both.target), to.text(0), to.text(1)));
  const char* recreate =
      "Unless that is meant, create the target database with the source's ENCODING and LOCALE, from template0.";
  if (from.text(0) != to.text(0)) {
    findings.notice(fmt::format("the source's encoding is {} and the target's {}", from.text(0), to.text(0)),
                    to.text(0) == "UTF8" ? "Text is converted, and its length in bytes can change."
                                         : "A character that the target's lacks stops Replicat.",
                    recreate);
  }
  if (from.text(1) != to.text(1)) {
    findings.notice(fmt::format("the source's collation is {} and the target's {}", from.text(1), to.text(1)),
                    "Text will sort differently.", recreate);
  } else if (from.text(2) != to.text(2)) {
    findings.notice(fmt::format("collation {} has version {} on the source and {} on the target", from.text(1),
                                from.text(2), to.text(2)),
                    "Some text may sort differently. Indexes are built anew, so they are right.",
                    "Test queries and range partitions that depend on the order of text.");
  }
}

void note_extensions(Databases& both, Findings& findings) {
  for (const auto row : both.source.execute("select extname, extversion from pg_extension order by 1")) {
    const auto found = both.target.query(
        "select coalesce(installed_version, default_version) from pg_available_extensions where name = $1",
        {row.text(0)});
    if (found.empty() || found.front().text(0) == row.text(1)) continue;
    findings.notice(fmt::format("extension {} has version {} on the source and {} on the target", row.text(0),
                                row.text(1), found.front().text(0)),
                    "", "Read its release notes, or install the source's version with CREATE EXTENSION ... VERSION.");
  }
}

}  // namespace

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
    if (hidden.empty() ||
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

void check_target_room(Databases& both, Findings& findings) {
  const TableName checkpoints = Group{}.checkpoint_table;
  if (const auto lack = postgres::lack_of_room(both.target, checkpoints, "target");
      lack && !postgres::table_exists(both.target, checkpoints)) {
    findings.obstacles.push_back(*lack);
  }
}

void check_target_is_empty(Databases& both, const std::vector<TableName>& tables, bool of_large_objects,
                           Findings& findings) {
  std::vector<TableName> filled;
  for (const TableName& table : tables) {
    const auto plain =
        both.target.query("select relkind = 'r' from pg_class where oid = $1::regclass", {identifier(table)});
    const std::string from = (plain.front().flag(0) ? "only " : "") + identifier(table);
    if (!both.target.execute("select from " + from + " limit 1").empty()) filled.push_back(table);
  }
  if (!filled.empty()) {
    findings.obstacles.emplace_back(kTargetHasRows, "the target has rows in " + list_tables(filled), "",
                                    "Add --replace to delete them and copy the source's. For a new flow whose target "
                                    "equals the source already, add --no-load.");
  }
  if (of_large_objects && !both.target.execute("select from pg_largeobject_metadata limit 1").empty()) {
    findings.obstacles.emplace_back(kTargetHasRows, "the target has large objects",
                                    "A cutover would replace them with the source's.",
                                    "Add --replace to allow that, or choose tables with --tables.");
  }
}

void note_differences(Databases& both, Findings& findings) {
  note_locales(both, findings);
  note_extensions(both, findings);
  if (extract::lacks_decoding_fixes(both.source.server_version()))
    findings.notice(extract::kLacksDecodingFixes, "", "");
  auto settings = both.source.execute(kDatabaseSettings).first_column();
  const auto present = both.target.execute(kDatabaseSettings).first_column();
  std::erase_if(settings, [&](const std::string& setting) { return contains(present, setting); });
  for (std::string& setting : settings) setting.resize(setting.find('='));  // the value could be a secret
  if (!settings.empty()) {
    findings.notice(
        "the source database has settings of its own, which are not copied: " + listed(settings), "",
        "See them with psql's \\drds, and set those that you need with ALTER DATABASE ... SET on the target.");
  }
  if (both.source.execute("show max_slot_wal_keep_size").front().text(0) == "-1") {
    findings.notice("the source keeps its log without limit while Extract is stopped",
                    "Past a limit the flow would be lost, but the source's disk would not fill.",
                    "With a size that the disk can spare, run: ALTER SYSTEM SET max_slot_wal_keep_size = '50GB'; "
                    "SELECT pg_reload_conf();");
  }
}

void note_outside_log(Databases& both, const FlowEnds& ends, std::span<const TableId> tables, Findings& findings) {
  const auto note = [&](const std::vector<std::string>& names, std::string_view what, const char* fix) {
    if (!names.empty()) findings.notice(fmt::format("the log does not carry {}: {}", what, listed(names)), "", fix);
  };
  note(tables_where(both.source, tables, "relpersistence = 'u'"), "unlogged tables",
       "None is needed for a migration, since cutover copies them. To have them follow, use ALTER TABLE ... SET "
       "LOGGED.");
  const auto objects = both.source.execute("select count(*) from pg_largeobject_metadata").front().number(0);
  if (objects > 0) {
    note({"the source has " + with_commas(objects)}, "large objects",
         ends.is_whole_database() ? "None is needed for a migration, since cutover copies them."
                                  : "Copy them yourself, or leave out --tables so that cutover does.");
  }
  if (!ends.is_whole_database()) return;
  const auto of_kind = [&](char kind) {
    return both.source
        .execute(fmt::format("select oid::regclass::text from pg_class where relkind = '{}' order by 1", kind))
        .first_column();
  };
  note(of_kind('m'), "materialized views", "None is needed for a migration, since the load and cutover refresh them.");
  note(of_kind('f'), "the rows of foreign tables", "Let the target reach the servers that hold them.");
  note(both.source.execute("select unnest(extconfig)::regclass::text from pg_extension order by 1").first_column(),
       "extensions' own tables", "Copy any rows that you have added to them yourself.");
}

void note_cutover_needs(Databases& both, Findings& findings) {
  for (const Error& lack : lacks_for_fence(both.source)) {
    findings.notice(fmt::format("a cutover needs more: {}", lack.what()), lack.detail, lack.hint);
  }
  const auto target = both.target.execute("show wal_level");
  if (target.front().text(0) == "logical") return;
  findings.notice("cutover --reverse needs wal_level = logical on the target too", "",
                  "While it is still unused, run ALTER SYSTEM SET wal_level = logical; there, and restart it.");
}

void estimate(Databases& both, std::span<const TableId> tables, bool loads, const Path& home, Findings& findings) {
  // A row that has not been counted yet is taken for 100 bytes.
  const auto result = both.source.query(R"(
      select sum(bytes), sum(greatest(reltuples, n_live_tup))::int8, sum(pg_indexes_size(c.oid)),
             (sum((n_tup_ins + n_tup_upd + n_tup_del) * coalesce(bytes / nullif(greatest(reltuples, n_live_tup), 0), 100))
              * 3600 / greatest(3600, extract(epoch from now() - coalesce(
                  pg_stat_get_db_stat_reset_time((select oid from pg_database where datname = current_database())),
                  pg_postmaster_start_time()))))::int8
      from pg_class c join pg_stat_all_tables on relid = c.oid, pg_table_size(c.oid) bytes where c.oid = any ($1))",
                                        {postgres::oid_array(tables)});
  const auto row = result.front();
  if (loads) {
    findings.facts.push_back(fmt::format("Load: {} with about {}, {}; their indexes take {} more.",
                                         counted(tables.size(), "table"), counted(row.number(1), "row"),
                                         format_bytes(row.number(0)), format_bytes(row.number(2))));
  }
  Path existing = home;
  while (!exists(existing)) existing = existing.parent_path();
  findings.facts.push_back(fmt::format(
      "Trail: while a load runs or the target is down, it grows by roughly {} an hour before compression, going by "
      "the source's statistics. {} has {} free.",
      format_bytes(row.number(3)), home.string(), format_bytes(space(existing).available)));
}

}  // namespace cairn::admin
