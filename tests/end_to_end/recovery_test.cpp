// The ways out, and the corners of them that the fault harness seldom reaches.
#include <csignal>

#include "support.h"
#include "tools/admin/groups.h"
#include "tools/sandbox/relay.h"
#include "trail/retention.h"

namespace cairn::test {
namespace {

using namespace std::chrono_literals;
using sandbox::Cluster;

const std::string kOwnSlot = " from pg_replication_slots where database = current_database()";

void put_back(Cluster& cluster, const Cluster& backup) {
  cluster.crash();
  cluster.restore(backup);
  cluster.start();
}

std::unique_ptr<Cluster> back_up(Cluster& cluster) {
  cluster.stop();
  auto backup = std::make_unique<Cluster>(cluster, Cluster::Settings{});
  cluster.start();
  return backup;
}

}  // namespace

TEST_CASE("a restored source is noticed after it has written past the trail's end") {
  require_postgres();
  Cluster sources;
  const Pair pair(sources, target_cluster());
  pair.on_both("create table t (id int); create table busy (pad text)");
  pair.start({"--tables", "t"});
  const auto backup = back_up(sources);
  // Without a captured commit to lose, the new ones would still fall into what the trail has as idle progress.
  if (GENERATE(true, false)) pair.source.sql("insert into t values (1)");
  pair.source.sql("insert into busy select md5(g::text) from generate_series(1, 5000) g");
  pair.wait();
  pair.home.cairn({"stop", "flow"});
  put_back(sources, *backup);
  pair.source.sql("insert into t values (2)");
  // The larger is read in bulk.
  pair.source.sql(
      fmt::format("insert into busy select md5(g::text) from generate_series(1, {}) g", GENERATE(10'000, 200'000)));

  for (int attempt = 0; attempt < 2; ++attempt) {
    pair.home.attempt({"start", "flow"});
    CHECK_THAT(pair.failure(), Contains("restored to an earlier time") && Contains("cairn reload flow --all"));
  }
  pair.home.cairn({"reload", "flow", "--all"});
  pair.wait();
  CHECK(pair.target.sql("table t") == "2");
}

TEST_CASE("a restored target is brought forward only if the trail has all that it lacks") {
  require_postgres();
  Cluster targets;
  const Pair pair(source_cluster(), targets);
  pair.on_both("create table t (id int primary key)");
  pair.start();
  const auto backup = back_up(targets);
  pair.home.cairn({"stop", "flow"});  // so that the backup has another process's claim
  pair.home.cairn({"start", "flow"});
  pair.source.sql("insert into t values (1)");
  pair.wait();
  const auto trail = admin::trail_named(pair.home.deployment(), "flow");

  SECTION("it has, and no change is needed for Replicat to notice") {
    put_back(targets, *backup);
    eventually("the row is back", [&] { return pair.target.sql("table t") == "1"; });
  }
  SECTION("it has once the purged segments are put back") {
    const Path first = trail.segment_path(0);
    pair.home.cairn({"stop", "flow"});
    Group extract = load_group(pair.home.deployment(), "flow_ex");
    extract.segment_megabytes = 1;
    save_group(pair.home.deployment(), extract);
    create_hard_link(first, pair.home.deployment().home() / "copy");
    pair.home.cairn({"start", "flow"});
    for (int id = 2; exists(first) && trail.segments().size() == 1; id += 50'000) {
      pair.source.sql(fmt::format("insert into t select generate_series({0}, {0} + 49999)", id));
      pair.wait();
    }
    pair.source.sql("insert into t values (0)");
    eventually("it is purged", [&] { return !exists(first); });
    put_back(targets, *backup);
    eventually("Replicat abends", [&] { return pair.home.status("flow_rp").state == ProcessState::abended; });
    CHECK_THAT(pair.failure(), Contains("CAIRN-5008") && Contains("Restore the purged segments"));
    create_hard_link(pair.home.deployment().home() / "copy", first);
    CHECK(trail::purge(trail, {}) == 0);
    pair.home.cairn({"start", "flow"});
  }
  SECTION("a load lies between") {
    pair.home.cairn({"reload", "flow", "t"});
    pair.wait();
    eventually("the load is erased", [&] { return trail.side_files("load.").empty(); });
    put_back(targets, *backup);
    eventually("Replicat abends", [&] { return pair.home.status("flow_rp").state == ProcessState::abended; });
    CHECK_THAT(pair.failure(), Contains("CAIRN-5008") && Contains("before the end of a load"));
    pair.home.cairn({"reload", "flow", "--all"});
  }
  pair.expect_equal();
}

TEST_CASE_METHOD(Pair, "reload --all keeps the parameters, and brings the tables and indexes of the gap") {
  source.sql(
      "create table t (id int primary key, v int); insert into t values (1, 1), (2, 2); create table own (v int)");
  load({"--exclude", "own"});
  wait();
  add_parameters("GROUPTRANSOPS 77");
  home.cairn({"stop", "flow"});
  eventually("the slot is free", [&] { return source.sql("select active" + kOwnSlot) == "f"; });
  source.sql("select pg_drop_replication_slot(slot_name)" + kOwnSlot);
  source.sql(
      "delete from t where id = 1; create index on t (v); create table fresh (id int primary key references t);"
      "insert into fresh values (2); alter table t add w int default 5");
  home.attempt({"start", "flow"});
  CHECK_THAT(home.report("flow_ex"),
             Contains("CAIRN-4002") && Contains("cairn reload flow --all") && Contains("port="));

  CHECK_THAT(home.attempt({"reload", "flow", "--all"}).err, Contains("ADD COLUMN"));
  target.sql("alter table t add w int default 5");
  home.cairn({"reload", "flow", "--all"});
  wait();
  source.sql("drop table own; insert into t values (3, 3)");
  expect_equal();
  CHECK(source.schema() == target.schema());
  CHECK_THAT(read_file(home.deployment().parameter_file("flow_rp")), Contains("GROUPTRANSOPS 77"));
  home.cairn({"remove", "flow", "--force"});
  CHECK(leftovers().empty());
}

TEST_CASE_METHOD(Pair, "reload --all asks before it replaces rows in a table that the flow did not have") {
  on_both("create table t (id int primary key); insert into t values (1)");
  start({"--no-ddl"});
  on_both("create table audit (v int)");
  target.sql("insert into audit values (1)");
  CHECK_THAT(home.attempt({"reload", "flow", "--all"}).err, Contains("public.audit") && !Contains("public.t"));
  home.cairn({"reload", "flow", "--all", "--replace"});
  expect_equal();
}

TEST_CASE_METHOD(Pair, "an interrupted reload --all leaves a flow that cannot start without its load") {
  on_both("create table t (id int primary key)");
  start();
  auto open = source.connect();
  open.execute("begin; insert into t values (1)");  // which the new slot waits for
  {
    const sandbox::Child reloading(home.command("cairn", {"reload", "flow", "--all"}));
    eventually("it waits", [&] { return source.sql("select count(*) from pg_locks where not granted") != "0"; });
  }
  open.execute("commit");
  CHECK_THAT(home.attempt({"start", "flow"}).err, Contains("Run it again: cairn reload flow --all"));
  home.cairn({"reload", "flow", "--all"});
  expect_equal();
  CHECK(source.sql("select count(*)" + kOwnSlot + " and not temporary") == "1");
}

TEST_CASE_METHOD(Pair, "what a lost deployment has left is named, and removed only when that is certain") {
  on_both("create table keyless (v int)");
  const std::vector<std::string> removal{"remove", "flow", source.url(), target.url()};
  const auto lose_flow = [&] {
    const sandbox::Home lost;
    lost.cairn({"start", "flow", source.url(), target.url(), "--no-load"});
    lost.cairn({"stop", "flow"});
    eventually("the slot is free", [&] { return source.sql("select bool_or(active)" + kOwnSlot) == "f"; });
    return load_registration(lost.deployment(), "flow_ex").slot;
  };
  const auto forced = [&](std::vector<std::string> options) {
    options.insert(options.begin(), removal.begin(), removal.end());
    options.emplace_back("--force");
    return home.attempt(options);
  };
  const std::string slot = lose_flow();
  CHECK_THAT(home.cairn({"check", source.url(), target.url(), "--no-load"}),
             Contains(slot) && Contains("cairn remove"));
  CHECK_THAT(home.attempt(removal).err, Contains("would drop slot " + slot) && Contains("--force"));

  SECTION("its own flow of that name stays") {
    start();
    home.cairn({"stop", "flow"});
    CHECK_THAT(forced({}).out, Contains("Dropped slot " + slot) && Contains("Dropped the checkpoint"));
    source.sql("insert into keyless values (1); update keyless set v = 2");
    home.cairn({"start", "flow"});
    expect_equal();
    home.cairn({"remove", "flow", "--force"});
    CHECK(leftovers().empty());
  }
  SECTION("two could be meant") {
    const std::string other = lose_flow();
    CHECK_THAT(forced({}).err, Contains("--slot"));
    CHECK_THAT(forced({"--slot", "cairn_mistyped"}).err, Contains("no idle slot"));
    CHECK(forced({"--slot", slot}).status == 0);
    CHECK(target.sql("select count(*) from cairn.checkpoint") == "2");
    CHECK(source.sql("select slot_name" + kOwnSlot) == other);
    CHECK(forced({}).status == 0);
  }
}

TEST_CASE_METHOD(Pair, "a connection that waits long for a lock is left alone, and one that is silent is replaced") {
  on_both("create table t (id int primary key)");
  sandbox::Relay network(target.port());
  home.cairn({"start", "flow", source.url(),
              sandbox::Database(network.port(), target.name()).url() + "?connect_timeout=2", "--no-load"});
  source.sql("insert into t values (0)");
  wait();
  {
    auto blocker = target.connect();
    blocker.execute("begin; lock table t in share mode");
    source.sql("insert into t values (1)");
    eventually("it has waited through two probes", [&] {
      return target.sql("select count(*) from pg_locks where waitstart < now() - interval '6s'") == "1";
    });
  }
  expect_equal();
  CHECK_THAT(home.report("flow_rp"), !Contains("will try again"));

  network.silence(false);
  source.sql("insert into t values (2)");
  expect_equal();
  CHECK_THAT(home.report("flow_rp"), Contains("has gone silent"));
}

TEST_CASE_METHOD(Pair, "a suspended Extract does not keep its load's lock from the application") {
  source.sql("create table t as select g, repeat('x', 500) from generate_series(1, 400000) g");
  load({"--workers", "1"});
  const int extract = home.status("flow_ex").pid;
  const std::string locks = "select count(*) from pg_locks where relation = 't'::regclass and pid <> pg_backend_pid()";
  eventually("it is suspended in the middle of a piece", [&] {
    ::kill(extract, SIGSTOP);
    if (source.sql("select count(*) from pg_stat_activity where wait_event = 'ClientWrite' and query ~* '^copy'") !=
            "0" &&
        source.sql(locks) != "0") {
      return true;
    }
    ::kill(extract, SIGCONT);
    return false;
  });
  source.sql("set statement_timeout = '60s'; alter table t add late int");
  ::kill(extract, SIGCONT);
  expect_equal();
}

}  // namespace cairn::test
