#include "extract/postgres/ddl/command.h"

#include <set>

#include "common/deployment/record.h"
#include "common/text.h"

namespace cairn::extract {
namespace {

using postgres::ObjectChange;
using postgres::SchemaObject;

struct Dropped {
  std::string catalog;
  std::int64_t id = 0;
  std::string type;
  std::string identity;
  std::vector<std::string> names;
  bool direct = false;  // named or cascaded to, as against going with what it belongs to
  std::int64_t table_id = 0;
};
BOOST_DESCRIBE_STRUCT(Dropped, (), (catalog, id, type, identity, names, direct, table_id))

struct Command {
  std::string tag;
  std::vector<Dropped> dropped;  // each before what it depends on
  std::vector<std::int64_t> copied;
  std::vector<std::string> uncarried;
  std::string problem;
  bool by_superuser = false;
  bool concurrently = false;
  bool computes = false;  // new values may be more than casts of the old
};
BOOST_DESCRIBE_STRUCT(Command, (), (tag, dropped, copied, uncarried, problem, by_superuser, concurrently, computes))

bool is_table(const SchemaObject* object) { return object != nullptr && object->kind == "TABLE"; }

// Leaves out what differs without the object's having changed.
bool differs(SchemaObject before, const SchemaObject& after) {
  before.siblings = after.siblings;
  before.followed = after.followed;
  before.initial = after.initial;
  before.depth = after.depth;
  before.ancestors = after.ancestors;
  return before != after;
}

bool judges_rows(const ObjectChange& change) {
  if (!change.after) return change.before->kind == "COLUMN";
  const SchemaObject& after = *change.after;
  if (after.kind == "CONSTRAINT") return after.type == "c" && after.valid && !(change.before && change.before->valid);
  if (!change.before) return after.kind == "COLUMN" || after.kind == "TABLE";
  const SchemaObject& before = *change.before;
  if (after.kind == "TABLE") return before.bound != after.bound || before.unlogged != after.unlogged;
  return after.kind == "COLUMN" && (change.retypes() || (after.not_null && !before.not_null));
}

class Interpreter {
 public:
  Interpreter(KnownSchema& schema, const TableSelection& tables) : schema_(schema), tables_(tables) {}

  std::optional<SchemaChange> run(std::string_view recorded) {
    command_ = parse_struct<Command>(recorded);
    const auto json = parse_json(recorded);
    std::vector<SchemaObject> described;
    if (const auto* objects = json.as_object().if_contains("objects")) {
      for (const auto& object : objects->as_array())
        described.push_back(postgres::decode_object(boost::json::serialize(object)));
    }
    take_drops();
    take_descriptions(std::move(described));
    for (const std::int64_t id : command_.copied) {
      if (const SchemaObject* table = schema_.find_table(id); is_table(table) && followed(*table))
        touch(id).recopied = true;
    }
    return result();
  }

 private:
  bool followed(const SchemaObject& object) const {
    return is_followed(schema_, tables_, schema_.with_current_names(object));
  }

  // Call it before the table changes.
  TableChange& touch(std::int64_t id) {
    const auto [known, added] = table_changes_.try_emplace(id, TableChange{static_cast<TableId>(id)});
    const SchemaObject* table = schema_.find_table(id);
    if (added && is_table(table) && followed(*table)) known->second.before = schema_.shape_of(*table);
    return known->second;
  }

  void touch_table_of(const SchemaObject& object) {
    if (object.kind == "TABLE") touch(object.id);
    if (object.is_part() && is_table(schema_.find_table(object.table_id))) touch(object.table_id);
  }

  // A type change makes indexes, constraints and statistics anew, and REINDEX CONCURRENTLY gives an index another id.
  const SchemaObject* find_known(const SchemaObject& object) const {
    if (const SchemaObject* known = schema_.find(object.key())) return known;
    const auto is_gone = [&](const SchemaObject* part) { return !contains(object.siblings, part->id); };
    const auto parts =
        object.kind == "COLUMN" ? std::vector<const SchemaObject*>{} : schema_.parts_of(object.table_id, object.kind);
    for (const SchemaObject* part : parts) {
      if (part->name == object.name && is_gone(part) && !described_.contains(part->key())) return part;
    }
    for (const SchemaObject* part : parts) {
      if (object.kind == "INDEX" && command_.tag.starts_with("ALTER") && is_gone(part) &&
          part->definition == object.definition)
        return part;
    }
    return nullptr;
  }

  // The index of ADD CONSTRAINT ... USING INDEX. A type change in the same command gives it another id.
  const SchemaObject* find_adopted(const SchemaObject& constraint) const {
    if (constraint.index_id == 0) return nullptr;
    if (const SchemaObject* index = schema_.find({"pg_index", constraint.index_id})) return index;
    const auto indexes = schema_.parts_of(constraint.table_id, "INDEX");
    const auto named = std::ranges::find(indexes, constraint.name, &SchemaObject::name);
    return named == indexes.end() ? nullptr : *named;
  }

  const SchemaObject* find_dropped(const Dropped& dropped) const {
    if (const SchemaObject* known = schema_.find({dropped.catalog, dropped.id})) return known;
    if (!dropped.direct || dropped.names.size() < 2) return nullptr;
    for (const SchemaObject* part :
         schema_.parts_of(dropped.type == "table constraint" ? dropped.table_id : 0, "CONSTRAINT")) {
      if (part->name == dropped.names.back()) return part;
    }
    if (dropped.type != "index" && dropped.type != "statistics object") return nullptr;
    for (const auto& [key, object] : schema_.all()) {
      if (key.catalog == dropped.catalog && object.name == dropped.names[1] &&
          schema_.with_current_names(object).schema == dropped.names[0]) {
        return &object;
      }
    }
    return nullptr;
  }

  void take_drops() {
    std::vector<postgres::ObjectKey> gone;
    for (const Dropped& dropped : command_.dropped) {
      if (dropped.type == "default value" && dropped.direct) drop_default(dropped);
      const SchemaObject* known = find_dropped(dropped);
      if (known == nullptr) continue;
      touch_table_of(*known);
      gone.push_back(known->key());
      if (!followed(*known)) continue;
      // A partition goes with its parent, and a class with its family, but a target may lack those.
      if (dropped.direct || known->kind == "TABLE" || known->kind == "OPERATOR CLASS")
        changes_.push_back({current_before_drop(*known, dropped)});
    }
    for (const postgres::ObjectKey& key : gone) {
      std::vector<postgres::ObjectKey> keys{key};
      if (key.catalog == "pg_class" || key.catalog == "pg_type") {
        for (const SchemaObject* part : schema_.parts_of(key.id)) keys.push_back(part->key());
      }
      for (const postgres::ObjectKey& each : keys) schema_.erase(each);
    }
  }

  // Types that its arguments or its table are named by may have been renamed since it was described.
  SchemaObject current_before_drop(const SchemaObject& known, const Dropped& dropped) const {
    SchemaObject object = schema_.with_current_names(known);
    if (object.table_kind == "c" && dropped.names.size() == 3)
      std::tie(object.schema, object.table) = std::pair(dropped.names[0], dropped.names[1]);
    if (!object.arguments.empty()) object.definition = dropped.identity;
    return object;
  }

  // It has to go before what it uses does.
  void drop_default(const Dropped& dropped) {
    for (const SchemaObject* column : schema_.parts_of(dropped.table_id, "COLUMN")) {
      if (column->name != dropped.names.back() || !column->definition.empty() || !followed(*column)) continue;
      ObjectChange change{schema_.with_current_names(*column)};
      change.after = change.before;
      std::erase_if(change.after->clauses,
                    [](const postgres::Clause& clause) { return clause.reset == "DROP DEFAULT"; });
      changes_.push_back(change);
      return schema_.put(*change.after);
    }
  }

  // Tables match patterns by their schema's name, and partitions by their parents'.
  bool renames_others(const SchemaObject& object) const {
    const SchemaObject* known = schema_.find(object.key());
    return known != nullptr && (known->name != object.name || known->schema_id != object.schema_id) &&
           (object.kind == "SCHEMA" || object.definition.starts_with("PARTITION BY"));
  }

  void keep_all_followed() {
    std::vector<SchemaObject> kept;
    for (const auto& [key, object] : schema_.all()) {
      if (key.catalog == "pg_class" && !object.followed && followed(object)) kept.emplace_back(object).followed = true;
    }
    for (SchemaObject& object : kept) schema_.put(std::move(object));
  }

  void take_descriptions(std::vector<SchemaObject> described) {
    for (const SchemaObject& object : described) described_.insert(object.key());
    if (std::ranges::any_of(described, [&](const SchemaObject& object) { return renames_others(object); }))
      keep_all_followed();
    std::vector<ObjectChange> changes;
    for (SchemaObject& object : described) {
      touch_table_of(object);
      const SchemaObject* known = find_known(object);
      if (known != nullptr && !object.grants) object.grants = known->grants;
      ObjectChange& change = changes.emplace_back(ObjectChange{std::nullopt, std::move(object)});
      if (known != nullptr && followed(*known)) change.before = *known;
      if (known != nullptr && known->key() != change.after->key()) replaced_.push_back(known->key());
      if (const SchemaObject* index = known != nullptr ? nullptr : find_adopted(*change.after)) {
        change.from_index = index->name;
        replaced_.push_back(index->key());
      }
    }
    for (const postgres::ObjectKey& key : replaced_) schema_.erase(key);
    for (ObjectChange& change : changes) {
      change.after->followed = change.before && change.after->catalog == "pg_class";
      schema_.put(*change.after);
    }
    for (ObjectChange& change : changes) {
      if (!change.before && !followed(*change.after)) continue;
      if (change.before) {
        change.before = schema_.with_current_names(*change.before);
        change.before->id = change.after->id;
      }
      const TableName described_table = change.after->relation();
      change.after = schema_.with_current_names(*change.after);
      if (change.after->table_kind == "c" && change.before)
        std::tie(change.before->schema, change.before->table) =
            std::pair(described_table.schema, described_table.table);
      const bool refreshes = command_.tag == "REFRESH MATERIALIZED VIEW" && change.after->catalog == "pg_class";
      if (!change.before || refreshes || differs(*change.before, *change.after)) changes_.push_back(std::move(change));
    }
  }

  std::optional<SchemaChange> result() {
    SchemaChange result{.command = command_.tag, .uncarried = command_.uncarried, .problem = command_.problem};
    for (const ObjectChange& change : changes_) {
      const SchemaObject& object = change.object();
      result.objects.push_back((!change.before ? "create " : change.after ? "alter " : "drop ") + object.text());
      const auto table = table_changes_.find(object.is_part() ? object.table_id : object.id);
      const SchemaObject* known = table == table_changes_.end() ? nullptr : schema_.find_table(table->first);
      // The target's rows of an unlogged table are always outdated.
      if (known != nullptr)
        table->second.needs_current_rows |= judges_rows(change) || (known->unlogged && !change.before);
    }
    for (auto& [id, change] : table_changes_) {
      const SchemaObject* table = schema_.find_table(id);
      if (is_table(table) && followed(*table)) change.after = schema_.shape_of(*table);
      if (!change.after && !change.before) continue;
      change.recopied |= change.after && change.before && table->unlogged && change.needs_current_rows;
      change.needs_current_rows |= change.recopied;
      change.rekeyed = change.recopied && change.before && change.after && may_be_rekeyed(change);
      if (change.before == change.after && !change.needs_current_rows) continue;
      note_initial_values(change);
      result.tables.push_back(std::move(change));
    }
    if (changes_.empty() && result.tables.empty() && result.uncarried.empty() &&
        (result.problem.empty() || !command_.copied.empty())) {
      return std::nullopt;
    }
    result.native =
        postgres::encode(postgres::NativeChange{std::move(changes_), command_.by_superuser, command_.concurrently});
    return result;
  }

  bool may_be_rekeyed(const TableChange& table) const {
    return std::ranges::any_of(table.before->key, [&](std::int64_t column) {
      const auto was = std::ranges::find(table.before->columns, column, &ColumnShape::id);
      const auto is = std::ranges::find(table.after->columns, column, &ColumnShape::id);
      if (was == table.before->columns.end() || is == table.after->columns.end()) return true;
      const bool stays_integer = was->type.kind == TypeKind::integer && is->type.kind == TypeKind::integer;
      return described_.contains({"pg_attribute", static_cast<std::int64_t>(table.id) << 16 | column}) &&
             (command_.computes || !stays_integer);
    });
  }

  void note_initial_values(TableChange& table) const {
    for (const ObjectChange& change : changes_) {
      if (change.before || change.after->kind != "COLUMN" ||
          change.after->table_id != static_cast<std::int64_t>(table.id))
        continue;
      std::ranges::find(table.after->columns, change.after->id & 0xffff, &ColumnShape::id)->initial =
          change.after->initial;
    }
  }

  KnownSchema& schema_;
  const TableSelection& tables_;
  Command command_;
  std::set<postgres::ObjectKey> described_;
  std::vector<postgres::ObjectKey> replaced_;
  std::vector<ObjectChange> changes_;
  std::map<std::int64_t, TableChange> table_changes_;
};

}  // namespace

// Types, functions and the like go by their schema, since a table may need them whatever they are called.
bool is_followed(const KnownSchema& schema, const TableSelection& tables, const SchemaObject& object) {
  const bool belongs_to_table = object.kind != "CONSTRAINT" && object.user_id != 0;
  if (const SchemaObject* whole = schema.find_table(belongs_to_table ? object.user_id : object.table_id)) {
    return is_followed(schema, tables, schema.with_current_names(*whole));
  }
  if (object.followed || object.schema.empty()) return true;
  if (object.catalog == "pg_class" && object.kind != "SEQUENCE")
    return tables.contains({.name = object.relation(), .parents = object.ancestors});
  return tables.reaches_schema(object.schema);
}

std::optional<SchemaChange> interpret_command(std::string_view recorded, KnownSchema& schema,
                                              const TableSelection& tables) {
  return Interpreter(schema, tables).run(recorded);
}

}  // namespace cairn::extract
