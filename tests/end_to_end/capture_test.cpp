// Extract never leaves a gap, and never harms its source.
#include <future>

#include "support.h"

namespace cairn::test {
namespace {

const std::string kOwnSlot = " from pg_replication_slots where database = current_database()";

void stop_and_release(const Pair& pair) {
  pair.home.cairn({"stop", "flow"});
  eventually("the slot is free", [&] { return pair.source.sql("select active" + kOwnSlot) == "f"; });
}

void point_source_at(const Pair& pair, int port) {
  pair.home.shell(fmt::format("ALTER CREDENTIALSTORE REPLACE USER postgres@127.0.0.1:{}/{} ALIAS flow_source", port,
                              pair.source.name()));
}

}  // namespace

TEST_CASE_METHOD(Pair, "a slot that does not continue the trail is refused") {
  on_both("create table t (id int primary key)");
  start();
  stop_and_release(*this);
  source.sql("insert into t values (1)");
  const std::string slot = source.sql("select slot_name" + kOwnSlot);
  const auto [sabotage, complaint] = GENERATE(table<std::string, std::string>({
      {"select pg_replication_slot_advance('{0}', pg_current_wal_lsn())", "is ahead of the trail"},
      {"select pg_drop_replication_slot('{0}')", "no longer exists"},
      {"select pg_drop_replication_slot('{0}'), pg_create_logical_replication_slot('{0}', 'pgoutput')",
       "is ahead of the trail"},
      {"drop publication {0}", "was dropped"},
      {"drop publication {0}; commit; insert into t values (2); commit; create publication {0} for table t",
       "was dropped"},
  }));
  CAPTURE(sabotage);
  source.sql(fmt::format(fmt::runtime(sabotage), slot));
  home.attempt({"start", "flow"});
  CHECK_THAT(failure(), Contains(complaint));
}

TEST_CASE("a server that does not continue the trail is refused") {
  require_postgres();
  sandbox::Cluster original;
  const Pair pair(original, target_cluster());
  pair.on_both("create table t (id int)");
  pair.start();
  original.stop();
  sandbox::Cluster backup(original, {});
  original.start();
  pair.source.sql("insert into t select generate_series(1, 5000)");
  pair.wait();
  pair.home.cairn({"stop", "flow"});
  const auto refusal = [&](const sandbox::Cluster& server) {
    point_source_at(pair, server.port());
    return pair.home.attempt({"start", "flow"}).err;
  };

  SECTION("another cluster") {
    target_cluster().create_database(pair.source.name());
    CHECK_THAT(refusal(target_cluster()), Contains("not the database that the trail was captured from"));
  }
  SECTION("a restored copy") {
    backup.start();
    CHECK_THAT(refusal(backup), Contains("the trail is ahead of the source"));
  }
  SECTION("a copy that was promoted earlier, and has since written more") {
    sandbox::run_checked({"install", "-m", "644", "/dev/null", backup.data_folder() / "standby.signal"});
    backup.start();
    const sandbox::Database promoted(backup.port(), pair.source.name());
    promoted.sql("select pg_promote()");
    promoted.sql("insert into t select generate_series(1, 20000)");
    CHECK_THAT(refusal(backup), Contains("history has parted"));
  }
  point_source_at(pair, original.port());
  pair.home.cairn({"start", "flow"});
  pair.expect_equal();
}

TEST_CASE_METHOD(Pair, "an idle flow holds no WAL, and resumes after a restart") {
  on_both("create table t (id int primary key); create table busy (pad text)");
  start({"--tables", "t"});
  source.sql("insert into busy select md5(g::text) from generate_series(1, 50000) g");
  const std::string end = source.sql("select pg_current_wal_lsn()");
  eventually(
      "the slot has moved on",
      [&] {
        source.sql("checkpoint");
        return source.sql(fmt::format("select restart_lsn >= '{}'{}", end, kOwnSlot)) == "t";
      },
      std::chrono::seconds(60), std::chrono::milliseconds(300));
  home.kill("flow_ex");
  source.sql("insert into t values (1)");
  home.cairn({"start", "flow"});
  wait();
  CHECK(target.sql("select (select count(*) from t), (select count(*) from busy)") == "1|0");
}

TEST_CASE("a backlog read in bulk equals one that is streamed") {
  require_postgres();
  const auto [setting, value, expected] = GENERATE(table<std::string, std::string, std::string>({
      {"max_replication_slots", "4", "in bulk"},
      {"max_replication_slots", "1", "in bulk"},
      {"temp_file_limit", "64kB", "streaming the backlog instead"},
  }));
  CAPTURE(setting, value);
  const sandbox::Cluster sources({{setting, value}, {"logical_decoding_work_mem", "64kB"}});
  const Pair pair(sources, target_cluster());
  pair.on_both("create table t (n int, pad text)");
  pair.start();
  pair.home.cairn({"stop", "flow"});
  auto spanning = pair.source.connect();
  auto still_open = pair.source.connect();
  const std::string some_rows = "insert into t select -g from generate_series(1, 3000) g;";
  spanning.execute("begin;" + some_rows);
  still_open.execute("begin;" + some_rows);
  pair.source.sql(
      "do $$ begin for i in 1 .. 2000 loop insert into t select i, repeat('x', 200) from generate_series(1, 50); "
      "commit; end loop; end $$");
  spanning.execute(some_rows + "commit");
  pair.home.cairn({"start", "flow"});
  pair.expect_equal();
  still_open.execute(some_rows + "commit");
  pair.expect_equal();
  CHECK_THAT(pair.home.report("flow_ex"), Contains(expected));
  eventually("no copy of the slot is left", [&] { return pair.source.sql("select count(*)" + kOwnSlot) == "1"; });
}

TEST_CASE_METHOD(Pair, "tables without a usable identity stay writable, and get theirs back on removal") {
  on_both(R"(create table bare (v int); create table deferred (v int primary key deferrable);
             create table nothing (v int primary key); alter table nothing replica identity nothing;
             create table lost (v int not null); create unique index lost_v on lost (v);
             alter table lost replica identity using index lost_v; drop index lost_v;
             create table computed (v int, k int generated always as (v + 1) stored primary key))");
  const std::string identities =
      "select string_agg(relreplident::text, '' order by relname) from pg_class where relname in ('bare', 'deferred', "
      "'nothing', 'computed')";
  const std::string before = source.sql(identities);
  start();
  for (const char* table : {"bare", "deferred", "nothing", "lost", "computed"}) {
    source.sql(fmt::format("insert into {} (v) values (1), (2)", table));
    wait();
    source.sql(fmt::format("update {0} set v = 3 where v = 1; delete from {0} where v = 2", table));
  }
  expect_equal();
  home.cairn({"remove", "flow", "--force"});
  CHECK(source.sql(identities) == before);
}

TEST_CASE_METHOD(Pair, "setting an identity does not queue the application behind a long reader") {
  on_both("create table bare (v int)");
  auto report = source.connect();
  report.execute("begin; select from bare");
  auto starting = std::async(std::launch::async, [&] { start(); });
  eventually("Cairn wants the lock",
             [&] { return source.sql("select count(*) from pg_locks where not granted") != "0"; });
  CHECK(source.sql("set statement_timeout = '20s'; select count(*) from bare") == "0");
  report.execute("commit");
  starting.get();
}

TEST_CASE_METHOD(Pair, "a partition that is detached before its rows are captured keeps them") {
  on_both("create table sale (id int) partition by list (id); create table old_sale partition of sale default");
  start({"--tables", "sale"});
  home.cairn({"stop", "flow"});
  source.sql("insert into sale values (1)");
  source.sql("alter table sale detach partition old_sale");
  home.cairn({"start", "flow"});
  wait();
  CHECK(target.sql("table old_sale") == "1");
}

TEST_CASE_METHOD(Pair, "ALLCOLS is refused where another publication would then block the application's updates") {
  on_both("create table t (id int primary key, a int, b int)");
  start();
  const std::string script = "DBLOGIN USERIDALIAS flow_source\nADD TRANDATA public.t ALLCOLS";
  source.sql("create publication theirs for table t (id, a)");
  CHECK_THAT(home.attempt({"shell"}, script).err, Contains("Publication theirs has only some"));
  source.sql("update t set a = 1; alter publication theirs set table t");
  CHECK(home.attempt({"shell"}, script).status == 0);
}

TEST_CASE("a source that could take Extract for its synchronous standby is refused") {
  require_postgres();
  const sandbox::Cluster sources(
      sandbox::Cluster::Settings{{"synchronous_standby_names", "ANY 1 (*)"}, {"synchronous_commit", "local"}});
  const Pair pair(sources, target_cluster());
  CHECK_THAT(error_of([&] { pair.start(); }), Contains("Name the standbys"));
}

TEST_CASE_METHOD(Pair, "a column that is dropped and added again is named until the user has mended it") {
  on_both("create table t (id int primary key, note text); insert into t values (1, 'old')");
  start({"--no-ddl"});
  source.sql("alter table t drop note; alter table t add note text");
  CHECK_THAT(failure(), Contains("column note of public.t has been replaced"));
  CHECK_THAT(home.cairn({"status", "--json"}), Contains(R"("replaced_columns":["public.t.note"])"));
  target.sql("update t set note = null");
  home.shell("DBLOGIN USERIDALIAS flow_source\nADD TRANDATA public.t");
  expect_equal();
}

TEST_CASE_METHOD(Pair, "a new table that is not captured is named until it is added or excluded") {
  on_both("create table old (id int primary key)");
  start({"--no-ddl"});
  on_both("create table fresh (v int); create table scratch (v int); create unlogged table cache (v int)");
  source.sql("update fresh set v = 1; insert into old values (1)");
  CHECK_THAT(failure(), Contains("does not capture public.fresh, public.scratch"));
  CHECK_THAT(home.cairn({"status"}), Contains("public.cache"));
  CHECK(target.sql("table old") == "1");
  CHECK_THAT(home.cairn({"status"}), Contains("does not capture public.fresh"));
  CHECK_THAT(home.cairn({"status", "--json"}), Contains(R"("uncaptured_tables":["public.fresh","public.scratch"])"));

  home.write_parameters("flow_ex",
                        read_file(home.deployment().parameter_file("flow_ex")) + "TABLEEXCLUDE public.scratch\n");
  home.shell("DBLOGIN USERIDALIAS flow_source\nADD TRANDATA public.fresh");
  source.sql("insert into fresh values (1); update fresh set v = 2");
  expect_equal();
}

}  // namespace cairn::test
