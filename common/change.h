// The change model. A row stays in its trail encoding all the way from Extract to the target's statement,
// so that carrying it costs no allocation and no conversion.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/bytes.h"
#include "common/clock.h"
#include "common/csn.h"

namespace cairn {

enum class Operation : std::uint8_t { insert, update, remove, truncate };

constexpr std::string_view operation_name(Operation operation) {
  constexpr std::string_view kNames[] = {"insert", "update", "delete", "truncate"};
  return kNames[static_cast<int>(operation)];
}

constexpr std::optional<Operation> operation_named(std::string_view name) {
  for (const auto operation : {Operation::insert, Operation::update, Operation::remove, Operation::truncate}) {
    if (name == operation_name(operation)) return operation;
  }
  return std::nullopt;
}

struct Value {
  // `unchanged` means that the source did not send the value.
  enum class State : std::uint8_t { null, unchanged, present };

  State state = State::null;
  std::string_view bytes;

  static Value of(std::string_view bytes) { return {State::present, bytes}; }
  bool null() const { return state == State::null; }
  bool unchanged() const { return state == State::unchanged; }
  bool present() const { return state == State::present; }
  bool operator==(const Value&) const = default;
};

inline constexpr Value kUnchanged{Value::State::unchanged, {}};

// One encoded value per column of its table. An absent image is empty.
using Row = std::string_view;

inline void put_value(std::string& row, const Value& value) {
  put_varint(row, static_cast<std::uint64_t>(value.state) + value.bytes.size());
  row.append(value.bytes);
}

inline Value take_value(ByteReader& row) {
  const std::uint64_t tag = row.varint();
  if (tag < 2) return {static_cast<Value::State>(tag), {}};
  return Value::of(row.take(tag - 2));
}

inline void unpack_row(Row row, std::size_t columns, std::vector<Value>& values) {
  ByteReader reader(row);
  values.resize(columns);
  for (Value& value : values) value = take_value(reader);
}

inline bool has_unchanged(Row row) {
  for (ByteReader reader(row); !reader.empty();) {
    if (take_value(reader).unchanged()) return true;
  }
  return false;
}

// Appends `newer`, with its unchanged values taken from `older`.
inline void put_merged(std::string& out, Row older, Row newer) {
  for (ByteReader old_values(older), new_values(newer); !new_values.empty();) {
    const Value old_value = take_value(old_values);
    const Value new_value = take_value(new_values);
    put_value(out, new_value.unchanged() ? old_value : new_value);
  }
}

struct Change {
  Operation operation{};
  Row before;  // absent for an insert, and for an update that left every logged column alone
  Row after;   // absent for a delete

  // The image that finds the row as it was.
  Row locator() const { return before.empty() ? after : before; }
};

struct Commit {
  std::uint64_t transaction = 0;  // numbered from 1 in each trail, without gaps
  Csn csn{};
  Timestamp time{};
};

}  // namespace cairn
