#include "extract/postgres/ddl/known_schema.h"

#include <xxhash.h>

#include <sstream>

#include "common/postgres/types.h"
#include "common/text.h"

namespace cairn::extract {
namespace {

// Then come lines "+ object", "- catalog id" and "= CSN checksum", which makes those before it count.
constexpr std::string_view kHeader = "cairn schema 1\n";

std::string put_line(const postgres::SchemaObject& object) { return "+ " + encode(object) + '\n'; }

std::string committed(const std::string& lines, Csn csn) {
  const auto number = static_cast<std::uint64_t>(csn);
  return fmt::format("{}= {} {:016x}\n", lines, number, XXH3_64bits_withSeed(lines.data(), lines.size(), number));
}

}  // namespace

std::string KnownSchema::encode_baseline(const std::vector<Object>& objects) {
  std::string lines;
  for (const Object& object : objects) lines += put_line(object);
  return std::string(kHeader) + committed(lines, {});
}

KnownSchema::KnownSchema(Path file, Csn trail_end) : path_(std::move(file)) {
  read(trail_end);
  std::string lines;
  for (const auto& [key, object] : objects_) lines += put_line(object);
  // Always, since a sync of the file or of its folder may have failed, or been cut short.
  replace_file(path_, std::string(kHeader) + committed(lines, trail_end));
  file_.emplace(path_, File::Mode::write);
}

KnownSchema::KnownSchema(std::vector<Object> objects) {
  for (Object& object : objects) {
    const postgres::ObjectKey key = object.key();
    store(key, std::move(object));
  }
}

std::size_t KnownSchema::depth_of(const Object& table) const {
  std::size_t depth = 0;
  for (const std::int64_t parent : table.parents) {
    if (const Object* known = find_table(parent)) depth = std::max(depth, depth_of(*known) + 1);
  }
  return depth;
}

void KnownSchema::read(Csn trail_end) {
  const std::string text = read_file(path_);
  const auto damage = [&] {
    return Error(kFileFormat, fmt::format("\"{}\" is damaged, or from a newer Cairn", path_.string()), "",
                 std::string("Use the Cairn that wrote it. If it is damaged, ") + kReloadAll);
  };
  if (!text.starts_with(kHeader)) throw damage();
  for (std::size_t first = kHeader.size(); first < text.size();) {
    // A crash may have torn the last transaction, which the trail then lacks. The baseline is never torn.
    const std::size_t last = text.find("\n= ", first - 1) + 1;
    const std::size_t end = last == 0 ? 0 : text.find('\n', last) + 1;
    const bool is_baseline = first == kHeader.size();
    if (end == 0 && is_baseline) throw damage();
    if (end == 0) return;
    const Csn csn{std::strtoull(&text[last + 1], nullptr, 10)};
    const std::string lines = text.substr(first, last - first);
    const bool whole = text.compare(first, end - first, committed(lines, csn)) == 0;
    if (csn > trail_end && whole && is_baseline) {
      throw Error(kOtherTrail, fmt::format("\"{}\" is ahead of the trail", path_.string()),
                  "The trail was cut, or restored from an older copy.",
                  std::string("Put the trail's end back. Without it, ") + kReloadAll);
    }
    if (csn > trail_end && (whole || (end == text.size() && !is_baseline))) return;
    if (!whole) throw damage();
    first = end;
    std::istringstream changes(lines);
    for (std::string change; std::getline(changes, change);) {
      try {
        postgres::ObjectKey key;
        if (change.starts_with("- ") && std::istringstream(change.substr(2)) >> key.catalog >> key.id) {
          store(key, std::nullopt);
        } else {
          Object object =
              postgres::decode_object(std::string_view(change).substr(std::min<std::size_t>(2, change.size())));
          key = object.key();
          store(key, std::move(object));
        }
      } catch (const Malformed&) {
        throw damage();
      }
    }
  }
}

const KnownSchema::Object* KnownSchema::find(const postgres::ObjectKey& key) const {
  const auto found = objects_.find(key);
  return found == objects_.end() ? nullptr : &found->second;
}

std::vector<const KnownSchema::Object*> KnownSchema::parts_of(std::int64_t table, std::string_view kind) const {
  std::vector<const Object*> parts;
  const auto keys = parts_.find(table);
  if (keys == parts_.end()) return parts;
  for (const postgres::ObjectKey& key : keys->second) {
    if (const Object* part = find(key); kind.empty() || part->kind == kind) parts.push_back(part);
  }
  return parts;
}

KnownSchema::Object KnownSchema::with_current_names(Object object) const {
  const auto name_of = [&](const Object& known) {
    const Object* schema = find({"pg_namespace", known.schema_id});
    return TableName{schema != nullptr ? schema->name : known.schema, known.name};
  };
  if (object.kind != "SCHEMA") object.schema = name_of(object).schema;
  const Object* whole =
      !object.is_part() ? &object : find({object.table_kind == "d" ? "pg_type" : "pg_class", object.table_id});
  if (whole == nullptr) return object;
  if (object.is_part()) {
    object.schema = name_of(*whole).schema;
    object.schema_id = whole->schema_id;
    object.table = whole->name;
    object.owner = whole->owner;
  }
  object.depth = depth_of(*whole);
  object.parent_names.clear();
  for (const std::int64_t parent : object.parents) {
    if (const Object* known = find_table(parent)) object.parent_names.push_back(name_of(*known));
  }
  std::vector<TableName> ancestors;
  while (!whole->bound.empty() && !whole->parents.empty() && (whole = find_table(whole->parents.front())) != nullptr) {
    ancestors.push_back(name_of(*whole));
  }
  object.ancestors = std::move(ancestors);
  return object;
}

TableShape KnownSchema::shape_of(const Object& table) const {
  const Object named = with_current_names(table);
  TableShape shape{named.relation(), named.ancestors};
  if (named.ancestors.empty()) shape.inherits = named.parent_names;
  for (const Object* part : parts_of(table.id)) {
    if (part->kind == "CONSTRAINT" && part->type == "p") shape.key = part->columns;
    if (part->kind != "COLUMN") continue;
    const postgres::BaseType& base = part->base;
    shape.columns.push_back({part->id & 0xffff, part->name,
                             postgres::column_type(base.schema, base.name, base.modifier, base.is_enum),
                             !part->not_null, !part->definition.empty()});
  }
  return shape;
}

void KnownSchema::put(Object object) {
  const postgres::ObjectKey key = object.key();
  const Object* known = find(key);
  if (known != nullptr && *known == object) return;
  undo_.try_emplace(key, known != nullptr ? std::optional(*known) : std::nullopt);
  store(key, std::move(object));
}

void KnownSchema::erase(const postgres::ObjectKey& key) {
  if (const Object* known = find(key)) undo_.try_emplace(key, *known);
  store(key, std::nullopt);
}

void KnownSchema::store(const postgres::ObjectKey& key, std::optional<Object> object) {
  if (const Object* known = find(key); known != nullptr && known->is_part()) {
    auto& siblings = parts_[known->table_id];
    std::erase(siblings, key);
    if (siblings.empty()) parts_.erase(known->table_id);
  }
  if (!object) {
    objects_.erase(postgres::ObjectKey(key));
    return;
  }
  if (object->is_part()) {
    auto& siblings = parts_[object->table_id];
    siblings.insert(std::ranges::upper_bound(siblings, key), key);
  }
  objects_.insert_or_assign(key, std::move(*object));
}

void KnownSchema::commit(Csn csn) {
  if (undo_.empty()) return;
  std::string lines;
  for (const auto& [key, earlier] : undo_) {
    const Object* object = find(key);
    lines += object != nullptr ? put_line(*object) : fmt::format("- {} {}\n", key.catalog, key.id);
  }
  file_->write_at(file_->size(), committed(lines, csn));
  file_->sync();
  undo_.clear();
}

void KnownSchema::roll_back() {
  for (auto& [key, earlier] : std::exchange(undo_, {})) store(key, std::move(earlier));
}

}  // namespace cairn::extract
