// The everyday commands.
#include <boost/json/parse.hpp>
#include <csignal>

#include "support.h"

namespace cairn::test {

TEST_CASE_METHOD(Pair, "a flow is started, watched, stopped and removed") {
  on_both("create table t (v int)");
  start();
  start();
  CHECK_THAT(home.cairn({"start", "FLOW"}), Contains("running already"));
  source.sql("insert into t values (1), (2)");
  expect_equal();
  const auto process = [&](std::size_t place) {
    return boost::json::parse(home.cairn({"status", "--json"})).at("processes").at(place);
  };
  CHECK(process(0).at("kind") == "extract");
  CHECK(process(1).at("name") == "flow_rp");
  CHECK(process(1).at("state") == "running");
  CHECK(process(1).at("pid") == home.status("flow_rp").pid);
  CHECK(process(1).at("lag_seconds") == 0);
  CHECK_THAT(home.attempt({"remove", "flow"}).err, Contains("flow flow is running"));

  home.shell("STOP flow_rp");
  source.sql("insert into t values (3)");
  eventually("a stopped Replicat's lag grows", [&] { return process(1).at("lag_seconds").to_number<double>() > 0.2; });
  CHECK_THAT(failure(), Contains("Replicat flow_rp is stopped"));
  home.cairn({"stop", "flow"});
  CHECK(process(0).at("state") == "stopped");
  CHECK_THAT(home.attempt({"remove", "flow"}).err, Contains("has not applied 1 transaction"));

  sandbox::Child foreground(home.command("cairn", {"start", "flow", "--foreground"}));
  eventually("both run", [&] { return home.status("flow_ex").connected && home.status("flow_rp").connected; });
  expect_equal();
  foreground.signal(SIGTERM);
  CHECK(foreground.finish().status == 0);
  home.cairn({"remove", "flow"});
  CHECK(leftovers().empty());
  CHECK(target.sql("select count(*) from t") == "3");
}

TEST_CASE_METHOD(Pair, "remove cleans the source although the target is gone") {
  on_both("create table t (v int)");
  start();
  home.cairn({"stop", "flow"});
  target_cluster().drop_database(target.name());

  CHECK_THAT(home.attempt({"remove", "flow"}).err, Contains("other database has been cleaned") && Contains("--force"));
  CHECK(source.sql("select count(*) from pg_replication_slots where database = current_database()") == "0");
  home.cairn({"remove", "flow", "--force"});
  target_cluster().create_database(target.name());
  CHECK(leftovers().empty());
}

TEST_CASE("a source without logical WAL is refused with the fix") {
  require_postgres();
  const sandbox::Cluster sources(sandbox::Cluster::Settings{{"wal_level", "replica"}});
  const Pair pair(sources, target_cluster());
  pair.on_both("create table t (v int)");
  CHECK_THAT(error_of([&] { pair.start(); }), Contains("ALTER SYSTEM SET wal_level = logical"));
  CHECK(pair.leftovers().empty());
}

TEST_CASE_METHOD(Pair, "start refuses what cannot work before it changes anything") {
  source.sql("create table here (v int); create table wide (a int, b int)");
  target.sql("create table wide (a int)");
  CHECK_THAT(error_of([&] { start(); }), Contains("has no table public.here") && Contains("has no column b"));
  CHECK_THAT(error_of([&] { start({"--tables", "public.wdie"}); }), Contains("The nearest is public.wide"));
  CHECK_THAT(home.attempt({"start", "flow", source.url(), source.url(), "--no-load"}).err, Contains("same database"));
  CHECK(leftovers().empty());
  CHECK(home.attempt({"start"}).status == 2);
  CHECK(home.attempt({"start", "a/b"}).status == 2);
  CHECK(home.attempt({"wait", "nothing"}).status == 1);
}

TEST_CASE_METHOD(Pair, "two deployments share a source and a target without colliding") {
  on_both("create table a (v int); create table b (v int)");
  const sandbox::Home other;
  const auto second_target = target_cluster().create_database("second");
  source.copy_to(second_target);
  start({"--exclude", "b"});
  other.cairn({"start", "flow", source.url(), target.url(), "--no-load", "--tables", "b"});
  other.cairn({"start", "both", source.url(), second_target.url(), "--no-load"});
  source.sql("insert into a values (1); insert into b values (2)");
  other.cairn({"wait", "flow"});
  expect_equal();

  home.cairn({"remove", "flow", "--force"});
  other.cairn({"remove", "flow", "--force"});
  source.sql("update a set v = 3; delete from b");
  other.cairn({"wait", "both"});
  CHECK(source.difference_from(second_target) == std::nullopt);
  other.cairn({"remove", "both", "--force"});
  CHECK(leftovers().empty());
}

}  // namespace cairn::test
