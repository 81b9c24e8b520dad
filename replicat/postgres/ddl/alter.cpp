#include "replicat/postgres/ddl/alter.h"

#include "common/postgres/sql.h"
#include "common/text.h"
#include "replicat/postgres/ddl/index_builds.h"
#include "replicat/postgres/ddl/objects.h"
#include "replicat/postgres/ddl/recopy.h"
#include "replicat/postgres/ddl/scope.h"
#include "replicat/postgres/ddl/tables.h"

namespace cairn::replicat {
namespace {

using postgres::ObjectChange;
using postgres::SchemaObject;

// Something that it needs is outside the flow, or not carried.
constexpr std::string_view kUndefined[] = {"42P01", "42704", "42883", "3F000", "58P01", "42703"};
constexpr std::string_view kHasDependents = "2BP01";

// Rows can be right without the others.
bool holds_rows(const SchemaObject& object) {
  return object.kind == "TABLE" || (object.kind == "COLUMN" && object.table_kind != "v" && object.table_kind != "m") ||
         object.kind == "TYPE" || object.kind == "EXTENSION" || object.kind == "SCHEMA";
}

// Sequences come before the tables that use them, and foreign keys after the keys that they refer to.
auto order_of(const SchemaObject& object) {
  const bool is_foreign_key = object.kind == "CONSTRAINT" && object.type == "f";
  const int stage = object.kind == "SEQUENCE"       ? (object.derived ? 3 : 0)
                    : is_foreign_key                ? 2
                    : object.kind.ends_with("VIEW") ? 4
                                                    : 1;
  const bool of_view = object.table_kind == "v" || object.table_kind == "m";
  const std::size_t rank = postgres::rank_of(object);
  return std::tuple(of_view                                  ? 4
                    : rank < postgres::rank_of({"pg_class"}) ? -1
                                                             : stage,
                    rank, object.depth, object.derived, object.id);
}

// After a swap of names, the same text means other objects.
void forget_stale_text(ObjectChange& change) {
  if (!change.before || !change.after || change.before->uses == change.after->uses) return;
  for (postgres::Clause& clause : change.before->clauses) clause.set.clear();
  if (change.before->kind != "COLUMN" && change.before->kind != "SEQUENCE") change.before->definition.clear();
}

class Alteration {
 public:
  Alteration(postgres::Connection& connection, const SchemaChange& change, postgres::NativeChange native,
             const SchemaContext& context, std::size_t turn)
      : change_(change),
        context_(context),
        scope_(context, turn),
        runner_(connection, context, native.by_superuser),
        concurrently_(native.concurrently) {
    for (ObjectChange& object : native.objects) {
      forget_stale_text(object);
      if (scope_.map(object, runner_)) (object.after ? objects_ : dropped_).push_back(std::move(object));
    }

    std::ranges::stable_sort(objects_, {}, [&](const ObjectChange& object) { return order_of(*object.after); });
    for (const TableChange& table : change.tables) {
      const bool outdated = table.needs_current_rows && context.is_stale(table.id);
      const auto destination = table.before
                                   ? scope_.destination({.name = table.before->name, .parents = table.before->parents})
                                   : std::nullopt;
      const bool keeps_rows = destination && destination->has_other_rows();
      if (keeps_rows && table.recopied && !destination->statement->mirrors())
        context.note(fmt::format("the rows of {} are not rewritten as the source's were", destination->name.text()));
      if (table.before && table.after && (table.recopied || outdated) && !keeps_rows)
        emptied_.insert(static_cast<std::int64_t>(table.id));
    }
  }

  void run() {
    drop_all();
    empty_tables();
    for (const ObjectChange& object : objects_) {
      if (object.before && object.after->kind == "TABLE") rename(object);
    }
    for (const ObjectChange& object : objects_) {
      if (object.before && object.after->kind != "TABLE") rename(object);
    }

    std::vector<ObjectChange*> sequences;
    for (ObjectChange& object : objects_) {
      const bool present = tolerating_absence(*object.after, [&] { return define(object); });
      if (present && object.after->kind == "SEQUENCE") sequences.push_back(&object);
    }
    // One that belongs to a column needs that, and must have its table's owner.
    for (const ObjectChange* sequence : sequences) {
      tolerating_absence(*sequence->after, [&] {
        set_owner(runner_, *sequence);
        set_clauses(runner_, *sequence);
        return true;
      });
    }
  }

 private:
  // Without CASCADE, which could take the target's own objects along.
  void drop_all() {
    std::ranges::stable_sort(dropped_, {}, [](const ObjectChange& object) {
      return object.before->kind == "COLUMN" || object.before->kind == "CONSTRAINT" ? object.before->depth : 0;
    });
    if (dropped_.empty()) return;
    // Beside drops, a record has only the defaults that go with them.
    for (const ObjectChange& column : std::exchange(objects_, {})) {
      if (runner_.exists(*column.after)) set_clauses(runner_, column);
    }
    std::vector<std::string> foreign_keys;
    while (!dropped_.empty()) {
      std::optional<Error> obstacle;
      const auto gone = std::erase_if(dropped_, [&](const ObjectChange& object) {
        try {
          runner_.concern(object.before->relation());
          refuse_shared_rows(*object.before);
          drop_object(runner_, *object.before);
          return true;
        } catch (const postgres::ServerError& error) {
          if (error.sqlstate != kHasDependents && error.sqlstate != "42P16") throw;
          obstacle = obstacle.value_or(error);
          return false;
        }
      });
      if (gone > 0 || release_indexes(foreign_keys)) continue;
      obstacle->hint = "Drop or change what depends on it on the target, then start Replicat again.";
      throw Error(*obstacle);
    }
    for (const std::string& statement : foreign_keys) runner_.run(statement);
  }

  // Among equal unique indexes, a foreign key may have chosen another than on the source.
  bool release_indexes(std::vector<std::string>& restoring) {
    const std::size_t before = restoring.size();
    for (const ObjectChange& object : dropped_) {
      if (object.before->kind != "INDEX" && object.before->index_id == 0) continue;
      const auto more =
          drop_foreign_keys(runner_, "conindid = " + relation_id({object.before->schema, object.before->name}));
      restoring.insert(restoring.end(), more.begin(), more.end());
    }
    return restoring.size() > before;
  }

  // A partition that the target does not have is part of a table that it keeps whole.
  void refuse_shared_rows(const SchemaObject& table) {
    if (table.kind != "TABLE" || table.ancestors.empty() || !table.definition.empty() || runner_.exists(table)) return;
    const auto whole = scope_.target_name(table.ancestors.back());
    const auto also_dropped = [&](const ObjectChange& other) {
      return other.before->kind == "TABLE" && other.before->relation() == whole;
    };
    if (!whole || std::ranges::any_of(dropped_, also_dropped) || runner_.holds(relation_id(*whole) + " is null"))
      return;
    throw Error(kTableMismatch,
                fmt::format("cannot remove the rows of partition {} from {}", table.relation().text(), whole->text()),
                "The target does not have that partition.",
                fmt::format("Delete those rows on the target, run CREATE TABLE {} (); there, and start Replicat again.",
                            table.relation().text()));
  }

  void empty_tables() {
    std::vector<Recopied> tables;
    for (const TableChange& table : change_.tables) {
      if (!emptied_.contains(static_cast<std::int64_t>(table.id))) continue;
      const auto destination = scope_.destination({.name = table.before->name, .parents = table.before->parents});
      if (destination)
        tables.push_back(
            {destination->name, &table, !context_.is_stale(table.id), destination->statement->clauses.get()});
    }
    if (!tables.empty()) empty_for_recopy(runner_, tables);
  }

  void rename(const ObjectChange& object) {
    runner_.concern(object.before->relation());
    rename_object(runner_, *object.before, *object.after);
  }

  template <class Action>
  bool tolerating_absence(const SchemaObject& object, Action action) {
    try {
      return action();
    } catch (const postgres::ServerError& error) {
      if (context_.has_stale && error.sqlstate == "42803") return false;  // it relies on a key that a load will build
      if (holds_rows(object) || !contains(kUndefined, error.sqlstate)) throw;
      context_.note(fmt::format("{} is not carried: {}", object.text(), error.what()));
      return false;
    }
  }

  // A load builds it when the rows are there.
  bool awaits_load(const SchemaObject& object) const {
    const auto table = static_cast<TableId>(object.is_part() ? object.table_id : object.user_id);
    return context_.has_stale && object.follows_rows() &&
           (context_.is_stale(table) || object.table_kind == "p" || object.type == "f");
  }

  // Whether any table that inherits this column was emptied, or its own.
  bool is_emptied(const SchemaObject& column) const {
    if (emptied_.contains(column.table_id)) return true;
    return column.table_kind == "p" &&
           (!emptied_.empty() || runner_.connection()
                                     .execute("select from " + postgres::identifier(column.relation()) + " limit 1")
                                     .empty());
  }

  // Returns false if it is put off, or not made.
  bool create(const ObjectChange& object) {
    const SchemaObject& after = *object.after;
    if (awaits_load(after)) return false;
    if (!concurrently_ || after.kind != "INDEX" || after.table_kind != "r" || runner_.exists(after))
      return create_object(runner_, object);
    queue_index_build(runner_.connection(), context_.key, after);
    return false;
  }

  // Returns whether the target has it.
  bool define(ObjectChange& object) {
    const SchemaObject& after = *object.after;
    runner_.concern(after.relation());
    if (after.is_part() && after.table_kind != "d" && runner_.holds(relation_id(after.relation()) + " is null")) {
      return refuse_missing_table(after);
    }
    if (object.before && !runner_.exists(after)) return refuse_missing(after);
    if (after.kind == "TABLE") {
      if (!object.before && !create_table(runner_, after, objects_)) return false;
      if (object.before) set_parents(runner_, *object.before, after);
    } else if (after.kind == "COLUMN") {
      const ColumnCommand command{
          objects_, !object.before || object.retypes() ? is_emptied(after) : emptied_.contains(after.table_id)};
      if (!object.before && after.table_kind != "v" && after.table_kind != "m") add_column(runner_, after, command);
      alter_column(runner_, object, command);
    } else if (object.before) {
      redefine_object(runner_, *object.before, after, change_.command);
    } else if (!create(object)) {
      return false;
    }
    if (after.kind != "SEQUENCE") {
      set_owner(runner_, object);
      set_clauses(runner_, object);
    }
    if (after.kind == "COLUMN") add_identity(runner_, object);
    set_grants_and_comment(runner_, object);
    if (after.kind == "MATERIALIZED VIEW" && (!object.before || change_.command.starts_with("REFRESH")))
      refresh(object);
    return true;
  }

  // A partition's parts are passed over like the partition itself.
  bool refuse_missing_table(const SchemaObject& part) const {
    if (!holds_rows(part) || !part.ancestors.empty()) return false;
    throw Error(kTableMismatch, fmt::format("the target has no table {}", part.relation().text()), "",
                "Create it as it was before this change, and start Replicat again. Or leave it out with MAPEXCLUDE.");
  }

  bool refuse_missing(const SchemaObject& object) const {
    if (object.kind != "COLUMN" || !holds_rows(object)) return false;
    throw Error(kTableMismatch, fmt::format("the target has no {}", object.text()), "",
                fmt::format("Run this on the target, then cairn reload: ALTER TABLE {} ADD COLUMN {} {};",
                            object.relation().text(), display_name(object.name), object.type));
  }

  void refresh(const ObjectChange& view) {
    const std::string name = identity_of(*view.after);
    if (context_.has_stale || (!view.after->populated && !view.before)) return;
    const bool alongside_readers =
        concurrently_ &&
        runner_.holds(fmt::format("relispopulated and exists (select from pg_index where indrelid = c.oid and "
                                  "indisunique and indisvalid and indpred is null and indexprs is null)"
                                  " from pg_class c where oid = {}",
                                  relation_id(view.after->relation())));
    try {
      // Its functions may rely on the application's search path.
      runner_.run(
          fmt::format("set local search_path to default; set local row_security = on; REFRESH MATERIALIZED VIEW {}{}{};"
                      "set local search_path = pg_catalog, pg_temp; set local row_security = off",
                      alongside_readers ? "CONCURRENTLY " : "", name, view.after->populated ? "" : " WITH NO DATA"));
    } catch (const postgres::ServerError& error) {
      if (error.transient()) throw;
      context_.note(fmt::format("{} could not be refreshed: {}", view.after->text(), error.what()));
    }
  }

  const SchemaChange& change_;
  const SchemaContext& context_;
  DdlScope scope_;
  mutable DdlRunner runner_;
  bool concurrently_;
  std::vector<ObjectChange> dropped_;
  std::vector<ObjectChange> objects_;
  std::set<std::int64_t> emptied_;
};

}  // namespace

void apply_schema_change(postgres::Connection& connection, const SchemaChange& change, const SchemaContext& context) {
  connection.execute("set local check_function_bodies = off");
  const postgres::NativeChange native = postgres::decode_native(change.native);
  for (std::size_t turn = 0, turns = most_destinations(change, native, context); turn < turns; ++turn)
    Alteration(connection, change, native, context, turn).run();
}

void build_missing_parts(postgres::Connection& connection, const std::string& described, const SchemaContext& context) {
  postgres::NativeChange native = postgres::decode_native(described);
  // A partition's index keeps its name if it is there before its parent's.
  for (ObjectChange& object : native.objects) {
    SchemaObject& part = *object.after;
    if (part.kind != "INDEX" && part.index_id == 0) continue;
    part.derived = false;
    part.depth = SIZE_MAX - part.depth;
  }
  const SchemaChange change{.command = "CREATE"};
  Alteration(connection, change, std::move(native), context, 0).run();
}

}  // namespace cairn::replicat
