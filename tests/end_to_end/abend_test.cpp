// What Replicat cannot apply stops it at that very transaction, with all that is needed to mend it.
#include "support.h"

namespace cairn::test {
namespace {

struct Shop : Pair {
  Shop() {
    on_both(
        "create table item (id int primary key, name varchar(10), price numeric(6, 2)); insert into item values (1), "
        "(2)");
    start({"--no-ddl"});
  }

  // Returns the CSN of `sql`, which has good transactions on both sides of it.
  std::string among_others(const std::string& sql) const {
    as_backlog([&] {
      source.sql("insert into item (id) values (10)");
      source.sql(sql);
      source.sql("insert into item (id) values (11)");
    });
    const std::string dump = sandbox::run_checked(home.command("cairn-logdump", {"flow"}));
    const std::size_t start = dump.find("transaction 2, CSN ") + 15;
    return dump.substr(start, dump.find('\n', start) - start);
  }

  void expect_stop_then_cure(const std::string& csn, const Catch::MatcherBase<std::string>& says,
                             const std::string& cure) const {
    for (const std::string& text :
         {failure(), home.report("flow_rp"), home.cairn({"status"}), home.shell("INFO flow_rp")}) {
      CHECK_THAT(text, says && Contains(csn) && Contains("transaction 2 of trail flow, in flow000000000 at offset"));
    }
    CHECK(target.sql("select string_agg(id::text, ',') from item where id >= 10") == "10");
    target.sql(cure);
    home.cairn({"start", "flow"});
    expect_equal();
  }
};

}  // namespace

TEST_CASE_METHOD(Shop, "a missing row stops Replicat") {
  target.sql("delete from item where id = 2");
  expect_stop_then_cure(among_others("update item set name = 'x' where id < 10"),
                        Contains("cannot update row (id = 2) of public.item: the row is missing") &&
                            Contains("Statement: update only \"public\".\"item\""),
                        "insert into item values (2)");
}

TEST_CASE_METHOD(Shop, "a duplicate stops Replicat, also deep inside a large transaction") {
  target.sql("insert into item values (-30000)");
  expect_stop_then_cure(among_others("insert into item select -g from generate_series(1, 45000) g"),
                        Contains("CAIRN-5002: ") && Contains("insert row (id = -30000) of public.item"),
                        "delete from item where id < 0");
}

TEST_CASE_METHOD(Shop, "a value that is too long for the target stops Replicat instead of being cut") {
  target.sql("alter table item alter name type varchar(3)");
  expect_stop_then_cure(among_others("update item set name = 'too long' where id < 10"), Contains("value too long"),
                        "alter table item alter name type varchar(10)");
}

TEST_CASE_METHOD(Shop, "a new column stops Replicat until the target has it") {
  expect_stop_then_cure(among_others("alter table item add tags text[]; update item set tags = '{a}' where id = 1"),
                        Contains("public.item on the target has no column tags"), "alter table item add tags text[]");
}

TEST_CASE_METHOD(Shop, "a more precise column stops Replicat instead of being rounded") {
  expect_stop_then_cure(among_others("alter table item alter price type numeric(8, 4); update item set price = 1.2345"),
                        Contains("column price of public.item") && Contains("numeric(6,2)"),
                        "alter table item alter price type numeric(8, 4)");
}

TEST_CASE_METHOD(Shop, "a column that only the target still generates stops Replicat") {
  on_both("alter table item add twice int generated always as (id * 2) stored");
  source.sql("insert into item (id) values (3)");
  expect_equal();
  source.sql("alter table item alter twice drop expression; update item set twice = -1");
  CHECK_THAT(failure(), Contains("column twice of public.item is generated on the target alone"));
  target.sql("alter table item alter twice drop expression");
  home.cairn({"start", "flow"});
  expect_equal();
}

TEST_CASE("a change of columns is noticed although its commit is in the log before it can be seen") {
  require_postgres();
  const sandbox::Cluster waiting(
      sandbox::Cluster::Settings{{"synchronous_standby_names", "absent"}, {"synchronous_commit", "local"}});
  const Pair pair(waiting, target_cluster());
  pair.on_both("create table item (id int primary key, twice int generated always as (id * 2) stored)");
  pair.start({"--no-ddl"});
  sandbox::Child change(pair.source.client("psql", {}), R"(
      set synchronous_commit = on;
      begin; alter table item alter twice drop expression; insert into item values (1, -1); commit;)");
  const std::string committer = " from pg_stat_activity where wait_event = 'SyncRep'";
  eventually("the commit waits", [&] { return pair.source.sql("select count(*)" + committer) == "1"; });
  const std::string end = pair.source.sql("select pg_current_wal_flush_lsn()");
  eventually("it has been sent",
             [&] { return pair.source.sql("select sent_lsn >= '" + end + "' from pg_stat_replication") == "t"; });
  pair.source.sql("select pg_sleep(0.3); select pg_cancel_backend(pid)" + committer);
  CHECK_THAT(pair.failure(), Contains("column twice of public.item is generated on the target alone"));
}

TEST_CASE_METHOD(Shop, "a renamed table stops Replicat until the target follows") {
  source.sql("alter table item rename to article; insert into article values (3)");
  CHECK_THAT(failure(), Contains("the target has no table public.article"));
  target.sql("alter table item rename to article");
  home.cairn({"start", "flow"});
  expect_equal();
}

TEST_CASE_METHOD(Shop, "a target that has lost its checkpoint is not applied to from the start") {
  home.cairn({"stop", "flow"});
  target.sql("delete from cairn.checkpoint");
  CHECK_THAT(home.attempt({"start", "flow"}).err, Contains("has no checkpoint"));
}

}  // namespace cairn::test
