#include "trail/record.h"

#include <algorithm>

namespace cairn::trail {
namespace {

constexpr char kTable = 'T';
constexpr char kBegin = 'B';
constexpr char kInsert = 'I';
constexpr char kUpdate = 'U';
constexpr char kDelete = 'D';
constexpr char kTruncate = 'X';
constexpr char kSequence = 'S';
constexpr char kLoadStep = 'L';
constexpr char kSchema = 'Y';
constexpr char kCommit = 'C';
constexpr char kAbandon = 'A';
constexpr char kProgress = 'P';
constexpr char kHeartbeat = 'H';

enum ColumnFlag : std::uint8_t { kLogged = 1, kDeclaredKey = 2, kGenerated = 4, kRetyped = 8, kToken = 16 };
enum TableFlag : std::uint8_t { kFullImages = 1, kRewritten = 2, kRange = 4 };

void put_name(std::string& out, const TableName& name) {
  put_string(out, name.schema);
  put_string(out, name.table);
}

TableName take_name(ByteReader& in) { return {std::string(in.string()), std::string(in.string())}; }

template <class Enum>
Enum take_enum(ByteReader& in, Enum last) {
  const auto value = in.fixed<std::uint8_t>();
  if (value > static_cast<std::uint8_t>(last)) throw Malformed("a kind or an encoding is unknown");
  return static_cast<Enum>(value);
}

TableDef take_table(ByteReader& in) {
  TableDef table{TableId{in.varint()}, take_name(in)};
  for (auto count = in.varint(); count > 0; --count) table.parents.push_back(take_name(in));
  const auto table_flags = in.fixed<std::uint8_t>();
  table.full_images = (table_flags & kFullImages) != 0;
  table.is_range = (table_flags & kRange) != 0;
  table.rewritten = (table_flags & kRewritten) != 0;
  for (auto count = in.varint(); count > 0; --count) {
    Column& column = table.columns.emplace_back();
    column.name = in.string();
    column.type.name = in.string();
    column.type.modifier = in.fixed<std::int32_t>();
    column.type.kind = take_enum(in, TypeKind::enumeration);
    column.encoding = take_enum(in, Encoding::postgres_binary);
    const auto flags = in.fixed<std::uint8_t>();
    column.logged = (flags & kLogged) != 0;
    column.declared_key = (flags & kDeclaredKey) != 0;
    column.generated = (flags & kGenerated) != 0;
    column.retyped = (flags & kRetyped) != 0;
    column.token = (flags & kToken) != 0;
  }
  return table;
}

Heartbeat take_heartbeat(ByteReader& in) {
  Heartbeat beat{Csn{in.fixed<std::uint64_t>()},
                 in.varint(),
                 std::string(in.string()),
                 {in.fixed<std::uint32_t>(), in.fixed<std::uint32_t>()}};
  for (auto count = in.varint(); count > 0; --count)
    beat.stamps.push_back({std::string(in.string()), Timestamp{in.fixed<std::int64_t>()}});
  if (beat.stamps.empty()) throw Malformed("a heartbeat has no time");
  return beat;
}

}  // namespace

void put_table(std::string& out, const TableDef& table) {
  out += kTable;
  put_varint(out, static_cast<std::uint64_t>(table.id));
  put_name(out, table.name);
  put_varint(out, table.parents.size());
  for (const TableName& parent : table.parents) put_name(out, parent);
  put_fixed<std::uint8_t>(
      out, (table.full_images ? kFullImages : 0) | (table.rewritten ? kRewritten : 0) | (table.is_range ? kRange : 0));
  put_varint(out, table.columns.size());
  for (const Column& column : table.columns) {
    put_string(out, column.name);
    put_string(out, column.type.name);
    put_fixed(out, column.type.modifier);
    put_fixed(out, static_cast<std::uint8_t>(column.type.kind));
    put_fixed(out, static_cast<std::uint8_t>(column.encoding));
    put_fixed<std::uint8_t>(out, (column.logged ? kLogged : 0) | (column.declared_key ? kDeclaredKey : 0) |
                                     (column.generated ? kGenerated : 0) | (column.retyped ? kRetyped : 0) |
                                     (column.token ? kToken : 0));
  }
}

void put_begin(std::string& out, std::uint64_t transaction, Timestamp commit_time, std::string_view origin) {
  out += kBegin;
  put_varint(out, transaction);
  put_fixed(out, static_cast<std::int64_t>(commit_time));
  put_string(out, origin);
}

void put_change(std::string& out, TableId table, const Change& change, RowGaps* gaps) {
  const auto put_row = [&](Row row) {
    if (gaps == nullptr) return put_string(out, row);
    put_varint(out, row.size());
    gaps->emplace_back(out.size(), row);
  };
  out += change.operation == Operation::insert ? kInsert : change.operation == Operation::update ? kUpdate : kDelete;
  put_varint(out, static_cast<std::uint64_t>(table));
  if (change.operation != Operation::insert) put_row(change.before);
  if (change.operation != Operation::remove) put_row(change.after);
}

void put_truncate(std::string& out, std::span<const TableId> tables) {
  out += kTruncate;
  put_varint(out, tables.size());
  for (const TableId table : tables) put_varint(out, static_cast<std::uint64_t>(table));
}

void put_sequence(std::string& out, const SequenceValue& value) {
  put_name(out += kSequence, value.name);
  put_fixed(out, value.value);
  put_fixed<std::uint8_t>(out, value.issued ? 1 : 0);
}

void put_load_step(std::string& out, const LoadStep& step) {
  put_fixed(out += kLoadStep, static_cast<std::uint8_t>(step.kind));
  for (const std::uint64_t figure : {step.load, step.attempt, static_cast<std::uint64_t>(step.table), step.blocks.first,
                                     step.blocks.end, step.rows, step.sent_rows, step.sent_bytes, step.total_bytes}) {
    put_varint(out, figure);
  }
}

void put_schema_change(std::string& out, const SchemaChange& change) {
  put_string(out += kSchema, encode_schema_change(change));
}

void put_commit(std::string& out, Csn csn) { put_fixed(out += kCommit, static_cast<std::uint64_t>(csn)); }

void put_abandon(std::string& out) { out += kAbandon; }

void put_progress(std::string& out, Csn csn) { put_fixed(out += kProgress, static_cast<std::uint64_t>(csn)); }

void put_heartbeat(std::string& out, const Heartbeat& beat) {
  put_fixed(out += kHeartbeat, static_cast<std::uint64_t>(beat.csn));
  put_varint(out, beat.tracer);
  put_string(out, beat.database);
  put_fixed(out, beat.settings.seconds);
  put_fixed(out, beat.settings.days);
  put_varint(out, beat.stamps.size());
  for (const auto& [stage, time] : beat.stamps) {
    put_string(out, stage);
    put_fixed(out, static_cast<std::int64_t>(time));
  }
}

Heartbeat heartbeat_in(std::string_view records) {
  ByteReader in(records);
  if (in.byte() != kHeartbeat) throw Malformed("a heartbeat's frame holds something else");
  return take_heartbeat(in);
}

void RecordDecoder::jump_to(Progress progress) {
  progress_ = progress;
  in_ = {};
  record_.commit = {progress.last_transaction + (progress.inside_transaction ? 1 : 0)};
}

void RecordDecoder::load_frame(SegmentReader& segment) {
  segment_ = &segment;
  in_ = ByteReader(segment.records());
}

const Record* RecordDecoder::next() {
  if (in_.empty()) return nullptr;
  try {
    decode();
  } catch (const Malformed& problem) {
    throw segment_->damage(segment_->frame_offset(), problem.what());
  }
  return &record_;
}

void RecordDecoder::decode() {
  const char tag = in_.byte();
  if (tag != kTable) require_inside(tag != kBegin && tag != kProgress && tag != kHeartbeat);
  switch (tag) {
    case kInsert:
    case kUpdate:
    case kDelete:
      record_.kind = RecordKind::change;
      record_.table = find_table();
      record_.change = {tag == kInsert   ? Operation::insert
                        : tag == kUpdate ? Operation::update
                                         : Operation::remove,
                        tag == kInsert ? Row{} : in_.string(), tag == kDelete ? Row{} : in_.string()};
      return;
    case kBegin:
      record_.kind = RecordKind::begin;
      record_.commit = {in_.varint(), Csn{}, Timestamp{in_.fixed<std::int64_t>()}};
      record_.origin = in_.string();
      if (record_.commit.transaction != progress_.last_transaction + 1) throw Malformed("a transaction is missing");
      progress_.inside_transaction = true;
      return;
    case kCommit:
      record_.kind = RecordKind::commit;
      record_.commit.csn = Csn{in_.fixed<std::uint64_t>()};
      progress_ = {progress_.last_transaction + 1, false};
      return;
    case kAbandon:
      record_.kind = RecordKind::abandon;
      progress_.inside_transaction = false;
      return;
    case kProgress:
      record_.kind = RecordKind::progress;
      record_.commit = {progress_.last_transaction, Csn{in_.fixed<std::uint64_t>()}};
      return;
    case kHeartbeat:
      record_.kind = RecordKind::heartbeat;
      record_.heartbeat = take_heartbeat(in_);
      return;
    case kTruncate:
      record_.kind = RecordKind::truncate;
      record_.truncated.clear();
      for (auto count = in_.varint(); count > 0; --count) record_.truncated.push_back(find_table());
      return;
    case kSequence:
      record_.kind = RecordKind::sequence;
      record_.sequence = {take_name(in_), in_.fixed<std::int64_t>(), in_.byte() != 0};
      return;
    case kLoadStep:
      record_.kind = RecordKind::load_step;
      record_.step = {take_enum(in_, LoadStep::Kind::finished),
                      in_.varint(),
                      in_.varint(),
                      TableId{in_.varint()},
                      {in_.varint(), in_.varint()},
                      in_.varint(),
                      in_.varint(),
                      in_.varint(),
                      in_.varint()};
      return;
    case kSchema:
      record_.kind = RecordKind::schema;
      record_.schema = decode_schema_change(in_.string());
      return;
    case kTable: return define(take_table(in_));
    default: throw Malformed("a record is of no known kind");
  }
}

void RecordDecoder::define(TableDef table) {
  auto& versions = versions_[table.id];
  if (const auto known = std::ranges::find(versions, table); known != versions.end()) {
    versions.splice(versions.begin(), versions, known);
  } else {
    versions.push_front(std::move(table));
  }
  record_.kind = RecordKind::table;
  record_.table = &versions.front();
}

const TableDef* RecordDecoder::find_table() {
  const auto found = versions_.find(TableId{in_.varint()});
  if (found == versions_.end()) throw Malformed("a change names a table that is not defined");
  return &found->second.front();
}

void RecordDecoder::require_inside(bool inside) const {
  if (progress_.inside_transaction != inside) throw Malformed("a record is out of place in its transaction");
}

}  // namespace cairn::trail
