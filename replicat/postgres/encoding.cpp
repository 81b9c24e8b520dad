#include "replicat/postgres/encoding.h"

#include <algorithm>

#include "common/error.h"
#include "common/value_text.h"

namespace cairn::replicat {
namespace {

constexpr std::size_t kKeptBufferBytes = 1 << 20;

void put_field(std::string& out, const std::optional<std::string_view>& bytes) {
  put_fixed<std::int32_t>(out, bytes ? static_cast<std::int32_t>(bytes->size()) : -1);
  if (bytes) out += *bytes;
}

void put_copy_text(std::string& out, std::string_view text) {
  const auto special = [](char c) { return c == '\\' || c == '\t' || c == '\n' || c == '\r'; };
  for (const auto* at = text.begin();; ++at) {
    const auto* plain_end = std::find_if(at, text.end(), special);
    out.append(at, plain_end - at);
    if (plain_end == text.end()) return;
    at = plain_end;
    out += '\\';
    out += *at == '\t' ? 't' : *at == '\n' ? 'n' : *at == '\r' ? 'r' : '\\';
  }
}

}  // namespace

// Binary values do not say what type they are, so they go as they are only into a column of the very same type.
const postgres::BuiltinType& wire_type(const Route& route, std::size_t column) {
  const Column& source = route.source->columns[column];
  const bool native =
      source.encoding == Encoding::postgres_binary && source.type.name == route.target_column(column).type.name;
  const auto* type = postgres::find_builtin(native ? source.type.name : "text");
  if (type == nullptr) throw Error(kTrailDamaged, "the trail holds binary values of type " + source.type.name);
  return *type;
}

const BoundValues& RowEncoder::bind_row(const Route& route, std::span<const Slot> slots, Row before, Row after) {
  start_binding(slots.size());
  unpack(route, slots, before, after);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const auto bytes = wire_bytes(route, slots[i], false, buffers_[i]);
    bound_.pointers.push_back(!bytes ? nullptr : bytes->empty() ? "" : bytes->data());
    bound_.lengths.push_back(bytes ? static_cast<int>(bytes->size()) : 0);
  }
  return bound_;
}

const BoundValues& RowEncoder::bind_arrays(const Route& route, std::span<const Slot> slots,
                                           std::span<const NetChange> rows) {
  start_binding(slots.size());
  for (std::size_t i = 0; i < slots.size(); ++i) {
    // Dimensions, may hold NULLs, element type, length, lower bound.
    for (const std::size_t field : std::initializer_list<std::size_t>{1, 1, slots[i].wire->oid, rows.size(), 1}) {
      put_fixed<std::uint32_t>(buffers_[i], field);
    }
  }
  for (const NetChange& row : rows) {
    unpack(route, slots, row.before, row.after);
    for (std::size_t i = 0; i < slots.size(); ++i) put_field(buffers_[i], wire_bytes(route, slots[i], false, scratch_));
  }
  for (std::size_t i = 0; i < slots.size(); ++i) bind(buffers_[i]);
  return bound_;
}

const BoundValues& RowEncoder::bind_integers(std::initializer_list<std::int64_t> integers) {
  start_binding(integers.size());
  auto buffer = buffers_.begin();
  for (const std::int64_t integer : integers) {
    put_fixed(*buffer, integer);
    bind(*buffer++);
  }
  return bound_;
}

bool RowEncoder::can_copy_binary(const Route& route, std::span<const Slot> slots) {
  return std::ranges::all_of(slots, [&](const Slot& slot) {
    return slot.wire->oid != postgres::kTextOid || postgres::binary_is_text(route.target_column(slot.column).type);
  });
}

void RowEncoder::append_copy_row(std::string& out, const Route& route, std::span<const Slot> slots, bool binary,
                                 Row row) {
  unpack(route, slots, {}, row);
  if (binary) put_fixed<std::uint16_t>(out, slots.size());
  for (const Slot& slot : slots) {
    const auto bytes = wire_bytes(route, slot, !binary, scratch_);
    if (binary) {
      put_field(out, bytes);
      continue;
    }
    if (bytes) put_copy_text(out, *bytes);
    out += bytes ? "\t" : "\\N\t";
  }
  if (!binary) out.back() = '\n';
}

void RowEncoder::unpack(const Route& route, std::span<const Slot> slots, Row before, Row after) {
  const std::size_t columns = route.columns.size();
  if (slots.empty()) return;
  if (!before.empty()) unpack_row(before, columns, before_);
  if (!after.empty()) unpack_row(after, columns, after_);
}

std::optional<std::string_view> RowEncoder::wire_bytes(const Route& route, const Slot& slot, bool as_text,
                                                       std::string& scratch) {
  const Value& value = (slot.from_before ? before_ : after_)[slot.column];
  if (value.null()) return std::nullopt;
  const Column& column = route.source->columns[slot.column];
  if (value.unchanged()) {
    throw Error(kChangeRejected, "the source did not send the value of " + display_name(column.name) + " in " +
                                     route.source->name.text());
  }
  return as_text || slot.wire->oid == postgres::kTextOid ? value_text(column, value.bytes, scratch) : value.bytes;
}

void RowEncoder::start_binding(std::size_t count) {
  if (buffers_.size() < count) buffers_.resize(count);
  // Each buffer in turn might otherwise keep the size of a whole batch.
  for (std::size_t i = 0; i < std::max(count, bound_.pointers.size()); ++i) {
    if (buffers_[i].capacity() > kKeptBufferBytes) std::string().swap(buffers_[i]);
    buffers_[i].clear();
  }
  bound_.pointers.clear();
  bound_.lengths.clear();
}

void RowEncoder::bind(std::string_view bytes) {
  bound_.pointers.push_back(bytes.data());
  bound_.lengths.push_back(static_cast<int>(bytes.size()));
}

}  // namespace cairn::replicat
