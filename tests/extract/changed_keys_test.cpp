#include "extract/changed_keys.h"

#include <set>

#include "support.h"
#include "trail/writer.h"

namespace cairn::test {

TEST_CASE("the keys that changed between two snapshots are read from the trail") {
  const ScratchFolder folder;
  const trail::Trail trail(folder.path(), "t");
  trail.create();
  trail::Writer writer(trail, {});
  writer.attach({"postgresql"}, Csn{1});
  const TableId busy{1};
  const TableId quiet{2};
  const TableId emptied{3};
  const TableId rekeyed{4};
  for (const TableId id : {busy, quiet, emptied, rekeyed}) {
    writer.define({id, {"s", "t"}, {}, false, {{.name = "v"}, {.name = "k", .logged = id != rekeyed}}});
  }
  const auto commit = [&](TableId table, Operation operation, const std::string& before, const std::string& after) {
    writer.begin(Timestamp{1}, "");
    writer.change(table, {operation, before, after});
    writer.commit(writer.csn());
  };
  commit(busy, Operation::insert, "", row_of({"x", "too early"}));
  commit(busy, Operation::update, row_of({"?", "old"}), row_of({"?", "new"}));
  commit(busy, Operation::update, "", row_of({"y", "same"}));
  commit(busy, Operation::remove, row_of({"?", "same"}), "");
  commit(quiet, Operation::insert, "", row_of({"x", "~"}));
  commit(rekeyed, Operation::update, "", row_of({"x", "1"}));
  writer.begin(Timestamp{1}, "");
  writer.truncate({&emptied, 1});
  writer.commit(writer.csn());
  commit(busy, Operation::insert, "", row_of({"x", "too late"}));
  writer.sync();
  const auto find = [&](std::size_t most_bytes) {
    std::map<TableId, extract::ChangedKeys> tables;
    for (const TableId id : {busy, quiet, emptied, rekeyed}) tables[id].columns = {"k"};
    extract::find_changed_keys(trail, 1, 7, tables, {}, most_bytes);
    std::map<TableId, std::set<std::string>> keys;
    for (const auto& [id, table] : tables) keys[id] = {table.keys.begin(), table.keys.end()};
    return keys;
  };
  using Keys = decltype(find(0));

  CHECK(find(1 << 20) == Keys{{busy, {row_of({"old"}), row_of({"new"}), row_of({"same"})}}, {quiet, {row_of({"~"})}}});
  CHECK(find(350) == Keys{{quiet, {row_of({"~"})}}});
}

}  // namespace cairn::test
