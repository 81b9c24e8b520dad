// Rows as statement parameters and as COPY data.
//
// Every parameter is sent in binary, which needs no escaping: as the column's own type where the trail holds that,
// and otherwise as text, which the statement casts.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/postgres/types.h"
#include "replicat/batch.h"

namespace cairn::replicat {

// The type in which a column's values travel.
const postgres::BuiltinType& wire_type(const Route& route, std::size_t column);

// Where a parameter's value comes from.
struct Slot {
  std::size_t column;
  bool from_before;
  const postgres::BuiltinType* wire;
};

struct BoundValues {
  std::vector<const char*> pointers;
  std::vector<int> lengths;
};

// Its results are valid until its next call.
class RowEncoder {
 public:
  const BoundValues& bind_row(const Route& route, std::span<const Slot> slots, Row before, Row after);
  // One array per slot.
  const BoundValues& bind_arrays(const Route& route, std::span<const Slot> slots, std::span<const NetChange> rows);
  const BoundValues& bind_integers(std::initializer_list<std::int64_t> integers);

  static bool can_copy_binary(const Route& route, std::span<const Slot> slots);
  void append_copy_row(std::string& out, const Route& route, std::span<const Slot> slots, bool binary, Row row);

 private:
  void unpack(const Route& route, std::span<const Slot> slots, Row before, Row after);
  std::optional<std::string_view> wire_bytes(const Route& route, const Slot& slot, bool as_text, std::string& scratch);
  void start_binding(std::size_t count);
  void bind(std::string_view bytes);

  std::vector<Value> before_;
  std::vector<Value> after_;
  std::vector<std::string> buffers_;
  std::string scratch_;
  BoundValues bound_;
};

}  // namespace cairn::replicat
