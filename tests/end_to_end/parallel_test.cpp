#include "support.h"

namespace cairn::test {
namespace {

bool is_locked(const sandbox::Database& database, int id) {
  return database.sql(fmt::format("select id from item where id = {} for update skip locked", id)).empty();
}

}  // namespace

TEST_CASE_METHOD(Pair, "behind a locked row, independent work executes while dependent work waits") {
  on_both(
      "create table item (id int primary key, v text); insert into item select g, 'old' from generate_series(1, 3) g");
  start();
  auto holder = target.connect();
  holder.execute("begin; select from item where id = 1 for update");
  const auto waiting_on = [&](const char* event) {
    return target.sql(fmt::format(
        "select count(*) from pg_stat_activity where datname = current_database() and wait_event = '{}'", event));
  };

  source.sql("update item set v = 'first' where id in (1, 2)");
  eventually("the first batch waits for the row", [&] { return waiting_on("transactionid") == "1"; });
  source.sql("update item set v = 'second' where id in (2, 3)");
  eventually("the second batch waits for the first", [&] { return waiting_on("advisory") == "1"; });

  CHECK(is_locked(target, 3));
  CHECK_FALSE(is_locked(target, 2));
  CHECK(target.sql("select count(*) from item where v = 'old'") == "3");
  holder.execute("rollback");
  expect_equal();
  CHECK(home.status("flow_rp").fallbacks == 0);
}

TEST_CASE_METHOD(Pair, "a dependency that keys do not reveal ends in a replay, not in a hang or a wrong row") {
  on_both(
      "create table item (id int primary key, name text unique); insert into item values (1, 'a'), (2, 'b'), (3, 'c')");
  start();
  auto holder = target.connect();
  holder.execute("begin; select from item where id = 1 for update");
  const auto waiters = [&] { return target.sql("select count(*) from pg_locks where not granted"); };

  // The later batch takes 'x' first, and the earlier one then needs it while the later waits for its commit.
  source.sql("update item set name = 'x' where id = 1");
  eventually("the first batch waits", [&] { return waiters() == "1"; });
  source.sql("update item set name = 'y' where id = 1; update item set name = 'x' where id = 3");
  eventually("the second batch waits", [&] { return waiters() == "2"; });
  holder.execute("rollback");
  expect_equal();
  CHECK(home.status("flow_rp").fallbacks >= 1);
}

TEST_CASE_METHOD(Pair, "a Replicat that waits for a lock stops promptly and loses nothing") {
  on_both("create table item (id int primary key, v text); insert into item values (1, 'old')");
  start();
  auto holder = target.connect();
  holder.execute("begin; select from item for update");
  source.sql("update item set v = 'new'");
  const auto late = home.attempt({"wait", "flow", "--timeout", "2"});
  CHECK(late.status == 1);
  CHECK_THAT(late.err, Contains("has applied up to transaction 0 of 1"));
  home.cairn({"stop", "flow"});
  CHECK(home.status("flow_rp").state == ProcessState::stopped);
  holder.execute("rollback");
  home.cairn({"start", "flow"});
  expect_equal();
}

TEST_CASE_METHOD(Pair, "set statements probe the key's index, even on a table that was analyzed while tiny") {
  on_both(
      "create table item (a int, b text, v int, primary key (a, b)); create index on item (v); insert into item values "
      "(0, '', 0); analyze");
  target.sql("alter table item set (autovacuum_enabled = off)");
  start({"--workers", "1"});
  for (const int rows : {3, 5000}) {
    source.sql(fmt::format("insert into item select g, 'b{0}', 0 from generate_series(1, {0}) g", rows));
    wait();
    source.sql("update item set v = v + 1 where a in (1, 2) and b = 'b3'");
    wait();
  }
  home.cairn({"stop", "flow"});
  const std::string counters = " from pg_stat_user_tables where relname = 'item'";
  eventually("the statistics arrive", [&] { return target.sql("select n_tup_upd" + counters) == "4"; });
  CHECK(target.sql("select idx_tup_fetch + seq_tup_read < 20" + counters) == "t");
}

}  // namespace cairn::test
