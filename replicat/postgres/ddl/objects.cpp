#include "replicat/postgres/ddl/objects.h"

#include "common/postgres/sql.h"
#include "common/text.h"

namespace cairn::replicat {
namespace {

using postgres::Clause;
using postgres::Grant;
using postgres::identifier;
using postgres::literal;
using postgres::ObjectChange;
using postgres::SchemaObject;

// Their definitions are whole statements.
bool has_statement(const SchemaObject& object) {
  return object.catalog == "pg_proc" || object.kind == "STATISTICS" || object.kind == "TRIGGER" ||
         object.kind == "RULE" || object.kind == "POLICY";
}

std::string prefix_of(const SchemaObject& object) {
  if (object.kind == "COLUMN")
    return alter_prefix(object, object.table_kind == "r" || object.table_kind == "p") + "ALTER COLUMN " +
           identifier(object.name) + ' ';
  return alter_prefix(object, object.kind == "TRIGGER");
}

// With inheritance, each child's own fate is recorded. A partition cannot differ from its parent.
bool spares_children(const SchemaObject& part) { return part.table_kind == "r"; }

// From PostgreSQL 18 it has a name, and may be NOT VALID. The column's own description has set it otherwise.
void name_not_null(DdlRunner& runner, const SchemaObject& constraint) {
  if (runner.connection().server_version() < 180000) return;
  const auto found = runner.connection().execute(
      fmt::format("select conname from pg_constraint c join pg_attribute on attrelid = conrelid and attnum = conkey[1]"
                  " where contype = 'n' and conrelid = {} and starts_with({} || ' ', format('NOT NULL %I ', attname))",
                  relation_id(constraint.relation()), literal(constraint.definition)));
  if (found.empty()) {
    if (!constraint.derived)
      runner.run(fmt::format("{}ADD CONSTRAINT {} {}", alter_prefix(constraint), identifier(constraint.name),
                             constraint.definition));
  } else if (!constraint.derived &&
             runner.holds(fmt::format("coninhcount = 0 from pg_constraint where conrelid = {} and conname = {}",
                                      relation_id(constraint.relation()), literal(found.front().text(0))))) {
    runner.run(fmt::format("{}RENAME CONSTRAINT {} TO {}", alter_prefix(constraint), identifier(found.front().text(0)),
                           identifier(constraint.name)));
  }
}

void create_constraint(DdlRunner& runner, const ObjectChange& change) {
  const SchemaObject& constraint = *change.after;
  std::string definition = constraint.definition;
  if (!change.from_index.empty() &&
      runner.holds(relation_id({constraint.schema, change.from_index}) + " is not null")) {
    const std::size_t timing = definition.rfind(" DEFERRABLE");
    definition = fmt::format(
        "{} USING INDEX {}{}", constraint.type == "p" ? "PRIMARY KEY" : "UNIQUE", identifier(change.from_index),
        timing != std::string::npos && timing > definition.rfind(')') ? definition.substr(timing) : "");
  }
  // A key of a partitioned table alone waits for its partitions' keys to be attached.
  const bool only = constraint.index_id != 0 && constraint.table_kind == "p" && !constraint.valid;
  runner.run_as(constraint.owner, fmt::format("{}ADD CONSTRAINT {} {}", alter_prefix(constraint, only),
                                              identifier(constraint.name), definition));
}

void set_labels(DdlRunner& runner, const std::vector<postgres::EnumLabel>& before, const SchemaObject& type) {
  for (const postgres::EnumLabel& label : type.labels) {
    const auto old = std::ranges::find(before, label.id, &postgres::EnumLabel::id);
    if (old == before.end() || old->text == label.text) continue;
    const std::string has_old =
        fmt::format("exists (select from pg_enum where enumtypid = {}::regtype and enumlabel = {})",
                    literal(identity_of(type)), literal(old->text));
    if (runner.holds(has_old))
      runner.run(fmt::format("{}RENAME VALUE {} TO {}", alter_prefix(type), literal(old->text), literal(label.text)));
  }
  // From the last, so that each can be placed before its successor.
  for (auto label = type.labels.rbegin(); label != type.labels.rend(); ++label) {
    if (std::ranges::count(before, label->id, &postgres::EnumLabel::id) > 0) continue;
    runner.run(fmt::format("{}ADD VALUE IF NOT EXISTS {}{}", alter_prefix(type), literal(label->text),
                           label == type.labels.rbegin() ? "" : " BEFORE " + literal(std::prev(label)->text)));
  }
}

// The present value has to lie within the new limits.
void redefine_sequence(DdlRunner& runner, const SchemaObject& sequence) {
  try {
    runner.run(alter_prefix(sequence) + sequence.definition);
  } catch (const postgres::ServerError& error) {
    if (error.sqlstate != "22023") throw;
    runner.run(alter_prefix(sequence) + sequence.definition + " RESTART");
  }
}

std::string creation_sql(const SchemaObject& object) {
  // It may take the place of its partitions' own.
  if (object.definition.starts_with("CREATE TRIGGER") && object.table_kind == "p")
    return "CREATE OR REPLACE" + object.definition.substr(6);
  if (has_statement(object)) return object.definition;
  if (object.kind == "INDEX") return create_index_sql(object, false);
  std::string definition = object.definition;
  if (definition == "AS ENUM ()") {
    std::vector<std::string> labels;
    labels.reserve(object.labels.size());
    for (const postgres::EnumLabel& label : object.labels) labels.push_back(literal(label.text));
    definition = fmt::format("AS ENUM ({})", fmt::join(labels, ", "));
  }
  SchemaObject named = object;
  if (object.kind != "CAST") named.arguments.clear();
  return fmt::format("CREATE {} {} {}{}", object.kind, identity_of(named), definition,
                     object.kind == "MATERIALIZED VIEW" ? " WITH NO DATA" : "");
}

// Creating an operator class makes a family, which stays behind when the class is moved or dropped.
void clear_families(DdlRunner& runner, const SchemaObject& schema) {
  const auto statements = runner.connection().execute(fmt::format(R"(
      select format(case when home is null then 'DROP OPERATOR FAMILY %s' else 'ALTER OPERATOR FAMILY %s SET SCHEMA %s' end,
        (pg_identify_object(f.tableoid, f.oid, 0)).identity, home::regnamespace)
      from pg_opfamily f, lateral (select min(opcnamespace) from pg_opclass where opcfamily = f.oid) c (home)
      where opfnamespace = to_regnamespace({}))",
                                                                  literal(identifier(schema.name))));
  for (const std::string& statement : statements.first_column()) runner.run(statement);
}

void note_not_firing(DdlRunner& runner, const SchemaObject& object) {
  runner.context().note(fmt::format(
      "{} does not fire for the changes that Replicat applies, since the log has its effects", object.text()));
}

std::vector<Grant> usual_grants(const SchemaObject& object) {
  const bool everywhere = object.kind == "DEFAULT PRIVILEGES" && object.schema.empty();
  if (object.catalog == "pg_proc" || (everywhere && object.name == "FUNCTIONS")) return {{std::nullopt, "EXECUTE"}};
  if (object.catalog == "pg_type" || (everywhere && object.name == "TYPES")) return {{std::nullopt, "USAGE"}};
  return {};
}

void set_grants(DdlRunner& runner, const SchemaObject& object, const std::vector<Grant>& before,
                const std::vector<Grant>& after) {
  if (runner.context().owner) return;
  std::string prefix;
  std::string what = fmt::format("{} {}", object.catalog == "pg_proc" ? "ROUTINE" : object.kind, identity_of(object));
  if (object.kind == "AGGREGATE" && object.arguments == "(*)") what.erase(what.size() - 2, 1);
  if (object.kind == "COLUMN" || object.kind.ends_with("VIEW")) what = "TABLE " + identifier(object.relation());
  if (object.kind == "DEFAULT PRIVILEGES" && before != after) {
    prefix = fmt::format("ALTER DEFAULT PRIVILEGES FOR ROLE {}{} ", runner.role(object.owner),
                         object.schema.empty() ? "" : " IN SCHEMA " + identifier(object.schema));
    what = object.name;
  }
  const auto run = [&](std::string_view verb, const Grant& grant, std::string_view link, std::string_view tail) {
    if (grant.privilege == "MAINTAIN" && runner.connection().server_version() < 170000) return;
    runner.run(fmt::format("{}{} {}{} ON {} {} {}{}", prefix, verb, grant.privilege,
                           object.kind == "COLUMN" ? " (" + identifier(object.name) + ')' : "", what, link,
                           grant.role ? runner.role(*grant.role) : "PUBLIC", tail));
  };
  for (const Grant& grant : before) {
    if (!contains(after, grant)) run("REVOKE", grant, "FROM", " CASCADE");
  }
  for (const Grant& grant : after) {
    const auto was_revoked = [&](const Grant& old) {
      return old.role == grant.role && old.privilege == grant.privilege && !contains(after, old);
    };
    if (!contains(before, grant) || std::ranges::any_of(before, was_revoked))
      run("GRANT", grant, "TO", grant.grantable ? " WITH GRANT OPTION" : "");
  }
}

}  // namespace

void drop_object(DdlRunner& runner, const SchemaObject& object) {
  if (object.kind == "DEFAULT PRIVILEGES") {
    if (object.schema.empty() ||
        runner.holds(fmt::format("to_regnamespace({}) is not null", literal(identifier(object.schema))))) {
      set_grants(runner, object, object.grants.value_or(std::vector<Grant>{}), usual_grants(object));
    }
    return;
  }
  // The identity that the source gave when it dropped it.
  if (!object.arguments.empty()) {
    const bool is_ambiguous = object.arguments == "(*)" || (object.kind == "PROCEDURE" && runner.exists(object));
    const std::string identity = is_ambiguous ? identity_of(object) : object.definition;
    return runner.run(fmt::format("DROP {} IF EXISTS {}", object.kind, identity));
  }
  if (object.type == "n" && object.kind == "CONSTRAINT" && object.valid) return;
  if (!runner.exists(object)) return;
  if (object.kind == "COLUMN" || object.kind == "CONSTRAINT") {
    const bool attribute = object.table_kind == "c";
    return runner.run(fmt::format("{}DROP {} {}{}", alter_prefix(object, spares_children(object)),
                                  attribute ? "ATTRIBUTE" : object.kind, identifier(object.name),
                                  attribute ? " CASCADE" : ""));
  }
  if (object.kind == "SCHEMA") clear_families(runner, object);
  runner.run(fmt::format("DROP {} {}", object.kind, identity_of(object)));
}

std::vector<std::string> drop_foreign_keys(DdlRunner& runner, const std::string& condition) {
  std::vector<std::string> restoring;
  for (const auto row : runner.connection().execute(R"(
      select format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
        format('ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L', conrelid::regclass, conname,
          pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint'))
      from pg_constraint where contype = 'f' and conparentid = 0 and )" +
                                                    condition)) {
    runner.run(row.text(0));
    restoring.push_back(row.text(1));
  }
  return restoring;
}

void rename_object(DdlRunner& runner, const SchemaObject& before, const SchemaObject& after) {
  SchemaObject now = before;
  now.arguments = after.arguments;
  const bool moves = now.schema != after.schema && !after.is_part() && after.kind != "SCHEMA";
  if ((now.name == after.name && !moves) || !runner.exists(now)) return;
  if (moves) runner.run(alter_prefix(now) + "SET SCHEMA " + identifier(after.schema));
  now.schema = after.schema;
  if (now.name == after.name) return;
  const std::string name = identifier(after.name);
  if (after.kind == "COLUMN" || after.kind == "CONSTRAINT") {
    const bool attribute = after.table_kind == "c";
    runner.run(fmt::format("{}RENAME {} {} TO {}{}", alter_prefix(now), attribute ? "ATTRIBUTE" : after.kind,
                           identifier(now.name), name, attribute ? " CASCADE" : ""));
  } else {
    runner.run(fmt::format("ALTER {} {} RENAME TO {}", now.kind, identity_of(now), name));
  }
}

bool create_object(DdlRunner& runner, const ObjectChange& change) {
  const SchemaObject& object = *change.after;
  for (const std::string& role : object.roles) runner.role(role);
  if (runner.exists(object)) {
    // It may be a stub, or have been made by hand.
    if (object.kind == "VIEW" || object.catalog == "pg_proc") redefine_object(runner, {}, object, "CREATE");
    if (object.kind == "SEQUENCE" && object.derived) redefine_sequence(runner, object);
    return true;
  }
  if (object.kind == "CONSTRAINT" && object.type == "n") {
    name_not_null(runner, object);
    return runner.exists(object);
  }
  // A parent's index that is not valid has been made for the parent alone.
  const bool awaited =
      object.kind == "INDEX" && object.derived &&
      runner.holds(
          fmt::format("exists (select from pg_index where indexrelid = to_regclass({0}) and not indisvalid) and not "
                      "exists (select from pg_inherits"
                      " join pg_index on indexrelid = inhrelid where inhparent = to_regclass({0}) and indrelid = {1})",
                      literal(object.attached_to), relation_id(object.relation())));
  if (object.derived && !awaited) return false;
  if (object.kind == "CONSTRAINT") {
    create_constraint(runner, change);
  } else if (object.kind == "SCHEMA" || object.kind == "EXTENSION" || object.kind == "CAST" ||
             object.kind == "OPERATOR CLASS") {
    runner.run(creation_sql(object));
  } else {
    runner.run_as(object.owner, creation_sql(object));
  }
  if (object.fires_in_replica) note_not_firing(runner, object);
  return true;
}

void redefine_object(DdlRunner& runner, const SchemaObject& before, const SchemaObject& after,
                     std::string_view command) {
  if (before.labels != after.labels) set_labels(runner, before.labels, after);
  if (after.fires_in_replica && !before.fires_in_replica) note_not_firing(runner, after);
  if (before.definition == after.definition) return;
  if (after.kind == "SEQUENCE") return redefine_sequence(runner, after);
  if (after.kind == "VIEW")
    return runner.run_as(after.owner,
                         fmt::format("CREATE OR REPLACE VIEW {} {}", identity_of(after), after.definition));
  // After a rename, only the name in its text has changed.
  const bool renamed = !before.name.empty() && (before.name != after.name || before.schema != after.schema);
  if (after.catalog == "pg_proc" && !renamed) runner.run_as(after.owner, after.definition);
  if (!after.is_part() || !has_statement(after) || after.derived || before.name != after.name) return;
  if (command == "ALTER POLICY" || command == "CREATE " + after.kind) {
    drop_object(runner, after);
    const ObjectChange anew{std::nullopt, after};
    create_object(runner, anew);
    set_clauses(runner, anew);
    set_grants_and_comment(runner, anew);
  }
}

void set_clauses(DdlRunner& runner, const ObjectChange& change) {
  const SchemaObject& object = *change.after;
  const std::vector<Clause> before = change.before ? change.before->clauses : std::vector<Clause>{};
  const std::string prefix = prefix_of(object);
  const auto run = [&](const std::string& clause) {
    // A default can hold a constant whose type has a check.
    if (clause.starts_with("SET DEFAULT") || clause.starts_with("VALIDATE"))
      return runner.run_as(object.owner, prefix + clause);
    runner.run(prefix + clause);
  };
  for (const Clause& clause : before) {
    const bool is_statement =
        !clause.reset.empty() && std::isupper(static_cast<unsigned char>(clause.reset.front())) != 0;
    if (is_statement && std::ranges::count(object.clauses, clause.reset, &Clause::reset) == 0) run(clause.reset);
  }
  // What makes a new extension or constraint has these already.
  if (change.before || (object.kind != "EXTENSION" && object.kind != "CONSTRAINT")) {
    for (const Clause& clause : object.clauses) {
      if (!contains(before, clause)) run(clause.set);
    }
  }
  const bool indexed = object.kind == "INDEX" || object.index_id != 0;
  if (indexed && object.clustered != (change.before && change.before->clustered)) {
    const std::string table = "ALTER TABLE " + identifier(object.relation());
    const std::string is_clustered =
        "indisclustered from pg_index where indexrelid = " + relation_id({object.schema, object.name});
    if (object.clustered) runner.run(table + " CLUSTER ON " + identifier(object.name));
    if (!object.clustered && runner.holds(is_clustered)) runner.run(table + " SET WITHOUT CLUSTER");
  }
  if (indexed && !object.attached_to.empty() && (!change.before || change.before->attached_to.empty()) &&
      runner.holds(fmt::format("to_regclass({}) is not null and not relispartition from pg_class where oid = {}",
                               literal(object.attached_to), relation_id({object.schema, object.name})))) {
    runner.run(fmt::format("ALTER INDEX {} ATTACH PARTITION {}", object.attached_to,
                           identifier({object.schema, object.name})));
  }
}

void set_owner(DdlRunner& runner, const ObjectChange& change) {
  const SchemaObject& object = *change.after;
  constexpr std::string_view kOwnerless[] = {"EXTENSION", "CAST", "DEFAULT PRIVILEGES"};
  if (object.is_part() || contains(kOwnerless, object.kind) || (change.before && change.before->owner == object.owner))
    return;
  runner.run(alter_prefix(object) + "OWNER TO " + runner.owner(object.owner));
}

void set_grants_and_comment(DdlRunner& runner, const ObjectChange& change) {
  const SchemaObject& object = *change.after;
  if (object.grants)
    set_grants(runner, object, change.before && change.before->grants ? *change.before->grants : usual_grants(object),
               *object.grants);
  const auto earlier = change.before ? change.before->comment : std::nullopt;
  if (earlier == object.comment || (!change.before && object.kind == "EXTENSION")) return;
  runner.run(fmt::format("COMMENT ON {} {} IS {}", object.kind, identity_of(object),
                         object.comment ? literal(*object.comment) : "NULL"));
}

// A partitioned table's index is not valid while its partitions' are yet to be attached.
std::string create_index_sql(const SchemaObject& index, bool concurrently) {
  return fmt::format("CREATE {}INDEX {}{} ON {}{} {}", index.unique ? "UNIQUE " : "",
                     concurrently ? "CONCURRENTLY " : "", identifier(index.name), index.valid ? "" : "ONLY ",
                     identifier(index.relation()), index.definition);
}

}  // namespace cairn::replicat
