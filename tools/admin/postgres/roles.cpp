#include "tools/admin/postgres/roles.h"

#include "common/postgres/sql.h"
#include "common/text.h"

namespace cairn::admin {
namespace {

constexpr std::string_view kOwned[] = {"table", "view",  "materialized view", "sequence", "function", "procedure",
                                       "type",  "schema"};

// What the first superuser owns has no row in pg_shdepend.
constexpr const char* kNeeded = R"(
with shared as (select classid, objid, refobjid, deptype from pg_shdepend where refclassid = 'pg_authid'::regclass
                and dbid = (select oid from pg_database where datname = current_database()))
select pg_get_userbyid(role), bool_or(deptype = 'o'), bool_or(deptype = 'o' and schema = 'public'), bool_or(deptype = 'r')
from (select classid, objid, refobjid, deptype from {} join shared using (classid, objid)
      union all select classid, objid, 10, 'o' from {} where (classid, objid) not in (select classid, objid from shared where deptype = 'o')
      union all select classid, objid, refobjid, deptype from shared
      where {} and deptype = 'a' and classid = 'pg_namespace'::regclass and objid = to_regnamespace('public')
     ) r (classid, objid, role, deptype), pg_identify_object(classid, objid, 0)
group by 1 order by 1)";

// Applications often log in as a member of the role that has the grants.
constexpr const char* kWithMembers = R"(
with recursive family (role, parent) as (
  select oid, 0::oid from pg_roles where rolname = any ({})
  union select member, roleid from family join pg_auth_members on roleid = role join pg_roles m on m.oid = member
  where not m.rolsuper and m.rolname <> current_user)
select rolname, rolcanlogin, rolinherit, case when parent <> 0 then pg_get_userbyid(parent) end
from family join pg_roles r on r.oid = role order by 1)";

struct NeededRole {
  std::string name;
  bool owns = false;
  bool owns_in_public = false;
};

std::vector<NeededRole> needed_roles(postgres::Connection& source, const std::vector<const ContentsEntry*>& created,
                                     bool with_public_schema, bool for_policies_only) {
  std::vector<ObjectId> objects;
  std::vector<ObjectId> owned;
  for (const ContentsEntry* entry : created) {
    if (!entry->type.empty() && entry->type != "extension") objects.push_back(entry->id);
    if (contains(kOwned, entry->type)) owned.push_back(entry->id);
  }
  std::vector<NeededRole> roles;
  for (const auto row :
       source.execute(fmt::format(kNeeded, object_rows(objects), object_rows(owned), with_public_schema))) {
    if (!for_policies_only) roles.push_back({row.text(0), row.flag(1), row.flag(2)});
    if (for_policies_only && row.flag(3)) roles.push_back({row.text(0)});
  }
  return roles;
}

std::vector<postgres::ArchiveRole> with_members(postgres::Connection& source, const std::vector<std::string>& names) {
  std::vector<postgres::ArchiveRole> roles;
  for (const auto row : source.execute(fmt::format(kWithMembers, postgres::text_array(names)))) {
    if (roles.empty() || roles.back().name != row.text(0)) roles.push_back({row.text(0), row.flag(1), row.flag(2)});
    if (!row.null(3)) roles.back().member_of.push_back(row.text(3));
  }
  return roles;
}

// Without being a superuser, one can give a table only to a role that one belongs to, and that could have created it.
void check_owner(postgres::Connection& target, const NeededRole& role, Findings& findings) {
  const std::string login = display_name(target.user());
  const std::string name = display_name(role.name);
  const auto result = target.query(fmt::format(R"(
      select pg_has_role(oid, 'usage') and pg_has_role(oid, '{}'), rolsuper,
             coalesce(has_schema_privilege(oid, to_regnamespace('public'), 'create'), true) from pg_roles where rolname = $1)",
                                               release_of(target) >= 16 ? "set" : "member"),
                                   {role.name});
  const auto row = result.front();
  if (!row.flag(0)) {
    findings.obstacles.emplace_back(
        kPrivilege, fmt::format("role {} may not give objects to their owner {} on the target", login, name),
        row.flag(1) ? "" : "With --owner ROLE they would all belong to that role, without the source's grants.",
        row.flag(1) ? "Add --owner ROLE, so that they belong to that role, without the source's grants."
                    : fmt::format("As a superuser, run: GRANT {} TO {};", name, login));
  }
  if (role.owns_in_public && !row.flag(2)) {
    findings.obstacles.emplace_back(
        kPrivilege, fmt::format("role {} may not own objects in schema public on the target", name), "",
        fmt::format("As the database's owner, run: GRANT CREATE ON SCHEMA public TO {};", name));
  }
}

}  // namespace

std::vector<postgres::ArchiveRole> roles_for(postgres::Connection& source,
                                             const std::vector<const ContentsEntry*>& created,
                                             bool with_public_schema) {
  std::vector<std::string> names;
  for (const NeededRole& role : needed_roles(source, created, with_public_schema, false)) names.push_back(role.name);
  return with_members(source, names);
}

std::string plan_roles(Databases& both, const std::vector<const ContentsEntry*>& created, bool with_public_schema,
                       const std::optional<std::string>& owner, Findings& findings) {
  const auto present = both.target.execute("select rolname from pg_roles").first_column();
  const bool superuser = is_superuser(both.target);
  const std::string login = display_name(both.target.user());
  auto roles = needed_roles(both.source, created, with_public_schema, owner.has_value());
  if (owner && !contains(present, *owner)) {
    findings.obstacles.emplace_back(kMissingOnTarget, fmt::format("the target has no role {}", display_name(*owner)),
                                    "", "Create it, or name another with --owner.");
  } else if (owner) {
    const auto in_public = [](const ContentsEntry* entry) { return entry->object.starts_with("table public."); };
    check_owner(both.target, {*owner, true, std::ranges::any_of(created, in_public)}, findings);
    const auto needs_database = [](const ContentsEntry* entry) {
      return entry->type == "extension" || (entry->type == "schema" && entry->object != "schema public");
    };
    if (std::ranges::any_of(created, needs_database) &&
        !both.target.query("select has_database_privilege($1, current_database(), 'create')", {*owner})
             .front()
             .flag(0)) {
      findings.obstacles.emplace_back(
          kPrivilege, fmt::format("role {} may not create schemas on the target", display_name(*owner)), "",
          fmt::format("As the database's owner, run: GRANT CREATE ON DATABASE {} TO {};",
                      display_name(both.target.database()), display_name(*owner)));
    }
  }

  std::vector<std::string> missing;
  std::string grants;
  for (const NeededRole& role : roles) {
    if (contains(present, role.name)) {
      if (role.owns && !superuser) check_owner(both.target, role, findings);
      continue;
    }
    missing.push_back(role.name);
    if (role.owns && !superuser)
      grants +=
          fmt::format("GRANT {} TO {}; ", postgres::identifier(role.name), postgres::identifier(both.target.user()));
    if (role.owns_in_public && !superuser)
      grants += fmt::format("GRANT CREATE ON SCHEMA public TO {}; ", postgres::identifier(role.name));
  }
  if (missing.empty()) return {};

  std::string statements;
  std::vector<std::string> names;
  for (const postgres::ArchiveRole& role : with_members(both.source, missing)) {
    if (contains(present, role.name)) continue;  // a namesake on the target gains no rights
    for (const std::string& parent : role.member_of) {
      if (!contains(present, parent))
        grants += fmt::format("GRANT {} TO {}; ", postgres::identifier(parent), postgres::identifier(role.name));
    }
    names.push_back(display_name(role.name));
    statements += role.creating_sql();
  }
  statements += grants;
  statements.pop_back();
  if (both.target.execute("select rolsuper or rolcreaterole from pg_roles where rolname = current_user")
          .front()
          .flag(0)) {
    findings.notice("start creates these roles on the target: " + listed(names),
                    "They get no passwords, and no attributes but LOGIN and INHERIT.",
                    "Before the cutover, give a password to each that logs in: ALTER ROLE ... PASSWORD ...;");
  } else {
    findings.obstacles.emplace_back(
        kMissingOnTarget, fmt::format("the target lacks roles that {} may not create: {}", login, listed(names)),
        "With --owner ROLE everything would belong to that role, without the source's grants.",
        "As a superuser, run: " + statements);
  }
  return statements;
}

}  // namespace cairn::admin
