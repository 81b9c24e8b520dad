// Loads and verifications read tables in pieces, several at once, no faster than they are allowed to.
#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>

#include "common/clock.h"
#include "common/table.h"

namespace cairn {

// Part of a table's storage. A row that does not change stays in its block until the table is rewritten.
struct BlockRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  bool operator==(const BlockRange&) const = default;
};

// Keeps `ranges` sorted, and joins neighbours.
void add_range(std::vector<BlockRange>& ranges, BlockRange added);

struct StoredTable {
  TableId id{};
  TableName name;
  std::uint64_t file = 0;  // changes when the table is rewritten or truncated
  std::uint64_t blocks = 0;
  std::uint64_t bytes = 0;  // values stored out of line included
  bool rewritten = false;   // since the snapshot, which then can no longer read it
  std::vector<BlockRange> done;
};

// How hard to work the servers.
struct Effort {
  unsigned workers = 4;
  std::uint64_t bytes_per_second = 0;  // 0 for no limit
};

struct Piece {
  std::size_t table = 0;
  BlockRange blocks;
  std::uint64_t bytes = 0;
};

// Covers all that is not done. Small tables come first: they are the ones that applications truncate.
std::vector<Piece> cut_pieces(std::span<const StoredTable> tables, const Effort& effort);

// Any thread may take from it.
class PieceQueue {
 public:
  PieceQueue(std::vector<Piece> pieces, const Effort& effort)
      : pieces_(std::move(pieces)), bytes_per_second_(effort.bytes_per_second) {}
  // Waits as the rate demands, which is between pieces so that no lock is held. Null at the end, or once stopped.
  const Piece* take(const std::stop_token& stop, const std::function<bool(const Piece&)>& is_needless = {});

 private:
  std::vector<Piece> pieces_;
  std::uint64_t bytes_per_second_;
  std::mutex mutex_;
  std::size_t next_ = 0;
  SteadyClock::time_point due_{};
};

}  // namespace cairn
