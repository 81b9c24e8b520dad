#include "replicat/postgres/ddl/runner.h"

#include <thread>

#include "common/log.h"
#include "common/postgres/sql.h"
#include "common/text.h"
#include "replicat/postgres/owner.h"

namespace cairn::replicat {
namespace {

using postgres::identifier;
using postgres::literal;
using postgres::SchemaObject;

// Readers queue behind a statement that waits for a lock, so it steps back now and then to let them through.
constexpr const char* kLockPatience = "500ms";
constexpr auto kStepBack = std::chrono::milliseconds(200);
constexpr std::size_t kShownStatementBytes = 2000;

std::string in_schema(const SchemaObject& object, std::string_view catalog, std::string_view prefix) {
  return fmt::format("exists (select from {0} where {1}name = {2} and {1}namespace = to_regnamespace({3}))", catalog,
                     prefix, literal(object.name), literal(identifier(object.schema)));
}

std::string exists_sql(const SchemaObject& object) {
  const std::string name = literal(object.name);
  const std::string whole = literal(identifier(object.relation()));
  const auto part = [&](std::string_view name_column, std::string_view table_column) {
    return fmt::format("exists (select from {} where {} = {} and {} = to_regclass({}))", object.catalog, name_column,
                       name, table_column, whole);
  };
  if (object.table_kind == "d")
    return fmt::format("exists (select from pg_constraint where conname = {} and contypid = to_regtype({}))", name,
                       whole);
  if (object.kind == "COLUMN") return part("attname", "attrelid");
  if (object.kind == "CONSTRAINT") return part("conname", "conrelid");
  if (object.kind == "TRIGGER") return part("tgname", "tgrelid");
  if (object.kind == "RULE") return part("rulename", "ev_class");
  if (object.kind == "POLICY") return part("polname", "polrelid");
  if (object.kind == "INDEX") {
    return fmt::format("exists (select from pg_index where indexrelid = {} and indrelid = to_regclass({}))",
                       relation_id({object.schema, object.name}), whole);
  }
  if (object.kind == "SCHEMA") return fmt::format("exists (select from pg_namespace where nspname = {})", name);
  if (object.kind == "EXTENSION") return fmt::format("exists (select from pg_extension where extname = {})", name);
  if (object.catalog == "pg_class") return in_schema(object, "pg_class", "rel");
  if (object.catalog == "pg_type")
    return in_schema(object, "pg_type", "typ") +
           fmt::format(" and format_type(to_regtype({}), null) not like '%[]'", whole);
  if (object.kind == "COLLATION") return in_schema(object, "pg_collation", "coll");
  if (object.kind == "STATISTICS") return in_schema(object, "pg_statistic_ext", "stx");
  if (object.kind == "DEFAULT PRIVILEGES") return "true";
  if (object.kind == "OPERATOR CLASS") {
    return fmt::format(
        "exists (select from pg_opclass c join pg_am a on a.oid = opcmethod where opcname = {} and opcnamespace = "
        "to_regnamespace({})"
        " and format(' USING %I', amname) = {})",
        name, literal(identifier(object.schema)), literal(object.arguments));
  }
  // By text, since looking up a signature fails if one of its types is missing.
  const std::string arguments = literal(object.arguments == "(*)" ? "()" : object.arguments);
  if (object.kind == "CAST") {
    return "exists (select from pg_cast where format('(%s AS %s)', format_type(castsource, null), "
           "format_type(casttarget, null)) = " +
           arguments + ")";
  }
  const bool routine = object.catalog == "pg_proc";
  return fmt::format(
      "exists (select from {0} where {1}name = {2} and {1}namespace = to_regnamespace({3}) and {4} = {5})",
      object.catalog, routine ? "pro" : "opr", name, literal(identifier(object.schema)),
      routine
          ? "format('(%s)', oidvectortypes(proargtypes))"
          : "format('(%s, %s)', coalesce(format_type(nullif(oprleft, 0), null), 'NONE'), format_type(oprright, null))",
      arguments);
}

}  // namespace

void DdlRunner::run(const std::string& sql) { attempt(sql, sql); }

void DdlRunner::run_as(const std::string& owner, const std::string& sql) {
  const std::string name = context_.owner.value_or(owner);
  role(name);
  if (trusted_[name]) return run(sql);
  try {
    attempt(create_runner_sql(name) + ';' + as_owner(name, sql), sql);
  } catch (const Error& error) {
    // A superuser can make things for an owner who could not have.
    if (error.code != kPrivilege || !by_superuser_) throw;
    run(sql);
  }
}

void DdlRunner::attempt(const std::string& sql, const std::string& shown) {
  for (bool waited = false;; waited = true) {
    connection_.execute(fmt::format("savepoint statement; set local lock_timeout = '{}'", kLockPatience));
    try {
      connection_.execute(sql + "; set local lock_timeout = 0; release statement");
      if (waited) context_.waiting(std::nullopt);
      return;
    } catch (postgres::ServerError& error) {
      if (error.code == kUnreachable) throw;
      connection_.execute("rollback to statement; release statement");
      if (error.sqlstate != "55P03") {
        error.detail +=
            fmt::format("{}Statement: {}", error.detail.empty() ? "" : "\n", shown.substr(0, kShownStatementBytes));
        throw;
      }
    }
    context_.waiting(Error(kServerBusy, "a schema change waits for a lock on the target: " + shown.substr(0, 200),
                           blockers(), "It goes on when that transaction ends."));
    std::this_thread::sleep_for(kStepBack);
  }
}

std::string DdlRunner::blockers() {
  const auto holders = connection_
                           .execute(fmt::format(R"(select pg_stat_clear_snapshot();
      select distinct format('process %s of %s (%s), since %s', pid, usename, application_name, date_trunc('second', xact_start))
      from pg_locks join pg_stat_activity using (pid)
      where granted and pid <> pg_backend_pid() and datname = current_database() and relation = {})",
                                                relation_id(concerned_)))
                           .first_column();
  return holders.empty() ? postgres::open_transactions(connection_) : "It is held by " + listed(holders) + '.';
}

std::string DdlRunner::role(const std::string& name) {
  if (!trusted_.contains(name)) {
    const auto found =
        connection_.query("select rolsuper or rolname = current_user from pg_roles where rolname = $1", {name});
    if (found.empty()) {
      run(fmt::format(
          "create role {0}; do $$begin if current_setting('is_superuser') = 'off' then execute {1}; end if; end$$",
          identifier(name),
          fmt::format("format('grant %I to current_user', convert_from('\\x{:02x}', 'UTF8'))",
                      fmt::join(std::vector<unsigned char>(name.begin(), name.end()), ""))));
      context_.note(fmt::format("created role {} on the target, without LOGIN or a password", display_name(name)));
    }
    trusted_[name] = !found.empty() && found.front().flag(0);
  }
  return identifier(name);
}

bool DdlRunner::exists(const SchemaObject& object) { return holds(exists_sql(object)); }

std::string identity_of(const SchemaObject& object) {
  const std::string name = object.kind == "OPERATOR" ? object.name
                           : object.kind == "CAST"   ? ""
                                                     : identifier(object.name);
  if (object.kind == "COLUMN") return identifier(object.relation()) + '.' + name;
  if (object.is_part() && object.kind != "INDEX")
    return name + (object.table_kind == "d" ? " ON DOMAIN " : " ON ") + identifier(object.relation());
  const bool qualified = !object.schema.empty() && object.kind != "SCHEMA";
  // With a mode given, the server does not also try the list as one that has OUT arguments.
  const bool has_mode = object.kind == "PROCEDURE" && object.arguments.size() > 2;
  return (qualified ? identifier(object.schema) + '.' : "") + name +
         (has_mode ? "(IN " + object.arguments.substr(1) : object.arguments);
}

std::string alter_prefix(const SchemaObject& object, bool only) {
  if (!object.is_part() || object.kind == "INDEX") {
    return fmt::format("ALTER {} {}{} ", object.kind, only && object.kind == "TABLE" ? "ONLY " : "",
                       identity_of(object));
  }
  const std::string_view whole = object.table_kind == "d"   ? "DOMAIN"
                                 : object.table_kind == "c" ? "TYPE"
                                 : only                     ? "TABLE ONLY"
                                                            : "TABLE";
  return fmt::format("ALTER {} {} ", whole, identifier(object.relation()));
}

std::string relation_id(const TableName& name) { return fmt::format("to_regclass({})", literal(identifier(name))); }

}  // namespace cairn::replicat
