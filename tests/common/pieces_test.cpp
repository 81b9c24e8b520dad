#include "common/pieces.h"

#include <random>

#include "support.h"

namespace cairn::test {

TEST_CASE("pieces cover each block that is not done exactly once, and in any order add up to the whole table") {
  const auto seed = GENERATE(range(0U, 200U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  std::vector<StoredTable> tables(1 + random() % 4);
  std::vector<std::vector<int>> covered;
  for (StoredTable& table : tables) {
    table.blocks = random() % 3 == 0 ? random() % 3 : random() % 3000;
    table.bytes = table.blocks * (8192 << (random() % 8));
    covered.emplace_back(table.blocks);
    for (std::uint64_t first = random() % 500, end = 0; first < table.blocks; first = end + random() % 300) {
      end = std::min(table.blocks, first + 1 + random() % 300);
      add_range(table.done, {first, end});
      std::ranges::fill(std::span(covered.back()).subspan(first, end - first), 1);
    }
  }

  auto pieces = cut_pieces(tables, {1 + static_cast<unsigned>(random() % 8), random() % 2 * (1 << 20)});

  std::ranges::shuffle(pieces, random);
  for (const Piece& piece : pieces) {
    REQUIRE(piece.blocks.first < piece.blocks.end);
    for (auto block = piece.blocks.first; block < piece.blocks.end; ++block) ++covered[piece.table].at(block);
    add_range(tables[piece.table].done, piece.blocks);
  }
  for (std::size_t i = 0; i < tables.size(); ++i) {
    CHECK(covered[i] == std::vector<int>(tables[i].blocks, 1));
    CHECK(tables[i].done == std::vector<BlockRange>(tables[i].blocks > 0 ? 1 : 0, {0, tables[i].blocks}));
  }
}

TEST_CASE("pieces are small enough to lose, to keep on disk and to pace") {
  const auto largest = [](std::uint64_t bytes, Effort effort) {
    const std::vector<StoredTable> tables{{.blocks = bytes / 8192, .bytes = bytes}};
    return std::ranges::max(cut_pieces(tables, effort), {}, &Piece::bytes).bytes;
  };
  CHECK(largest(200 << 20, {}) <= (200 << 20) / 90);
  CHECK(largest(std::uint64_t{1} << 40, {}) == 64 << 20);
  CHECK(largest(std::uint64_t{1} << 30, {4, 1 << 20}) == 256 << 10);
}

}  // namespace cairn::test
