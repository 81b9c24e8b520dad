#include "common/pieces.h"

#include <algorithm>
#include <numeric>

#include "common/threads.h"

namespace cairn {
namespace {

// The pieces under way are lost in a crash, so even a modest job gets many.
constexpr std::uint64_t kPiecesPerWorker = 24;
constexpr std::uint64_t kSmallestPiece = 512 << 10;
constexpr std::uint64_t kLargestPiece = 64 << 20;

std::uint64_t piece_bytes(std::span<const StoredTable> tables, const Effort& effort) {
  std::uint64_t total = 0;
  for (const StoredTable& table : tables) total += table.bytes;
  const auto bytes = std::clamp(total / (kPiecesPerWorker * effort.workers), kSmallestPiece, kLargestPiece);
  return effort.bytes_per_second == 0 ? bytes : std::min(bytes, effort.bytes_per_second / 4);
}

}  // namespace

void add_range(std::vector<BlockRange>& ranges, BlockRange added) {
  auto place = ranges.insert(std::ranges::upper_bound(ranges, added.first, {}, &BlockRange::first), added);
  if (const auto next = place + 1; next != ranges.end() && next->first == place->end) {
    place->end = next->end;
    ranges.erase(next);
  }
  if (place != ranges.begin() && (place - 1)->end == place->first) {
    (place - 1)->end = place->end;
    ranges.erase(place);
  }
}

std::vector<Piece> cut_pieces(std::span<const StoredTable> tables, const Effort& effort) {
  std::vector<std::size_t> order(tables.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t place) { return tables[place].bytes; });
  const std::uint64_t wanted = piece_bytes(tables, effort);
  std::vector<Piece> pieces;
  for (const std::size_t place : order) {
    const StoredTable& table = tables[place];
    if (table.blocks == 0) continue;
    const std::uint64_t block_bytes = std::max<std::uint64_t>(1, table.bytes / table.blocks);
    const std::uint64_t step = std::max<std::uint64_t>(1, wanted / block_bytes);
    std::uint64_t first = 0;
    const auto cut_up_to = [&](std::uint64_t gap_end) {
      for (gap_end = std::min(gap_end, table.blocks); first < gap_end; first = pieces.back().blocks.end) {
        const std::uint64_t end = std::min(first + step, gap_end);
        pieces.push_back({place, {first, end}, (end - first) * block_bytes});
      }
    };
    for (const BlockRange& done : table.done) {
      cut_up_to(done.first);
      first = done.end;
    }
    cut_up_to(table.blocks);
  }
  return pieces;
}

const Piece* PieceQueue::take(const std::stop_token& stop, const std::function<bool(const Piece&)>& is_needless) {
  std::unique_lock lock(mutex_);
  while (next_ < pieces_.size() && is_needless && is_needless(pieces_[next_])) ++next_;
  if (next_ == pieces_.size()) return nullptr;
  const Piece& piece = pieces_[next_++];
  const auto begins = due_ = std::max(due_, SteadyClock::now());
  if (bytes_per_second_ > 0) due_ += std::chrono::microseconds(piece.bytes * 1'000'000 / bytes_per_second_);
  lock.unlock();
  return sleep_unless_stopped(begins - SteadyClock::now(), stop) ? &piece : nullptr;
}

}  // namespace cairn
