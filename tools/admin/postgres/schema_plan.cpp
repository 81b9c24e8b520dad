#include "tools/admin/postgres/schema_plan.h"

#include "common/postgres/sql.h"
#include "common/text.h"
#include "tools/admin/postgres/contents.h"
#include "tools/admin/postgres/roles.h"

namespace cairn::admin {
namespace {

using postgres::SchemaArchive;

constexpr std::int64_t kClassCatalog = 1259;

// A view depends on tables through its rule.
constexpr const char* kDependents = R"(
with recursive found (classid, objid) as (
  select * from {0}
  union select tableoid, c.oid from pg_constraint c, {0}, pg_partition_ancestors(objid) whole where confrelid = whole
  union select next.* from found, lateral (
    select classid, objid from pg_depend where refclassid = found.classid and refobjid = found.objid
    union all select 'pg_class'::regclass, ev_class from pg_rewrite
    where found.classid = 'pg_rewrite'::regclass and oid = found.objid and ev_type = '1') next)
select * from found)";

// A view that relies on a key is created as a stub, and replaced after the rows.
bool defines_view(const std::string& object) { return object.starts_with("rule \"_RETURN\""); }

struct UserTable {
  std::int64_t id;
  std::string object;
  bool wanted;
};

// Recent minor releases mark every column with the option pg_attver. A pg_dump that does not know it copies it, and
// such a server then refuses the table. The archive stores its statements plainly, each after its length.
std::string without_column_versions(std::string dump) {
  constexpr std::string_view kOption = "pg_attver=";
  for (std::size_t at = 0; (at = dump.find(kOption, at)) != std::string::npos; ++at) {
    const std::size_t end = dump.find_first_not_of("0123456789", at + kOption.size());
    const std::string_view before = std::string_view(dump).substr(0, at);
    const std::string_view after = std::string_view(dump).substr(end);
    const auto overwrite = [&](std::size_t first, std::size_t last, std::string text) {
      text.resize(last - first, ' ');
      dump.replace(first, text.size(), text);
    };
    if (end == at + kOption.size()) continue;
    if (before.ends_with(" SET (") && after.starts_with(");\n")) {
      overwrite(at - 5, end, "RESET (pg_attver");
    } else if (before.ends_with(", ") && (after.starts_with(");\n") || after.starts_with(", "))) {
      overwrite(at - 2, end, "");
    } else if (before.ends_with(" SET (") && after.starts_with(", ")) {
      overwrite(at, end + 2, "");
    }
  }
  return dump;
}

class Planner {
 public:
  Planner(const SchemaRequest& request, Findings& findings)
      : request_(request), source_(request.both.source), target_(request.both.target), findings_(findings) {}

  std::optional<SchemaPlan> run() {
    const auto programs = find_programs();
    if (!programs) return std::nullopt;
    SchemaPlan plan{std::make_shared<ScratchFolder>(), {*programs}, {}, request_.tables.size()};
    const Path dump = SchemaArchive::dump_in(plan.folder->path());
    const auto tables = write_dump(*programs, dump);
    const Contents contents(*programs, dump, source_);
    const Choice choice = choose(contents, tables);
    std::vector<const ContentsEntry*> chosen;
    for (const ContentsEntry& entry : contents.entries()) {
      if (!choice.has(entry)) continue;
      chosen.push_back(&entry);
      auto& section = entry.after_rows ? plan.archive.after_rows : plan.archive.before_rows;
      section.push_back(entry);
      if (defines_view(entry.object)) section.back().object.clear();
      if (entry.type == "extension" && !request_.both.is_far) check_extension(entry.id.second);
    }
    check_replica_triggers();
    if (request_.both.is_far) {
      plan.archive.roles = roles_for(source_, chosen, request_.fresh_database);
      plan.archive.release = release_of(source_);
      return plan;
    }
    check_collations();
    if (lacks_tablespaces()) plan.archive.options.emplace_back("--no-tablespaces");
    if (request_.owner) plan.archive.give_to(*request_.owner);
    plan.role_statements = plan_roles(request_.both, chosen, request_.fresh_database, request_.owner, findings_);
    return plan;
  }

 private:
  std::optional<Path> find_programs() {
    const int oldest = release_of(source_);
    const int newest = release_of(target_);
    auto found = postgres::find_programs(oldest, newest);
    if (oldest > newest) {
      findings_.obstacles.emplace_back(
          kMissingOnTarget, fmt::format("pg_dump cannot carry a schema from PostgreSQL {} back to {}", oldest, newest),
          "", "Create the tables on the target yourself. Cairn then copies the rows.");
    } else if (!found) {
      findings_.obstacles.emplace_back(
          kNotFound,
          fmt::format("this machine has no pg_dump and pg_restore of PostgreSQL {}{}", oldest,
                      oldest < newest ? fmt::format(" to {}", newest) : ""),
          "Cairn looks in PG_BIN, in /usr/lib/postgresql/*/bin and on PATH.",
          fmt::format("Install postgresql-client-{}, or set PG_BIN to the folder that has them.", newest));
    }
    return found;
  }

  // Returns all users' tables. pg_dump locks those it dumps, so it is kept away from any that this login cannot read.
  std::vector<UserTable> write_dump(const Path& programs, const Path& dump) {
    std::vector<std::string> arguments{programs / "pg_dump",
                                       "--format=custom",
                                       "--file",
                                       dump,
                                       "--section=pre-data",
                                       "--section=post-data",
                                       "--no-blobs",
                                       "--no-publications",
                                       "--no-subscriptions",
                                       "--exclude-schema=cairn",
                                       "--lock-wait-timeout=30s"};
    std::vector<UserTable> tables;
    for (const auto row : source_.query(R"(
        select c.oid, 'table ' || c.oid::regclass, nspname, relname, relkind = 'p',
               has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select'),
               c.oid in (select t from unnest($1::oid[]) t union select pg_partition_ancestors(t)::oid from unnest($1::oid[]) t)
        from pg_class c join pg_namespace n on n.oid = relnamespace
        where relkind in ('r', 'p') and relpersistence <> 't' and nspname !~ '^(pg_|information_schema$)' and not exists (
          select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e'))",
                                        {postgres::oid_array(request_.tables)})) {
      const TableName name{row.text(2), row.text(3)};
      const bool childless_parent = row.flag(4) && request_.others.contains({.name = name});
      tables.push_back({row.number(0), row.text(1), row.flag(6) || childless_parent});
      if (!row.flag(5)) arguments.push_back("--exclude-table=" + postgres::identifier(name));
    }
    postgres::run_program(std::move(arguments), postgres::ProgramLogin{request_.source});
    return tables;
  }

  Choice choose(const Contents& contents, const std::vector<UserTable>& tables) {
    auto existing = request_.both.is_far ? std::set<std::string>{"schema public"} : postgres::existing_objects(target_);
    if (request_.adopts) std::erase_if(existing, defines_view);
    Choice choice(contents, existing);
    std::set<ObjectId> wanted;
    for (const UserTable& table : tables) {
      if (table.wanted) wanted.insert({kClassCatalog, table.id});
    }
    for (const ContentsEntry& entry : contents.entries()) {
      if (wanted.contains(entry.id)) choice.add(entry);
      const bool is_view = entry.type.ends_with("view") && request_.others.contains({.name = entry.name});
      if (request_.adopts && (wanted.contains(entry.id) || is_view)) choice.adopt(entry);
    }
    for (const ContentsEntry& entry : contents.entries()) {
      if (choice.has(entry)) wanted.insert(entry.id);
    }

    std::vector<ObjectId> absent;
    for (const UserTable& table : tables) {
      const ObjectId id{kClassCatalog, table.id};
      if (!wanted.contains(id) && !existing.contains(table.object)) absent.push_back(id);
    }
    std::set<ObjectId> blocked;
    for (const auto row : source_.execute(fmt::format(kDependents, object_rows(absent)))) {
      blocked.insert({row.number(0), row.number(1)});
    }
    const bool superuser = is_superuser(target_);
    const bool takes_public =
        request_.fresh_database &&
        !target_.execute("select from pg_namespace where nspname = 'public' and pg_has_role(nspowner, 'usage')")
             .empty();
    for (const ContentsEntry& entry : contents.entries()) {
      if (entry.type == "event trigger" && !superuser) blocked.insert(entry.id);
      // pg_dump never creates it, and only sets its owner.
      if (entry.object == "schema public" && takes_public && (superuser || belongs_to_owner_of_public()))
        choice.insist(entry);
    }
    if (const auto left_out = choice.add_rest(request_.others, blocked); !left_out.empty()) {
      findings_.notice("these are not created on the target: " + listed(left_out),
                       "They depend on tables that are not in the flow, or need a superuser.",
                       "Create them yourself if you need them.");
    }
    choice.add_attachments(takes_public);
    return choice;
  }

  bool belongs_to_owner_of_public() {
    const auto owner = source_.execute("select pg_get_userbyid(nspowner) from pg_namespace where nspname = 'public'");
    return !target_.query("select from pg_roles where rolname = $1 and pg_has_role(oid, 'usage')", owner.first_column())
                .empty();
  }

  void check_extension(std::int64_t id) {
    const auto on_source =
        source_.execute(fmt::format("select extname, extnamespace::regnamespace from pg_extension where oid = {}", id));
    const std::string name = on_source.front().text(0);
    const auto offered = target_.query(R"(
        select trusted or not superuser from pg_available_extensions join pg_available_extension_versions using (name)
        where name = $1 and version = default_version)",
                                       {name});
    if (offered.empty()) {
      findings_.obstacles.emplace_back(
          kMissingOnTarget, fmt::format("the target server does not have extension {}", name), "",
          "Install its package there, or choose tables that do not need it with --tables.");
    } else if (!offered.front().flag(0) && (request_.owner || !is_superuser(target_))) {
      findings_.obstacles.emplace_back(
          kPrivilege, fmt::format("only an administrator may create extension {} on the target", name), "",
          fmt::format("As one, run: CREATE SCHEMA IF NOT EXISTS {1} AUTHORIZATION {2}; CREATE EXTENSION {0} SCHEMA {1} "
                      "CASCADE;",
                      display_name(name), on_source.front().text(1),
                      display_name(request_.owner.value_or(target_.user()))));
    }
  }

  std::vector<std::string> target_lacks(const std::string& source_query, std::string_view target_names) {
    const auto used = source_.query(source_query, {postgres::oid_array(request_.tables)}).first_column();
    return target_
        .execute(fmt::format("select unnest({}) except {} order by 1", postgres::text_array(used), target_names))
        .first_column();
  }

  void check_collations() {
    const auto lacking =
        target_lacks(R"(select distinct collname from pg_attribute join pg_collation c on c.oid = attcollation
        where attrelid = any ($1) and collnamespace = 'pg_catalog'::regnamespace)",
                     "select collname from pg_collation");
    if (lacking.empty()) return;
    findings_.obstacles.emplace_back(kMissingOnTarget, "the target lacks these collations: " + listed(lacking), "",
                                     "Install the locales on its machine, and as a superuser run: SELECT "
                                     "pg_import_system_collations('pg_catalog');");
  }

  // Replicat switches only ordinary ones off.
  void check_replica_triggers() {
    const auto statements = source_
                                .query(R"(
        select format('ALTER TABLE %s %s TRIGGER %I;', tgrelid::regclass, case tgenabled when 'A' then 'ENABLE' else 'DISABLE' end, tgname)
        from pg_trigger where tgrelid = any ($1) and tgenabled in ('A', 'R')
        union all
        select format('ALTER TABLE %s %s RULE %I;', ev_class::regclass, case ev_enabled when 'A' then 'ENABLE' else 'DISABLE' end, rulename)
        from pg_rewrite where ev_class = any ($1) and ev_enabled in ('A', 'R'))",
                                       {postgres::oid_array(request_.tables)})
                                .first_column();
    if (statements.empty()) return;
    findings_.obstacles.emplace_back(
        kTableMismatch, "the source has triggers or rules that are enabled ALWAYS or for REPLICA",
        "Their copies would fire for every change that Replicat applies, on top of the rows that the log carries.",
        fmt::format("Create those tables on the target yourself. Or, on the source and until the cutover, run: {}",
                    fmt::join(statements, " ")));
  }

  bool lacks_tablespaces() {
    const auto lacking =
        target_lacks(R"(select distinct spcname from pg_class c join pg_tablespace t on t.oid = reltablespace
        where c.oid = any ($1) or c.oid in (select indexrelid from pg_index where indrelid = any ($1)))",
                     "select spcname from pg_tablespace where has_tablespace_privilege(oid, 'create')");
    if (lacking.empty()) return false;
    findings_.notice("the target has no usable tablespace " + listed(lacking), "Everything goes into its default one.",
                     "To keep the source's placement, create them there first.");
    return true;
  }

  const SchemaRequest& request_;
  postgres::Connection& source_;
  postgres::Connection& target_;
  Findings& findings_;
};

}  // namespace

std::optional<SchemaPlan> plan_schema(const SchemaRequest& request, Findings& findings) {
  return Planner(request, findings).run();
}

void store_schema(const SchemaPlan& plan, const Path& load_folder) {
  replace_file(SchemaArchive::dump_in(load_folder),
               without_column_versions(read_file(SchemaArchive::dump_in(plan.folder->path()))));
  plan.archive.write(load_folder);
}

void create_schema(const SchemaPlan& plan, const Endpoint& target, const Path& load_folder) {
  if (!plan.role_statements.empty()) postgres::Connection(target, "cairn").execute(plan.role_statements);
  const bool at_once = plan.tables <= postgres::kMostTablesAtOnce;
  try {
    plan.archive.restore(load_folder, plan.archive.before_rows, at_once ? "--single-transaction" : "--jobs=1",
                         {target});
  } catch (const Error& error) {
    throw Error(error.code, "cannot create the schema on the target", error.detail,
                fmt::format("Mend the cause, or create that object there yourself, and try again.{}",
                            at_once ? "" : " First drop the tables that have been created."));
  }
}

}  // namespace cairn::admin
