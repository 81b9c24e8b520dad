// A run of changes in source order, with their rows.
#pragma once

#include <memory>
#include <memory_resource>
#include <span>
#include <vector>

#include "common/change.h"
#include "common/mapping/expression.h"
#include "replicat/route.h"

namespace cairn::mapping {
struct Workspace;
}

namespace cairn::replicat {

struct Origin;

// Bytes that are freed together. Views stay valid when the arena moves.
class Arena {
 public:
  std::string_view keep(std::string_view bytes);
  Change keep(const Change& change) { return {change.operation, keep(change.before), keep(change.after)}; }
  const Origin* keep(const Origin& origin);
  std::size_t bytes() const { return bytes_; }

 private:
  std::unique_ptr<std::pmr::monotonic_buffer_resource> memory_ =
      std::make_unique<std::pmr::monotonic_buffer_resource>();
  std::size_t bytes_ = 0;
};

// A change as the trail has it.
struct Origin {
  Change change;
  mapping::Header header;
};

struct RoutedChange : Change {
  const Route* route = nullptr;
  std::uint64_t transaction = 0;
  const Origin* origin = nullptr;  // in a lenient batch, which maps it only in its turn
};

// For all that one change has become: its row may leave one MAP's filter, and enter that of another with the same
// target.
void put_deletes_first(std::span<RoutedChange> changes);

// It moves the sequence only forward, since the target may have other users of it.
struct SequenceAdvance {
  const TargetSequence* sequence = nullptr;
  std::int64_t value = 0;
  bool issued = true;
};

struct Batch {
  static constexpr std::size_t kMostBytes = 8 << 20;
  Arena arena;
  std::vector<RoutedChange> changes;
  std::vector<SequenceAdvance> sequences;

  // Copies the rows.
  void add(const Route& route, std::uint64_t transaction, const Change& change);
  // The same through each route's mapping.
  void add(std::span<const Route> routes, std::uint64_t transaction, const Origin& origin,
           mapping::Workspace& workspace);
  bool is_full(std::size_t rows) const { return changes.size() > rows || arena.bytes() > kMostBytes; }
  // Moves the changes from `first` on into a batch of their own.
  Batch split_off(std::size_t first);
};

// What a batch does to one row in the end. A keyless row has no key views.
struct NetChange {
  Row before;  // finds the row; absent for an insert
  Row after;   // absent for a delete
  std::string_view old_key;
  std::string_view new_key;
};

// Applied in this order: deletes, updates, inserts.
struct NetChanges {
  const Route* route = nullptr;
  std::vector<NetChange> deletes;
  std::vector<NetChange> updates;
  std::vector<NetChange> inserts;

  bool empty() const { return deletes.empty() && updates.empty() && inserts.empty(); }
};

}  // namespace cairn::replicat
