// A writer meets each fault of the disk at each of its calls in turn, and then the power is cut.
#include <set>

#include "faults/faulty_disk.h"
#include "support.h"
#include "trail/outlook.h"
#include "trail/reader.h"
#include "trail/retention.h"
#include "trail/writer.h"

namespace cairn::test {
namespace {

using Fault = faults::FaultyDisk::Fault;

struct Died : std::exception {};

const TableDef kTable{TableId{5}, {"s", "t"}, {}, false, {{"v", {"text", -1, TypeKind::text}}}};

// They span sectors, frames and segments.
std::vector<std::string> rows_of(std::uint64_t transaction) {
  return {1 + transaction % 3, row_of({std::string(150 + transaction, static_cast<char>('a' + transaction))})};
}

struct TrailOnFaultyDisk {
  TrailOnFaultyDisk() {
    trail.create();
    replace_disk(&disk);
  }
  ~TrailOnFaultyDisk() { replace_disk(nullptr); }

  // As Extract and a Replicat would. Returns false if a fault has ended it.
  bool write_through(std::uint64_t last) {
    try {
      trail::Writer writer(trail, {.segment_bytes = 1500, .frame_bytes = 300});
      writer.attach({"postgresql"}, Csn{0});
      writer.define(kTable);
      for (std::uint64_t next = writer.last_transaction() + 1; next <= last; ++next) {
        writer.begin(Timestamp{1}, "");
        for (const std::string& row : rows_of(next)) writer.change(kTable.id, {Operation::insert, {}, row});
        writer.pass({Csn{10 * next - 1}, Timestamp{1}});
        writer.commit(Csn{10 * next});
        if (next % 2 == 0) writer.sync();
        confirmed = std::max(confirmed, writer.mark().last_transaction);
        if (next % 6 != 0) continue;
        trail::save_reader(trail, "reader", {applied = next - 2});
        trail::purge(trail, {});
      }
      return true;
    } catch (const Died&) {
      return false;
    } catch (const Error& error) {
      if (error.code != kDiskFull && error.code != kSyncFailed) throw;
      return false;
    }
  }

  void require_all_confirmed() {
    const trail::Writer writer(trail, {});
    const std::uint64_t last = writer.last_transaction();
    REQUIRE(last >= confirmed);
    REQUIRE(writer.csn() == Csn{10 * last});
    if (last > 0) REQUIRE(writer.landmark().position == Csn{10 * last - 1});
    trail::Reader reader(trail);
    reader.seek_after(applied);
    std::uint64_t read = applied;
    for (std::vector<std::string> rows; const trail::Record* record = reader.next();) {
      if (record->kind == trail::RecordKind::begin) rows.clear();
      if (record->kind == trail::RecordKind::change) rows.emplace_back(record->change.after);
      if (record->kind == trail::RecordKind::commit) REQUIRE(rows == rows_of(++read));
    }
    REQUIRE(read == last);
  }

  ScratchFolder folder;
  ScratchFolder state;
  trail::Trail trail{folder.path(), "t"};
  faults::FaultyDisk disk{state.path(), [] { throw Died(); }};
  std::uint64_t confirmed = 0;
  std::uint64_t applied = 0;
};

}  // namespace

TEST_CASE("no fault at any call loses a transaction that readers or the source have been told of") {
  const Fault fault = GENERATE(Fault::power_cut, Fault::full, Fault::failed_sync);
  // With the power still on, the call is where the process was killed, or met the fault, before it went on a little.
  const std::uint64_t goes_on_for = GENERATE(0, 2);
  int call = 1;
  for (bool struck = true; struck; ++call) {
    for (unsigned seed = 0; seed < 4; ++seed) {
      CAPTURE(fault, goes_on_for, call, seed);
      std::mt19937 random(seed + 100 * call);
      TrailOnFaultyDisk on;
      on.disk.arm(fault, call);
      struck = !on.write_through(14);
      on.disk.mend();
      if (goes_on_for > 0) REQUIRE(on.write_through(on.confirmed + goes_on_for));
      on.disk.lose_unsynced(random);
      on.require_all_confirmed();
    }
  }
  CHECK(call > 25);
}

TEST_CASE_METHOD(TrailOnFaultyDisk, "the faulty disk loses what is not synced, and only that") {
  const Path path = folder.path() / "file";
  std::set<std::string> outcomes;
  for (std::mt19937 random(1); outcomes.size() < 4;) {
    replace_file(path, "old");
    File file(path, File::Mode::write);
    file.write_at(3, "new");
    disk.lose_unsynced(random);
    REQUIRE(outcomes.insert(read_file(path)).first->starts_with("old"));
  }
}

TEST_CASE_METHOD(TrailOnFaultyDisk, "a writer leaves room for its readers to record their progress") {
  disk.limit_free_bytes(30 << 20);
  CHECK_FALSE(write_through(2));
  disk.mend();
  CHECK(write_through(2));
}

TEST_CASE("the warning comes well before the disk is full, and not for a burst") {
  constexpr std::uint64_t kGigabyte = 1 << 30;
  const auto warning = [](const trail::Outlook& outlook) {
    const auto found = outlook.warning("t");
    return found ? found->render() : "none";
  };
  CHECK(warning({kGigabyte, 10, 50 * kGigabyte}) == "none");
  CHECK(warning({kGigabyte, 3600, 50 * kGigabyte}) == "none");
  CHECK_THAT(warning({kGigabyte, 600, 50 * kGigabyte}), Contains("WARNING CAIRN-1014") && Contains("full in 8.3 h"));
  CHECK_THAT(warning({20 * kGigabyte, 1e7, 50 * kGigabyte}), Contains("20.0 GB of the trail"));
  CHECK_THAT(warning({100, 1, kGigabyte / 10}), Contains("has 102.4 MB left"));
}

}  // namespace cairn::test
