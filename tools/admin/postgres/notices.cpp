#include "tools/admin/postgres/notices.h"

#include <set>

#include "common/postgres/sql.h"
#include "common/text.h"
#include "extract/postgres/catalog.h"
#include "tools/admin/postgres/carry.h"
#include "tools/admin/postgres/checks.h"
#include "tools/admin/postgres/fence.h"

namespace cairn::admin {
namespace {

using postgres::Connection;

// The ICU locale's column has had two names.
constexpr const char* kLocale = R"(
select pg_encoding_to_char(encoding), concat_ws(' ', coalesce(j ->> 'datlocale', j ->> 'daticulocale', datcollate),
         case datlocprovider when 'i' then '(ICU)' when 'b' then '(built in)' end,
         'with character classes of ' || nullif(datctype, datcollate)),
       pg_database_collation_actual_version(oid)
from pg_database d, to_jsonb(d) j where datname = current_database())";

// Names only, since a value could be a secret.
constexpr const char* kDatabaseSettings = R"(
select split_part(setting, '=', 1) || case when setrole <> 0 then ' for ' || setrole::regrole else '' end
from pg_db_role_setting, unnest(setconfig) setting
where setdatabase = (select oid from pg_database where datname = current_database()) or setdatabase = 0 order by 1)";

constexpr const char* kDatabaseGrants = R"(
select coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC') || ' ' || privilege_type
from pg_database, aclexplode(coalesce(datacl, acldefault('d', datdba))) where datname = current_database() and grantee <> datdba)";

// Without those that belong to an extension or that the server makes for others.
constexpr const char* kOwnObjects = R"(
select type || ' ' || identity
from (select classid, objid from pg_depend where objid >= 16384 and objsubid = 0 group by 1, 2
      having not bool_or(deptype in ('e', 'i', 'P'))) o, pg_identify_object(classid, objid, 0)
where type in ('view', 'materialized view', 'index', 'sequence', 'function', 'procedure', 'trigger', 'table constraint', 'policy')
  and identity !~ '(^| on )(cairn|pg_temp[^.]*|pg_toast[^.]*)\.' and identity !~ '_not_null\d* on ' order by 1)";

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

void note_differences(Databases& both, Findings& findings) {
  note_locales(both, findings);
  note_extensions(both, findings);
  if (extract::lacks_decoding_fixes(both.source.server_version()))
    findings.notice(extract::kLacksDecodingFixes, "", "");
  auto settings = both.source.execute(kDatabaseSettings).first_column();
  const auto present = both.target.execute(kDatabaseSettings).first_column();
  std::erase_if(settings, [&](const std::string& setting) { return contains(present, setting); });
  if (!settings.empty()) {
    findings.notice(
        "settings of the source's database and roles are not copied: " + listed(settings), "",
        "See them with psql's \\drds, and set those that you need with ALTER DATABASE or ALTER ROLE on the target.");
  }
  const auto grants = [](Connection& connection) {
    const auto all = connection.execute(kDatabaseGrants).first_column();
    std::set<std::string> others(all.begin(), all.end());
    std::erase_if(others,
                  [&](const std::string& grant) { return grant.starts_with(display_name(connection.user()) + ' '); });
    return others;
  };
  if (grants(both.source) != grants(both.target)) {
    findings.notice("the two databases grant CONNECT, CREATE or TEMPORARY to different roles, and that is not copied",
                    "", "Compare them with psql's \\l, and use GRANT or REVOKE ... ON DATABASE on the target.");
  }
  const auto own = both.source
                       .execute(R"(
      select 'publication ' || quote_ident(pubname) from pg_publication where pubname !~ '^cairn_'
      union all select 'subscription ' || quote_ident(subname) from pg_subscription
      where subdbid = (select oid from pg_database where datname = current_database()))")
                       .first_column();
  if (!own.empty())
    findings.notice("these are not copied: " + listed(own), "", "Create them on the target at the cutover.");
  if (both.source.execute("show max_slot_wal_keep_size").front().text(0) == "-1") {
    findings.notice("the source keeps its log without limit while Extract is stopped",
                    "Past a limit the flow would be lost, but the source's disk would not fill.",
                    "With a size that the disk can spare, run: ALTER SYSTEM SET max_slot_wal_keep_size = '50GB'; "
                    "SELECT pg_reload_conf();");
  }
}

void note_outside_log(Databases& both, const FlowEnds& ends, std::span<const TableId> tables, Findings& findings) {
  const auto note = [&](const std::vector<std::string>& names, std::string_view what, const char* fix) {
    if (names.empty()) return;
    findings.notice(
        fmt::format("the log does not carry {}: {}", what, listed(names)), "",
        both.is_far ? "A flow over a path has no cutover, so bring them up to date yourself before the switch." : fix);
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

void note_missing_objects(Databases& both, const FlowEnds& ends, Findings& findings) {
  if (!ends.is_whole_database() || !ends.capture.tables.excluded.empty()) return;
  const auto present = postgres::existing_objects(both.target);
  auto missing = both.source.execute(kOwnObjects).first_column();
  std::erase_if(missing, [&](const std::string& object) { return present.contains(object); });
  if (missing.empty()) return;
  findings.notice("the target lacks these: " + listed(missing),
                  "Cairn copies the schema only when it creates tables, and then follows the changes that it can.",
                  "Create those that the application needs.");
}

void note_cutover_needs(Databases& both, const FlowEnds& ends, Findings& findings) {
  const auto note = [&](std::string_view what, const std::vector<Error>& lacks) {
    for (const Error& lack : lacks)
      findings.notice(fmt::format("{} needs more: {}", what, lack.what()), lack.detail, lack.hint);
  };
  note("a cutover", lacks_for_fence(both.source, kSource));
  if (ends.is_whole_database()) note("a cutover", lacks_for_large_objects(both.source, kSource));
  note("a rollback", lacks_for_fence(both.target, kTarget));
  const auto require = [&](Connection& connection, const char* condition, const char* lack, const char* fix) {
    if (connection.execute(fmt::format("select {} from pg_roles where rolname = current_user", condition))
            .front()
            .flag(0))
      return;
    note("cutover --reverse",
         {{kPrivilege, lack, "", fmt::format(fmt::runtime(fix), display_name(connection.user()))}});
  };
  require(both.target, "current_setting('wal_level') = 'logical'", "the target's wal_level is not logical",
          "While it is still unused, run ALTER SYSTEM SET wal_level = logical; there, and restart it.");
  require(both.target, "rolsuper or rolreplication", "the target's login lacks REPLICATION",
          "As a superuser, run: ALTER ROLE {} REPLICATION;");
  require(both.source, "has_parameter_privilege('session_replication_role', 'set')",
          "the source's login may not set session_replication_role",
          "As a superuser, run: GRANT SET ON PARAMETER session_replication_role TO {};");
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
