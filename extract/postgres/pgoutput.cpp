#include "extract/postgres/pgoutput.h"

#include <algorithm>

#include "common/postgres/types.h"
#include "common/text.h"
#include "extract/postgres/ddl/triggers.h"

namespace cairn::extract {
namespace {

constexpr std::size_t kMessagesBetweenKeepalives = 4096;
constexpr std::size_t kLongestHeartbeat = 256;

Timestamp take_time(ByteReader& in) {
  return static_cast<Timestamp>(in.fixed<std::uint64_t>() + postgres::kEpochSeconds * 1'000'000);
}

Csn take_lsn(ByteReader& in) { return Csn{in.fixed<std::uint64_t>()}; }

TableName take_name(ByteReader& in) {
  const std::string_view schema = in.c_string();
  return {std::string(schema.empty() ? "pg_catalog" : schema), std::string(in.c_string())};
}

// A key-only old row shows its other columns as NULL, although nothing is known about them.
// Returns whether the row holds an unchanged value.
bool take_tuple(ByteReader& in, const TableDef& table, bool key_only, std::string& row) {
  if (in.fixed<std::uint16_t>() != table.columns.size()) throw Malformed("a row does not match its table's columns");
  bool incomplete = false;
  for (const Column& column : table.columns) {
    const char form = in.byte();
    if (form == 'b' || form == 't') {
      put_value(row, Value::of(in.take(in.fixed<std::uint32_t>())));
    } else if (form == 'u' || (form == 'n' && key_only && !column.logged)) {
      put_value(row, kUnchanged);
      incomplete = true;
    } else if (form == 'n') {
      put_value(row, Value{});
    } else {
      throw Malformed("a value is of no known form");
    }
  }
  return incomplete;
}

}  // namespace

bool has_binary_form(const ColumnType& type) { return type.kind != TypeKind::other; }

Encoding binary_encoding(const ColumnType& type) {
  return has_binary_form(type) && !postgres::binary_is_text(type) ? Encoding::postgres_binary : Encoding::text;
}

PgoutputDecoder::PgoutputDecoder(Capture& capture, Spool& spool, Surroundings surroundings)
    : capture_(capture), spool_(spool), surroundings_(std::move(surroundings)) {
  for (const CatalogTable& table : std::exchange(surroundings_.tables, {})) learn(table);
}

void PgoutputDecoder::learn(const CatalogTable& table) {
  parents_[table.table.def.id] = table.table.def.parents;
  auto& generated = generated_[table.table.def.id] = {};
  for (const Column& column : table.table.def.columns) generated[column.name] = column.generated;
  types_.insert(table.types.begin(), table.types.end());
}

void PgoutputDecoder::decode(std::string_view message) {
  ByteReader in(message);
  const char tag = in.byte();
  if (spool_.block_is_open()) {
    if (tag == 'E') return spool_.close_block();
    // All but Origin name their subtransaction. Id 0 is never rolled back.
    return spool_.append(tag == 'O' ? 0 : in.fixed<std::uint32_t>(), message);
  }
  switch (tag) {
    case 'B': {
      const Csn commit_start = take_lsn(in);
      const Timestamp time = take_time(in);
      return begin(commit_start, time, in.fixed<std::uint32_t>());
    }
    case 'C': in.take(1 + 8); return commit(take_lsn(in));
    case 'S': return spool_.open_block(in.fixed<std::uint32_t>());
    case 'A': {
      const auto transaction = in.fixed<std::uint32_t>();
      return spool_.roll_back(transaction, in.fixed<std::uint32_t>());
    }
    case 'c': return commit_streamed(in);
    default: return decode_content(tag, in);
  }
}

void PgoutputDecoder::forget_unfinished() {
  spool_.clear();
  commit_start_.reset();
  if (surroundings_.ddl_log != nullptr) surroundings_.ddl_log->schema().roll_back();
  ++schema_version_;
  capture_.disconnected();
}

// A commit record starts before a CSN exactly if its end is not after it.
void PgoutputDecoder::begin(Csn commit_start, Timestamp time, std::uint32_t transaction) {
  if (std::exchange(commit_start_, commit_start)) throw Malformed("a transaction begins inside another");
  transaction_ = transaction;
  repeated_ = commit_start < capture_.csn();
  capture_.pass_gate(commit_start, surroundings_.keep_alive);
  has_changes_ = false;
  capture_.begin({commit_start, time});
}

void PgoutputDecoder::commit_streamed(ByteReader in) {
  const auto transaction = in.fixed<std::uint32_t>();
  in.take(1);
  const Csn commit_start = take_lsn(in);
  const Csn csn = take_lsn(in);
  begin(commit_start, take_time(in), transaction);
  std::size_t replayed = 0;
  spool_.replay(transaction, [&](std::string_view message) {
    ByteReader content(message);
    const char tag = content.byte();
    if (tag != 'O') content.take(4);
    decode_content(tag, content);
    if (++replayed % kMessagesBetweenKeepalives == 0 || message.size() > kLargeBufferBytes) {
      surroundings_.keep_alive();
    }
  });
  commit(csn);
}

void PgoutputDecoder::commit(Csn csn) {
  const auto start = std::exchange(commit_start_, std::nullopt);
  if (!start || csn <= *start) throw Malformed("a commit does not follow from its begin");
  if (surroundings_.ddl_log != nullptr) surroundings_.ddl_log->schema().commit(csn);
  capture_.commit(csn, has_changes_);
}

void PgoutputDecoder::decode_content(char tag, ByteReader in) {
  switch (tag) {
    case 'I':
    case 'U':
    case 'D': return decode_change(tag, in);
    case 'T': return decode_truncate(in);
    case 'M': return decode_message(in);
    case 'R': return decode_relation(in);
    case 'Y': {
      const auto oid = in.fixed<std::uint32_t>();
      announced_types_[oid] = take_name(in);
      return;
    }
    case 'O': take_lsn(in); return capture_.origin(in.c_string());
    default: throw Malformed("a message is of no known kind");
  }
}

void PgoutputDecoder::decode_relation(ByteReader in) {
  const auto oid = in.fixed<std::uint32_t>();
  TableDef table{TableId{oid}, take_name(in)};

  table.full_images = in.byte() == 'f';
  for (int count = in.fixed<std::uint16_t>(); count > 0; --count) {
    Column& column = table.columns.emplace_back();
    column.logged = (in.byte() & 1) != 0;
    column.name = in.c_string();

    const auto type = in.fixed<std::uint32_t>();
    column.type = resolve_type(type, in.fixed<std::int32_t>());
    if (!surroundings_.binary) continue;
    if (!has_binary_form(column.type)) throw NeedsTextStream{};
    column.encoding = binary_encoding(column.type);
  }
  if (table.name == kDdlLog) ddl_log_id_ = table.id;
  if (surroundings_.ddl_log != nullptr || table.id == ddl_log_id_) {
    relations_[oid] = {std::move(table)};
    return;
  }
  // A new column may have an expression, and one that had may have lost it.
  const auto in_doubt = [&](const Column& column) {
    const auto& known = generated_[table.id];
    return !known.contains(column.name) || known.at(column.name);
  };
  if (!parents_.contains(table.id) || std::ranges::any_of(table.columns, in_doubt)) {
    surroundings_.await_visible(transaction_);
    for (const CatalogTable& found : surroundings_.look_up(table.id)) learn(found);
  }
  table.parents = parents_[table.id];
  for (Column& column : table.columns) column.generated = generated_[table.id][column.name];
  relations_[oid] = {table};
  capture_.define(std::move(table));
}

ColumnType PgoutputDecoder::resolve_type(std::uint32_t oid, std::int32_t modifier) {
  if (!types_.contains(oid)) {
    surroundings_.await_visible(transaction_);
    if (const auto found = surroundings_.look_up_type(oid)) types_[oid] = *found;
  }
  if (const auto known = types_.find(oid); known != types_.end()) {
    ColumnType type = known->second.base;
    if (!known->second.is_domain) type.modifier = modifier;
    return type;
  }
  // The type has been dropped since. The stream names any that is not built in.
  const auto announced = announced_types_.find(oid);
  if (announced == announced_types_.end()) throw Malformed("a column's type is unknown");
  return postgres::column_type(announced->second.schema, announced->second.table, modifier, false);
}

bool PgoutputDecoder::passes_over_change() {
  if (!commit_start_) throw Malformed("a change is outside any transaction");
  has_changes_ = true;
  return repeated_;
}

void PgoutputDecoder::decode_change(char tag, ByteReader in) {
  if (passes_over_change()) return;
  const TableDef& table = relation(in.fixed<std::uint32_t>());
  reuse_buffer(before_, 0);
  reuse_buffer(after_, 0);
  char part = in.byte();
  if (part == 'K' || part == 'O') {
    take_tuple(in, table, part == 'K', before_);
    if (tag == 'D' && table.id == ddl_log_id_) return;
    if (tag == 'D') return capture_.change(table.id, {Operation::remove, before_, {}});
    part = in.byte();
  }
  if (part != 'N' || tag == 'D') throw Malformed("a change lacks its row");
  if (take_tuple(in, table, false, after_) && !before_.empty()) {
    reuse_buffer(merged_, 0);
    put_merged(merged_, before_, after_);
    after_.swap(merged_);
  }
  if (table.id == ddl_log_id_) {
    ++schema_version_;
    if (surroundings_.ddl_log != nullptr && tag == 'I') surroundings_.ddl_log->take(after_);
    return;
  }
  capture_.change(table.id, {tag == 'I' ? Operation::insert : Operation::update, before_, after_});
}

void PgoutputDecoder::decode_truncate(ByteReader in) {
  if (passes_over_change()) return;
  auto count = in.fixed<std::uint32_t>();
  in.byte();  // CASCADE is in the list of tables, and RESTART IDENTITY concerns sequences
  std::vector<TableId> tables;
  for (; count > 0; --count) tables.push_back(relation(in.fixed<std::uint32_t>()).id);
  std::erase(tables, ddl_log_id_);
  capture_.truncate(tables);
}

// Applications emit messages too. A heartbeat has the slot's name as its prefix, and says "TRACER DATABASE".
void PgoutputDecoder::decode_message(ByteReader in) {
  in.take(1 + 8);
  if (in.c_string() != surroundings_.slot || !commit_start_) return;
  const std::string_view content = in.take(in.fixed<std::uint32_t>()).substr(0, kLongestHeartbeat);
  const std::size_t space = content.find(' ');
  const auto tracer = parse_number<std::uint64_t>(content.substr(0, space));
  if (tracer && space != std::string_view::npos) capture_.heartbeat(*tracer, content.substr(space + 1));
}

const TableDef& PgoutputDecoder::relation(std::uint32_t oid) {
  const auto found = relations_.find(oid);
  if (found == relations_.end()) throw Malformed("a change names a table that was not described");
  Relation& known = found->second;
  if (surroundings_.ddl_log != nullptr && std::exchange(known.defined_at, schema_version_) != schema_version_ &&
      known.def.id != ddl_log_id_) {
    surroundings_.ddl_log->define(known.def);
  }
  return known.def;
}

}  // namespace cairn::extract
