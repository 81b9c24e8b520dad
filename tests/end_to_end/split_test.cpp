// Large transactions, and SPLIT_TRANS_RECS.
#include "mapped.h"

namespace cairn::test {
namespace {

struct SplitFlow : Mapped {
  SplitFlow() {
    on_both("create table t (id int primary key, v int unique); create table events (n int)");
    start_with("SPLIT_TRANS_RECS 500\nMAP public.*, TARGET public.*;");
  }
  std::string transactions() const { return target.sql("select count(distinct xmin::text) from t"); }
  std::int64_t split() const { return std::stoll(target.sql("select split from cairn.checkpoint")); }
};

}  // namespace

TEST_CASE_METHOD(SplitFlow, "only a transaction that is large, and has nothing but changes, is applied in parts") {
  source.sql("insert into t select g, g from generate_series(1, 500) g");
  expect_equal();
  CHECK(transactions() == "1");
  source.sql("truncate t; insert into t select g, g from generate_series(1, 2000) g");
  expect_equal();
  CHECK(transactions() == "1");
  source.sql("update t set v = -v");
  expect_equal();
  CHECK(transactions() == "4");
  CHECK(split() == 0);
}

TEST_CASE_METHOD(SplitFlow,
                 "a split transaction arrives once through kills, and unique values that move between its parts") {
  source.sql(
      R"(insert into t select g, g from generate_series(1, 3000) g; update t set v = -v; update t set v = 3001 + v;
                insert into events select g % 7 from generate_series(1, 300000) g; update t set id = id + 3000; delete from events where n = 0)");
  int kills = 0;
  for (std::int64_t last = 0; kills < 5; ++kills) {
    eventually("another part is there", [&] { return split() > last || home.status("flow_rp").last.transaction > 0; });
    home.kill("flow_rp");
    last = split();
    if (last == 0) break;
    home.shell("START flow_rp");
  }
  CHECK(kills > 0);
  home.shell("START flow_rp");
  expect_equal();
}

TEST_CASE_METHOD(Mapped, "a bulk change of close keys scans the index once, and still notices a missing row") {
  on_both(
      fmt::format("create table t (id bigint primary key, v int, other {}); insert into t select g, 0 from "
                  "generate_series(-3000, 3000) g",
                  GENERATE("int", "inet")));
  start_with("MAP public.*, TARGET public.*;");
  const auto probes = [&] {
    home.shell("STOP flow_rp");
    eventually("its sessions have ended", [&] {
      return target.sql(
                 "select count(*) from pg_stat_activity where datname = current_database() and application_name like "
                 "'cairn%'") == "0";
    });
    return std::stoi(target.sql("select idx_scan from pg_stat_user_tables where relname = 't'"));
  };
  source.sql("update t set v = id where id % 3 <> 0; delete from t where id > 1000");
  expect_equal();
  CHECK(probes() < 100);
  target.sql("delete from t where id = -7");
  source.sql("update t set v = 1 where id < 0");
  home.attempt({"start", "flow"});
  CHECK_THAT(failure(), Contains("id = -7"));
}

TEST_CASE_METHOD(SplitFlow, "after a failure in a later part, the rest follows, even without the parameter") {
  target.sql("insert into t values (1700, 0)");
  source.sql(
      "insert into events select generate_series(1, 700); insert into t select g, g from generate_series(1, 2000) g");
  CHECK_THAT(failure(), Contains("id = 1700"));
  CHECK(split() == 2000);
  target.sql("delete from t where id = 1700");
  write("MAP public.*, TARGET public.*;");
  home.shell("START flow_rp");
  expect_equal();
}

}  // namespace cairn::test
