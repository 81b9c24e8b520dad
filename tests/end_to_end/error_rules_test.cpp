// REPERROR, HANDLECOLLISIONS and what is discarded.
#include <random>

#include "support.h"

namespace cairn::test {
namespace {

struct Ruled : Pair {
  void start_with(const std::string& rules) const {
    start();
    home.cairn({"stop", "flow"});
    home.write_parameters("flow_rp", "REPLICAT flow_rp\nUSERIDALIAS flow_target\n" + rules + "\nMAP *.*, TARGET *.*;");
    home.cairn({"start", "flow"});
  }
  std::string rows(const std::string& table = "t") const {
    wait();
    return target.sql(fmt::format("select string_agg({0}::text, ' ' order by {0}::text) from {0}", table));
  }
  std::string discards() const {
    return target.sql(
        "select string_agg(operation || ' ' || sqlstate, ', ' order by number) from cairn.checkpoint_discards");
  }
  std::uint64_t fallbacks() const { return home.status("flow_rp").fallbacks; }
};

// With a trigger, each change is applied by itself, and not screened.
constexpr const char* kObserve = R"(
    create function noop() returns trigger language plpgsql as 'begin return null; end';
    create trigger noop after insert on t for each row execute function noop();
    alter table t enable always trigger noop)";

std::string random_changes(std::mt19937& random, int count) {
  std::string sql;
  for (int i = 0; i < count; ++i) {
    const auto key = random() % 40;
    const auto other = random() % 40;
    const std::string statements[] = {
        fmt::format("insert into t values ({}, {}) on conflict do nothing", key, random()),
        fmt::format("update t set v = {} where id = {}", random(), key),
        fmt::format("update t set id = {0} where id = {1} and not exists (select from t where id = {0})", other, key),
        fmt::format("delete from t where id = {} and {}", key, other < 20)};
    sql += statements[random() % 4] + (random() % 3 == 0 ? "; commit;" : ";");
  }
  return "do $$ begin " + sql + " end $$";
}

}  // namespace

TEST_CASE_METHOD(Ruled, "HANDLECOLLISIONS converges on a copy that was taken row by row while the changes ran") {
  const auto [seed, options] =
      GENERATE(table<unsigned, std::string>({{1, ""}, {2, "GROUPTRANSOPS 7"}, {3, "observed"}}));
  on_both("create table t (id int primary key, v bigint)");
  if (options == "observed") target.sql(kObserve);
  start_with("HANDLECOLLISIONS\n" + (options == "observed" ? "" : options));
  std::mt19937 random(seed);
  for (int round = 0; round < 5; ++round) {
    as_backlog([&] {
      for (int part = 0; part < 4; ++part) {
        source.sql(random_changes(random, 25));
        const std::string copied =
            source.sql(fmt::format("select coalesce(json_agg(t), '[]') from t where id % 4 = {}", part));
        target.sql(fmt::format(
            "delete from t where id % 4 = {}; insert into t select * from json_populate_recordset(null::t, '{}')", part,
            copied));
      }
    });
    expect_equal();
    CHECK(fallbacks() == 0);
  }
  CHECK_THAT(home.shell("STATS flow_rp, TOTAL"), Contains("Total collisions"));
}

TEST_CASE_METHOD(Ruled, "REPERROR discards each failing change once and whole, and applies the rest") {
  on_both("create table t (id int primary key, v text)");
  on_both("insert into t values (1, 'a'), (2, 'b'), (3, 'c')");
  if (GENERATE(false, true)) target.sql(kObserve);
  start_with("REPERROR (DEFAULT, DISCARD)");
  target.sql("delete from t where id < 3; insert into t values (4, 'in the way')");
  as_backlog([&] {
    source.sql("update t set v = 'x'; delete from t where id = 2");
    source.sql(R"(insert into t values (4, E'é "4"\n'), (5, null))");
  });
  CHECK(rows() == R"((3,x) (4,"in the way") (5,))");
  CHECK(discards() == "update 02000, update 02000, delete 02000, insert 23505");
  CHECK(fallbacks() == 0);
  CHECK_THAT(home.cairn({"discards", "flow", "--json"}),
             Contains(R"("before":null,"after":{"id":"4","v":"é \"4\"\n"})"));
  CHECK_THAT(home.cairn({"discards", "flow"}),
             Contains("cannot delete row (id = 2) of public.t") && Contains("4 discards."));
  CHECK_THAT(home.shell("STATS flow_rp, TOTAL"), Catch::Matches("[^]*discards +4.00[^]*"));

  home.kill("flow_rp");
  home.cairn({"start", "flow"});
  wait();
  CHECK_THAT(home.cairn({"status", "flow"}), Contains("lacks 4 discarded changes"));
  CHECK_THAT(home.attempt({"cutover", "flow"}).err, Contains("CAIRN-5009"));
  home.cairn({"stop", "flow"});
  CHECK_THAT(home.attempt({"remove", "flow"}).err, Contains("would be lost"));
  CHECK(home.cairn({"discards", "flow", "--forget"}) == "Forgot 4 discards; 0 left.\n");
  home.cairn({"remove", "flow"});
  CHECK(leftovers().empty());
}

TEST_CASE_METHOD(Ruled, "a retry brings the source's present row, and never a change that has been overtaken") {
  on_both(
      "create table t (id int, at timestamptz, flag bool, code char(3), raw bytea, v int, primary key (id, at, flag, "
      "code, raw))");
  start_with("REPERROR (23514, DISCARD)\nREPERROR (1403, DISCARD)");
  target.sql("alter table t add constraint small check (v < 100)");
  const auto insert = [](int id, int v) {
    return fmt::format("insert into t values ({}, '2020-01-01 10:00:00.5+03', true, 'a', 'b', {});", id, v);
  };
  target.sql(insert(9, 9));
  source.sql(insert(1, 1) + insert(2, 200) + insert(3, 300) + insert(4, 4));
  source.sql("update t set v = 100 where id = 1");
  wait();  // or folding would spare the target that value
  source.sql("update t set v = 2 where id <= 2");

  const auto values = [&] {
    wait();
    return target.sql("select string_agg(id || '=' || v, ' ' order by id) from t");
  };
  CHECK(values() == "1=2 4=4 9=9");
  CHECK(discards() == "insert 23514, insert 23514, update 23514, update 02000");

  const auto unmended = home.attempt({"discards", "flow", "--retry"});
  CHECK(unmended.status == 1);
  CHECK(unmended.out == "Retried 4 discards; 1 left.\n");
  CHECK(values() == "1=2 2=2 4=4 9=9");
  CHECK(home.status("flow_rp").discards == 1);
  target.sql("alter table t drop constraint small");
  CHECK(home.cairn({"discards", "flow", "--retry"}) == "Retried 1 discard; 0 left.\n");
  CHECK(values() == "1=2 2=2 3=300 4=4 9=9");
}

TEST_CASE_METHOD(Ruled, "a retry keeps a discard whose row is ignored, and tells of a row that has moved") {
  on_both("create table t (id int primary key, v int)");
  start_with("REPERROR (DEFAULT, IGNORE)\nREPERROR (23514, DISCARD)");
  target.sql("alter table t add constraint small check (v < 100), alter v set not null");
  source.sql("insert into t values (1, 100)");
  wait();
  source.sql("update t set v = null");
  CHECK_THAT(home.attempt({"discards", "flow", "--retry"}).err, Contains("the discards are kept"));
  CHECK(discards() == "insert 23514");
  source.sql("update t set id = 2, v = 2");
  CHECK_THAT(home.attempt({"discards", "flow", "--retry"}).err, Contains("still finds differences in public.t"));
}

TEST_CASE_METHOD(Ruled, "a key that moves onto a copied row leaves that row its large value") {
  on_both("create table t (id int primary key, big text); alter table t alter big set storage external");
  source.sql("insert into t values (1, repeat('x', 9000))");
  target.sql("insert into t values (1, repeat('y', 9000)), (2, repeat('x', 9000))");
  if (GENERATE(false, true)) target.sql(kObserve);
  start_with("HANDLECOLLISIONS");
  source.sql("update t set id = 2; insert into t values (1, repeat('y', 9000))");
  expect_equal();
}

TEST_CASE_METHOD(Ruled, "an error without a rule, or that is not the row's fault, still stops Replicat") {
  on_both("create table t (id int primary key); create table bag (v int); insert into bag values (1), (2)");
  start_with("REPERROR (DEFAULT, IGNORE)\nREPERROR (1, ABEND)");
  target.sql("delete from bag where v = 1; insert into t values (1)");
  source.sql("delete from bag");
  CHECK(rows("bag").empty());
  CHECK_THAT(home.shell("STATS flow_rp, TOTAL"), Catch::Matches("[^]*ignores +1.00[^]*"));
  source.sql("insert into t values (1)");
  CHECK_THAT(failure(), Contains("CAIRN-5002") && Contains("(id = 1)"));

  target.sql(R"(delete from t;
      create function no_room() returns trigger language plpgsql as 'begin raise disk_full; end';
      create trigger no_room after insert on bag for each row execute function no_room();
      alter table bag enable always trigger no_room)");
  home.cairn({"start", "flow"});
  source.sql("insert into bag values (3)");
  eventually("it complains", [&] { return home.status("flow_rp").problem.has_value(); });
  target.sql("drop trigger no_room on bag");
  home.cairn({"start", "flow"});
  expect_equal();
}

TEST_CASE_METHOD(Ruled, "keys that differ in their bytes alone do not collide") {
  on_both("create table t (id numeric primary key); insert into t values (1.0), (2.0)");
  start_with("REPERROR (DEFAULT, DISCARD)");
  source.sql("delete from t where id = 1; insert into t values (1.00); update t set id = 2.00 where id = 2");
  CHECK(rows() == "(1.00) (2.00)");
  CHECK(discards().empty());
}

TEST_CASE_METHOD(Ruled, "INSERTMISSINGUPDATES inserts a whole row, but not one that lacks a value") {
  on_both(
      "create table t (id int primary key, v int, big text); alter table t alter big set storage external;"
      "insert into t values (1, 1, 'small'), (2, 2, repeat('x', 9000))");
  start_with("INSERTMISSINGUPDATES");
  target.sql("delete from t");
  source.sql("update t set v = 7 where id = 1");
  CHECK(rows() == "(1,7,small)");
  source.sql("update t set v = 7 where id = 2");
  CHECK_THAT(failure(), Contains("CAIRN-5001") && Contains("(id = 2)"));
}

TEST_CASE_METHOD(Ruled, "the rules hold in a transaction that changes the schema, and in one larger than a batch") {
  on_both("create table t (id int primary key)");
  start_with("REPERROR (DEFAULT, DISCARD)\nGROUPTRANSOPS 100");
  target.sql("insert into t select generate_series(50, 2000, 50); alter table t add check (id <> 777)");
  source.sql("insert into t select generate_series(1, 1000)");
  source.sql("alter table t add v int; insert into t select generate_series(1001, 2000), 1");
  wait();
  CHECK(target.sql("select count(*), count(v) from t") == "1999|980");
  CHECK(target.sql("select count(*), count(distinct after::text) from cairn.checkpoint_discards") == "41|41");
  CHECK(home.status("flow_rp").discards == 41);
}

}  // namespace cairn::test
