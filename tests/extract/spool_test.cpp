#include "extract/spool.h"

#include <random>

#include "support.h"

namespace cairn::test {

TEST_CASE("interleaved transactions come back in order, without what was rolled back") {
  const auto seed = GENERATE(range(0U, 30U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const ScratchFolder folder;
  extract::Spool spool(folder.path() / "spool");
  std::map<std::uint64_t, std::vector<std::string>> expected;
  std::uint64_t next_savepoint = 100;

  for (int block = 0; block < 20; ++block) {
    const std::uint64_t transaction = 1 + random() % 3;
    const bool undone = random() % 3 == 0;
    const std::uint64_t subtransaction = undone || random() % 2 == 0 ? ++next_savepoint : transaction;
    auto& kept = expected[transaction];
    spool.open_block(transaction);
    for (auto count = random() % 5; count > 0; --count) {
      std::string message(random() % 4 == 0 ? random() % 300'000 : random() % 50, '\0');
      for (char& byte : message) byte = static_cast<char>(random() % (1 + seed * 8));
      spool.append(subtransaction, message);
      if (!undone) kept.push_back(message);
    }
    spool.close_block();
    if (undone) spool.roll_back(transaction, subtransaction);
  }
  spool.roll_back(1, 1);
  expected.erase(1);

  for (const auto& [transaction, messages] : expected) {
    std::vector<std::string> replayed;
    spool.replay(transaction, [&](std::string_view message) { replayed.emplace_back(message); });
    CHECK((replayed == messages));
  }
  CHECK(is_empty(folder.path() / "spool"));
}

TEST_CASE("a spool that has lost its end is an error, not a shorter transaction") {
  const ScratchFolder folder;
  extract::Spool spool(folder.path() / "spool");
  const Path file = folder.path() / "spool" / "7.zst";
  std::uintmax_t size_before = 0;
  for (const char* message : {"first", "second"}) {
    size_before = exists(file) ? file_size(file) : 0;
    spool.open_block(7);
    spool.append(7, message);
    spool.close_block();
  }
  resize_file(file, size_before);
  CHECK_THAT(error_of([&] { spool.replay(7, [](std::string_view) {}); }), Contains("cut short"));
}

}  // namespace cairn::test
