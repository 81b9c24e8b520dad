#include "tools/logdump/print.h"

#include <fmt/format.h>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "common/deployment/record.h"
#include "common/deployment/wallet.h"
#include "common/row_json.h"
#include "common/text.h"
#include "common/value_text.h"

namespace cairn::logdump {
namespace {

namespace json = boost::json;
using trail::Record;
using trail::RecordKind;

void print(const json::object& object) { fmt::print("{}\n", json::serialize(object)); }

std::string_view record_name(const Record& record) {
  constexpr std::string_view kNames[] = {"table",    "begin",    "",     "",    "commit",   "abandon",
                                         "progress", "sequence", "load", "ddl", "heartbeat"};
  return record.kind == RecordKind::change ? operation_name(record.change.operation)
                                           : kNames[static_cast<int>(record.kind)];
}

std::string_view step_name(const trail::LoadStep& step) {
  constexpr std::string_view kNames[] = {"snapshot", "opening", "piece", "paused", "finished"};
  return kNames[static_cast<int>(step.kind)];
}

std::string row_text(const TableDef& table, Row row, bool show_unchanged, std::size_t limit) {
  std::vector<std::string> parts;
  ByteReader values(row);
  for (const Column& column : table.columns) {
    const Value value = take_value(values);
    if (value.unchanged() && !show_unchanged) continue;
    parts.push_back(display_name(column.name) + '=' + display_value(column, value, limit));
  }
  return fmt::format("({})", fmt::join(parts, ", "));
}

json::value shape_json(const std::optional<TableShape>& shape) {
  if (!shape) return nullptr;
  json::array columns;
  for (const ColumnShape& column : shape->columns) {
    json::object described{{"id", column.id},
                           {"name", column.name},
                           {"type", column.type.name},
                           {"kind", kind_name(column.type.kind)},
                           {"nullable", column.nullable},
                           {"key", contains(shape->key, column.id)}};
    if (column.initial) described["initial"] = *column.initial;
    columns.push_back(std::move(described));
  }
  return {{"schema", shape->name.schema}, {"table", shape->name.table}, {"columns", columns}};
}

std::string schema_text(const SchemaChange& change) {
  std::string text = change.command;
  const auto add_line = [&](const std::string& line) { text += fmt::format("\n{:24}{}", "", line); };
  for (const TableChange& table : change.tables) {
    if (table.steps().empty()) continue;
    add_line(
        fmt::format("{}: {}", (table.after ? table.after : table.before)->name.text(), fmt::join(table.steps(), ", ")));
  }
  for (const std::string& object : change.objects) {
    const bool shown = object.find(" column ") == object.find(' ') || object.find(" table ") == object.find(' ');
    if (!shown || change.tables.empty()) add_line(object);
  }
  for (const std::string& object : change.uncarried) add_line("not carried: " + object);
  if (!change.problem.empty()) add_line("not recorded: " + change.problem);
  return text;
}

std::string record_text(const Record& record, std::size_t limit) {
  const Commit& commit = record.commit;
  switch (record.kind) {
    case RecordKind::table: {
      std::vector<std::string> columns;
      for (const Column& column : record.table->columns) {
        const bool key = column.logged && !record.table->full_images;
        columns.push_back(fmt::format("{} {}{}", display_name(column.name), column.type.name, key ? " key" : ""));
      }
      return fmt::format("{} ({})", record.table->name.text(), fmt::join(columns, ", "));
    }
    case RecordKind::change: {
      const auto& [operation, before, after] = record.change;
      return record.table->name.text() + (before.empty() ? "" : ' ' + row_text(*record.table, before, false, limit)) +
             (before.empty() || after.empty() ? "" : " to") +
             (after.empty() ? "" : ' ' + row_text(*record.table, after, true, limit));
    }
    case RecordKind::begin:
      return fmt::format("transaction {}, committed {}{}{}", commit.transaction, format_utc(commit.time),
                         record.origin.empty() ? "" : ", origin ", record.origin);
    case RecordKind::commit: return fmt::format("transaction {}, CSN {}", commit.transaction, format_csn(commit.csn));
    case RecordKind::progress: return "CSN " + format_csn(commit.csn);
    case RecordKind::heartbeat:
      return fmt::format("sent {}, last stamped by {} after {}", format_utc(record.heartbeat.sent()),
                         record.heartbeat.stamps.back().stage, format_seconds(record.heartbeat.travel_seconds()));
    case RecordKind::schema: return schema_text(record.schema);
    case RecordKind::sequence:
      return fmt::format("{} {} {}", record.sequence.name.text(), record.sequence.issued ? "has issued" : "will issue",
                         record.sequence.value);
    case RecordKind::load_step:
      return fmt::format("{}, attempt {}: {}", record.step.load, record.step.attempt, step_name(record.step));
    default: return fmt::format("transaction {}", commit.transaction);
  }
}

OperationCounts sum(const std::map<TableName, OperationCounts>& tables) {
  OperationCounts total;
  for (const auto& [name, counts] : tables) total.add(counts);
  return total;
}

}  // namespace

std::vector<Record> one_per_table(const Record& record) {
  if (record.kind != RecordKind::truncate) return {record};
  std::vector<Record> changes;
  changes.reserve(record.truncated.size());
  for (const TableDef* table : record.truncated)
    changes.push_back(
        {.kind = RecordKind::change, .commit = record.commit, .table = table, .change = {Operation::truncate}});
  return changes;
}

json::object record_json(const Record& record, trail::Location location) {
  json::object object{{"record", record_name(record)}, {"segment", location.segment}, {"offset", location.offset}};
  if (record.is_in_transaction()) {
    object["transaction"] = record.commit.transaction;
    if (record.commit.time != Timestamp{}) object["commit_time"] = format_utc(record.commit.time);
  }
  if (record.kind == RecordKind::begin && !record.origin.empty()) object["origin"] = record.origin;
  if (record.kind == RecordKind::commit || record.kind == RecordKind::progress)
    object["csn"] = format_csn(record.commit.csn);
  if (record.kind == RecordKind::heartbeat) {
    auto& stamps = object["stamps"].emplace_array();
    for (const Stamp& stamp : record.heartbeat.stamps)
      stamps.push_back({{"stage", stamp.stage}, {"time", format_utc(stamp.time)}});
  }
  if (record.kind == RecordKind::sequence) {
    object["schema"] = record.sequence.name.schema;
    object["sequence"] = record.sequence.name.table;
    object["value"] = std::to_string(record.sequence.value);
    object["issued"] = record.sequence.issued;
  }
  if (record.kind == RecordKind::schema) {
    object["command"] = record.schema.command;
    object["objects"] = to_json(record.schema.objects);
    object["uncarried"] = to_json(record.schema.uncarried);
    auto& tables = object["tables"].emplace_array();
    for (const TableChange& table : record.schema.tables) {
      tables.push_back({{"id", static_cast<std::uint64_t>(table.id)},
                        {"steps", to_json(table.steps())},
                        {"before", shape_json(table.before)},
                        {"after", shape_json(table.after)},
                        {"recopied", table.recopied}});
    }
  }
  if (record.kind == RecordKind::load_step) {
    object["load"] = record.step.load;
    object["attempt"] = record.step.attempt;
    object["step"] = step_name(record.step);
  }
  if (record.kind != RecordKind::table && record.kind != RecordKind::change) return object;

  const TableDef& table = *record.table;
  object["schema"] = table.name.schema;
  object["table"] = table.name.table;
  if (record.kind == RecordKind::change) {
    if (!record.change.before.empty()) object["before"] = row_json(table, record.change.before);
    if (!record.change.after.empty()) object["after"] = row_json(table, record.change.after);
    return object;
  }
  object["id"] = static_cast<std::uint64_t>(table.id);
  auto& columns = object["columns"].emplace_array();
  for (const Column& column : table.columns) {
    columns.push_back({{"name", column.name},
                       {"type", column.type.name},
                       {"kind", kind_name(column.type.kind)},
                       {"logged", column.logged}});
  }
  return object;
}

void Printer::header(const Path& file, const trail::SegmentHeader& header) const {
  const trail::SourceIdentity& source = header.source;
  if (json_) {
    return print({{"record", "header"},
                  {"file", file.filename().string()},
                  {"format_version", trail::kFormatVersion},
                  {"incarnation", fmt::format("{:x}", header.incarnation)},
                  {"segment", header.number},
                  {"created", format_utc(header.created)},
                  {"encrypted", !header.sealed_key.empty()},
                  {"follows_transaction", header.follows.last_transaction},
                  {"follows_csn", format_csn(header.follows_csn)},
                  {"source",
                   {{"engine", source.engine},
                    {"server", source.server},
                    {"database", source.database},
                    {"history", source.history}}}});
  }
  fmt::print("{}: segment {} of trail incarnation {:x}, format version {}, created {}\n", file.filename().string(),
             header.number, header.incarnation, trail::kFormatVersion, format_utc(header.created));
  fmt::print("  source: {} server {}, database {}, history {}\n", source.engine, source.server, source.database,
             source.history);
  if (!header.sealed_key.empty())
    fmt::print("  encrypted, under master key {}\n", Wallet::version_of(header.sealed_key));
  fmt::print("  follows transaction {}, CSN {}{}\n", header.follows.last_transaction, format_csn(header.follows_csn),
             header.follows.inside_transaction ? ", and starts inside the next" : "");
}

void Printer::record(const Record& record, trail::Location location) const {
  if (json_) return print(record_json(record, location));
  fmt::print("{:>4}:{:<9} {:<8} {}\n", location.segment, location.offset, upper(std::string(record_name(record))),
             record_text(record, value_bytes_));
}

void Printer::record_header(const Record& record) const {
  if (record.kind != RecordKind::change) return;
  // A reader that has jumped into a transaction has not seen its time.
  fmt::print("{:15}transaction {}{}; before-image {} bytes, row {} bytes\n", "", record.commit.transaction,
             record.commit.time == Timestamp{} ? "" : ", committed " + format_utc(record.commit.time),
             record.change.before.size(), record.change.after.size());
}

void Printer::columns(const Record& record) const {
  for (const auto& [label, row] : {std::pair{"before", record.change.before}, {"after", record.change.after}}) {
    if (record.kind != RecordKind::change || row.empty()) continue;
    ByteReader values(row);
    for (std::size_t place = 0; const Column& column : record.table->columns) {
      const Value value = take_value(values);
      fmt::print("{:15}{:<6} column {:>3} {} {}, length {}: {}\n", "", label, place++, display_name(column.name),
                 column.type.name, value.bytes.size(), display_value(column, value, value_bytes_));
    }
  }
}

void Printer::counts(const std::map<TableName, OperationCounts>& tables, std::uint64_t transactions) const {
  std::size_t width = 5;
  for (const auto& [name, counts] : tables) width = std::max(width, name.text().size());
  const auto line = [&](const std::string& label, const OperationCounts& counts) {
    fmt::print("{:<{}} {:>13} {:>13} {:>13} {:>10}\n", label, width, with_commas(counts.inserts),
               with_commas(counts.updates), with_commas(counts.deletes), with_commas(counts.truncates));
  };
  if (!json_)
    fmt::print("{:<{}} {:>13} {:>13} {:>13} {:>10}\n", "table", width, "inserts", "updates", "deletes", "truncates");
  for (const auto& [name, counts] : tables) {
    if (!json_) {
      line(name.text(), counts);
      continue;
    }
    print({{"record", "count"},
           {"schema", name.schema},
           {"table", name.table},
           {"inserts", counts.inserts},
           {"updates", counts.updates},
           {"deletes", counts.deletes},
           {"truncates", counts.truncates}});
  }
  if (json_) return print({{"record", "total"}, {"changes", sum(tables).total()}, {"transactions", transactions}});
  line("total", sum(tables));
  fmt::print("in {}\n", counted(transactions, "transaction"));
}

void Printer::verified(std::size_t segments, const std::map<TableName, OperationCounts>& tables,
                       std::uint64_t transactions) const {
  const std::uint64_t changes = sum(tables).total();
  if (json_)
    return print(
        {{"record", "verified"}, {"segments", segments}, {"changes", changes}, {"transactions", transactions}});
  fmt::print("All checksums match: {} in {}, in {}.\n", counted(changes, "change"),
             counted(transactions, "transaction"), counted(segments, "segment"));
}

}  // namespace cairn::logdump
