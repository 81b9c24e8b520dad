// Comparing and repairing while writes go on.
#include <boost/json.hpp>
#include <set>

#include "support.h"

namespace cairn::test {
namespace {

using Named = std::multiset<std::string>;

// "table kind value,value", once for each copy.
Named differences(const Pair& pair, std::vector<std::string> options = {}) {
  options.insert(options.begin(), {"verify", "flow", "--json"});
  const auto outcome = pair.home.attempt(options);
  CAPTURE(outcome.err);
  const auto report = boost::json::parse(outcome.out);
  Named named;
  for (const auto& table : report.at("tables").as_array()) {
    for (const auto& row : table.at("differences").as_array()) {
      std::vector<std::string_view> key;
      for (const auto& value : row.at("key").as_object())
        key.emplace_back(value.value().is_null() ? "~" : value.value().as_string().c_str());
      for (auto copies = row.at("copies").as_int64(); copies > 0; --copies) {
        named.insert(fmt::format("{} {} {}", table.at("table").as_string().c_str() + 7,
                                 row.at("kind").as_string().c_str(), fmt::join(key, ",")));
      }
    }
  }
  CHECK(outcome.status == (named.empty() ? 0 : 1));
  return named;
}

std::string rewritten_rows(const sandbox::Database& database, const std::string& table, const std::string& since) {
  return database.sql(fmt::format("select count(*) from {} where xmin::text::int8 >= {}", table, since));
}

}  // namespace

TEST_CASE_METHOD(Pair, "under pgbench, verify finds nothing in 20 runs, and then exactly the rows that were damaged") {
  sandbox::run_checked(source.client("pgbench", {"-iq"}));
  // Beyond those that pgbench updates, and enough to be searched by buckets.
  source.sql(
      "insert into pgbench_accounts select g, 1, 0 from generate_series(100001, 170000) g;"
      "insert into pgbench_history (delta) values (0), (0), (0)");
  load();
  Writers writers(source, {"-c", "2", "-R", "500"});
  wait();
  const auto before = home.status("flow_rp").last.transaction;
  for (int run = 0; run < 20; ++run) REQUIRE(differences(*this).empty());
  CHECK(home.status("flow_rp").last.transaction > before + 100);

  target.sql(R"(delete from pgbench_accounts where aid in (100001, 150000); insert into pgbench_accounts values (-5);
                update pgbench_accounts set abalance = 3 - aid % 2 where aid in (160000, 160001);
                delete from pgbench_history where ctid in (select ctid from pgbench_history where tid is null limit 2);
                insert into pgbench_history (delta, filler) values (9, 'x'))");
  CHECK(differences(*this) == Named{"pgbench_accounts missing 100001", "pgbench_accounts missing 150000",
                                    "pgbench_accounts extra -5", "pgbench_accounts different 160000",
                                    "pgbench_accounts different 160001", "pgbench_history missing ~,~,~,0,~,~",
                                    "pgbench_history missing ~,~,~,0,~,~",
                                    "pgbench_history extra ~,~,~,9,~,x" + std::string(21, ' ')});
  const auto counts = home.attempt({"verify", "flow", "--counts", "--tables", "pgbench_accounts"});
  CHECK(counts.status == 1);
  CHECK_THAT(counts.out, Contains("170,000 rows on the source, 169,999 on the target"));

  const std::string since = target.sql("select pg_current_xact_id()");
  CHECK_THAT(home.cairn({"verify", "flow", "--repair"}), Contains("different (aid=160000)") && Contains("Repaired"));
  CHECK(rewritten_rows(target, "(select xmin from pgbench_accounts where aid > 100000) a", since) == "4");
  CHECK(differences(*this).empty());
  writers.stop();
  expect_equal();
}

TEST_CASE_METHOD(Pair, "values that are merely equal, or swapped between rows, count as different") {
  source.sql(R"(
      create extension citext; create type pair as (a int, b int);
      create table t (id int primary key, n numeric, i int8, f float8, c citext, x text, y text, p pair, j json, v interval);
      insert into t select g, 1.0, -1, 0, 'a', 'ab', 'c', null, '{"a":1}', '1 day' from generate_series(1, 12) g;
      update t set x = 'other' where id = 11;
      create table odd (k citext, n numeric, primary key (k, n)); insert into odd values ('A"\,{}', 1.0))");
  load();
  wait();
  source.sql("update t set f = 'infinity'::float8 - 'infinity' where id = 12");
  CHECK(differences(*this).empty());

  target.sql(
      R"(update t set n = 1.00 where id = 1; update t set i = 4294967295 where id = 2; update t set f = '-0' where id = 3;
                update t set c = 'A' where id = 4; update t set x = 'a', y = 'bc' where id = 5; update t set p = row(null, null) where id = 6;
                update t set j = '{"a": 1}' where id = 7; update t set v = '24 hours' where id = 8; update t set y = null where id = 9;
                update t set x = case id when 10 then 'other' else 'ab' end where id in (10, 11);
                update odd set k = lower(k))");
  Named expected{R"(odd missing A"\,{},1.0)", R"(odd extra a"\,{},1.0)"};
  for (int id = 1; id <= 11; ++id) expected.insert(fmt::format("t different {}", id));
  CHECK(differences(*this) == expected);
  home.cairn({"verify", "flow", "--repair"});
  expect_equal();
}

TEST_CASE_METHOD(Pair, "a target with wider types, other partitions and columns of its own raises no alarm") {
  source.sql(R"(create table t (id int primary key, n numeric(6, 2), d date, f float4, c char(3), v varchar(5), b bool);
                insert into t select g, g / 4.0, current_date, g / 10.0, 'a', 'b ', true from generate_series(1, 50) g)");
  target.sql(
      R"(create table t (own int default 1, b text, v text, c char(5), f float8, d timestamp, n numeric(9, 4), id bigint primary key)
                  partition by hash (id);
                create table t0 partition of t for values with (modulus 2, remainder 0);
                create table t1 partition of t for values with (modulus 2, remainder 1))");
  load();
  source.sql("update t set f = f * 3 where id < 9");
  CHECK(differences(*this).empty());
  target.sql("update t set n = n + 0.0001 where id = 7");
  CHECK(differences(*this) == Named{"t different 7"});
  target.sql("insert into t (id) values (5000000000)");
  home.cairn({"verify", "flow", "--repair"});
  CHECK(target.sql("select max(id), max(n) filter (where id = 7) from t") == "50|1.7500");
}

TEST_CASE_METHOD(Pair, "a partition that only the target still has does not pass for equal") {
  source.sql(
      "create table p (id int) partition by list (id); create table p1 partition of p for values in (1);"
      "create table p2 partition of p for values in (2); insert into p values (1), (2)");
  load({"--no-ddl"});
  wait();
  source.sql("drop table p1");
  CHECK_THAT(home.attempt({"verify", "flow"}).err, Contains("rows in partition public.p1"));
}

TEST_CASE_METHOD(Pair, "too many differences to name are repaired by copying the table") {
  source.sql(
      "create table t as select g as id, 0 as v from generate_series(1, 1500000) g; alter table t add primary key "
      "(id)");
  load();
  wait();
  target.sql("update t set v = 1 where id % 20 = 0");
  CHECK_THAT(home.cairn({"verify", "flow", "--repair"}),
             Contains("too many to name, for example") && Contains("different (id="));
  expect_equal();
}

TEST_CASE_METHOD(Pair, "verify gives way to a TRUNCATE, and does not take the emptied table for a difference") {
  source.sql("create table t as select g as id, repeat('p', 200) as pad from generate_series(1, 20000) g");
  load();
  wait();
  sandbox::Child verify(home.command("cairn", {"verify", "flow", "--rate", "1MB"}));
  eventually("it reads", [&] {
    return source.sql(
               "select count(*) > 0 from pg_stat_activity where datname = current_database() and query = 'rollback to "
               "unlocked'") == "t";
  });
  source.sql("set lock_timeout = '20s'; truncate t; insert into t values (1)");
  const auto outcome = verify.finish();
  CHECK_THAT(outcome.err, Contains("will try again"));
  CHECK_THAT(outcome.out, Contains("1 table with 1 row: equal"));
}

TEST_CASE_METHOD(Pair, "a verification that dies while it holds the flow lets it go on") {
  on_both("create table t (id int); create table u (id int)");
  start();
  auto open = source.connect();
  open.execute("begin; insert into u values (1)");
  {
    const sandbox::Child verify(home.command("cairn", {"verify", "flow"}));
    eventually("it waits for its snapshot", [&] {
      return source.sql(
                 "select count(*) from pg_replication_slots where temporary and database = current_database()") == "1";
    });
    source.sql("insert into t values (1)");
  }
  open.execute("commit");
  expect_equal();
}

}  // namespace cairn::test
