#include "extract/changed_keys.h"

#include "common/value_text.h"
#include "trail/reader.h"

namespace cairn::extract {
namespace {

// A string's place in a set that has just doubled.
constexpr std::size_t kBytesPerKey = 96;

class Collector {
 public:
  Collector(std::map<TableId, ChangedKeys>& tables, std::size_t most_bytes) : tables_(tables), room_(most_bytes) {}

  void take(const TableDef& def, const Change& change) {
    const auto table = tables_.find(def.id);
    if (table == tables_.end()) return;
    if (!add(table->second, def, change.before) || !add(table->second, def, change.after)) drop(def.id);
    while (bytes_ > room_) {
      drop(std::ranges::max_element(tables_, {}, [](const auto& entry) { return entry.second.bytes; })->first);
    }
  }

  void drop(TableId table) {
    if (const auto dropped = tables_.extract(table)) bytes_ -= dropped.mapped().bytes;
  }

 private:
  // False if the row does not show its key. An update's old key is in the trail only if its columns are logged.
  bool add(ChangedKeys& table, const TableDef& def, Row row) {
    if (row.empty()) return true;
    unpack_row(row, def.columns.size(), values_);
    key_.clear();
    for (const std::size_t place : places(table, def)) {
      if (place == def.columns.size() || !def.columns[place].logged || values_[place].unchanged()) return false;
      const Value& value = values_[place];
      put_value(key_, value.null() ? value : Value::of(value_text(def.columns[place], value.bytes, scratch_)));
    }
    const std::size_t added = table.keys.insert(key_).second ? key_.size() + kBytesPerKey : 0;
    table.bytes += added;
    bytes_ += added;
    return true;
  }

  const std::vector<std::size_t>& places(const ChangedKeys& table, const TableDef& def) {
    const auto [known, added] = places_.try_emplace(&def);
    for (std::size_t i = 0; added && i < table.columns.size(); ++i) {
      known->second.push_back(std::ranges::find(def.columns, table.columns[i], &Column::name) - def.columns.begin());
    }
    return known->second;
  }

  std::map<TableId, ChangedKeys>& tables_;
  std::size_t room_;
  std::size_t bytes_ = 0;
  std::map<const TableDef*, std::vector<std::size_t>> places_;
  std::vector<Value> values_;
  std::string key_;
  std::string scratch_;
};

}  // namespace

// An abandoned transaction's keys count too: replacing a row that has not changed does no harm.
void find_changed_keys(const trail::Trail& trail, std::uint64_t after, std::uint64_t through,
                       std::map<TableId, ChangedKeys>& tables, const std::stop_token& stop, std::size_t most_bytes) {
  Collector collector(tables, most_bytes);
  trail::Reader reader(trail);
  reader.seek_after(after);
  while (after < through && !tables.empty()) {
    const trail::Record* record = reader.next();
    if (stop.stop_requested()) throw Error(kServerBusy, "stopped");
    if (record == nullptr) throw Error(kTrailBehind, "the trail ends before the load's snapshot");
    if (record->kind == trail::RecordKind::commit) after = record->commit.transaction;
    if (record->kind == trail::RecordKind::change) collector.take(*record->table, record->change);
    for (std::size_t i = 0; record->kind == trail::RecordKind::schema && i < record->schema.tables.size(); ++i) {
      if (record->schema.tables[i].needs_current_rows)
        collector.drop(record->schema.tables[i].id);  // Replicat empties it
    }
    if (record->kind != trail::RecordKind::truncate) continue;
    for (const TableDef* table : record->truncated) collector.drop(table->id);
  }
}

}  // namespace cairn::extract
