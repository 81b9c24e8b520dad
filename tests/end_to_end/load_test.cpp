// The first load and reloads: under writes, through crashes, and out of the application's way.

#include <csignal>
#include <random>
#include <thread>

#include "support.h"
#include "trail/trail.h"

namespace cairn::test {
namespace {

using namespace std::chrono_literals;

// Keys change, rows move between blocks, unique values change hands, and a keyless table has duplicates.
constexpr const char* kTables = R"(
    create table item (id int primary key, rank int unique, body text, pad text default repeat('p', 150));
    alter table item alter body set storage external;
    insert into item select g, g, case when g % 500 = 0 then repeat(md5(g::text), 200) end from generate_series(1, 40000) g;
    create table event (n int, place point, pad text default repeat('p', 150));
    insert into event select g % 5000, point(g % 2, 0) from generate_series(1, 20000) g;
    create table note (id bigserial primary key, item int references item on update cascade on delete cascade);
    create sequence fresh start 100000)";

constexpr const char* kWrites = R"(
\set a random(1, 40000)
\set n random(0, 4999)
begin;
update item set id = nextval('fresh') where id = :a / 500 * 500;
update item set pad = repeat('q', :n % 900) where id = :a;
with gone as (delete from item where id = :a + 1 returning rank) insert into item select nextval('fresh'), rank from gone;
insert into note (item) select id from item where id = :a;
delete from event where ctid = (select ctid from event where n = :n limit 1);
insert into event values (:n / 2, point(0, 0));
commit;
)";

std::uint64_t percent_loaded(const Pair& pair) {
  const auto load = pair.home.status("flow_rp").load;
  return load && load->total_bytes > 0 ? 100 * load->bytes / load->total_bytes : 0;
}

void await_percent(const Pair& pair, std::uint64_t percent) {
  eventually("the load has come far enough", [&] { return percent_loaded(pair) >= percent; });
}

}  // namespace

TEST_CASE_METHOD(Pair, "a load under writes, killed again and again, ends equal") {
  const bool prepared = GENERATE(false, true);
  CAPTURE(prepared);
  source.sql(kTables);
  if (prepared) {  // its unique indexes then judge every step
    source.copy_to(target);
    target.sql("truncate item, event, note");
  }
  Writers writers(source, {"-R", "150"}, kWrites);
  load({"--rate", "3MB"});

  std::mt19937 random(prepared ? 1 : 2);
  int kills = 0;
  for (; loading(); ++kills) {
    REQUIRE(kills < 200);
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % (100 + 40 * kills)));
    const auto victims = 1 + random() % 3;
    if ((victims & 1) != 0) home.kill("flow_ex");
    if ((victims & 2) != 0) home.kill("flow_rp");
    home.cairn({"start", "flow"});
  }
  writers.stop();

  expect_equal();
  CHECK(kills > 5);
  CHECK_THAT(home.report("flow_ex"), Contains("replacing the rows of") && !Contains("copied from its start"));
  CHECK(target.schema() == source.schema());
  CHECK(target.sql("select count(*) from pg_stats where tablename = 'item'") == "4");
}

TEST_CASE("a load goes on by itself after a crash of either server") {
  require_postgres();
  sandbox::Cluster sources;
  sandbox::Cluster targets;
  const Pair pair(sources, targets);
  pair.source.sql(kTables);
  pair.source.sql("create unlogged table cache as select generate_series(1, 1000) as n");
  pair.load({"--rate", "4MB"});
  for (const auto& [cluster, percent] : {std::pair(&targets, 25), std::pair(&sources, 55)}) {
    await_percent(pair, percent);
    cluster->crash();
    cluster->start();
    pair.source.sql("update item set rank = -rank where id % 100 = 0; delete from event where n % 100 = 0");
  }
  pair.expect_equal();
  CHECK(pair.target.sql("select count(*) from cache") == pair.source.sql("select count(*) from cache"));
  CHECK(pair.home.status("flow_ex").rows < 75000);
}

TEST_CASE_METHOD(Pair, "a one-table load killed at 90% copies under a fifth again") {
  const std::string victim = GENERATE("flow_ex", "flow_rp");
  CAPTURE(victim);
  source.sql(
      "create table t as select md5(g::text)::uuid as id, repeat('p', 400) as pad from generate_series(1, 100000) g;"
      "alter table t add primary key (id)");
  load({"--rate", "15MB"});
  await_percent(*this, 90);
  home.kill(victim);
  REQUIRE(loading());
  source.sql(
      "delete from t where id < '01000000-0000-0000-0000-000000000000';"
      "update t set pad = 'changed' where id > 'ff000000-0000-0000-0000-000000000000'");
  home.cairn({"start", "flow"});

  expect_equal();
  CHECK(home.status(victim).rows > 0);
  CHECK(home.status(victim).rows < 20000);
}

TEST_CASE_METHOD(Pair, "a load gives way to a schema change, and copies a rewritten table from its start") {
  const std::string change =
      GENERATE("create index concurrently on big (n)", "vacuum full big",
               "alter table big alter n type int using n + 1", "truncate big; insert into big values (1)");
  CAPTURE(change);
  source.sql(
      "create table big as select g as id, g as n, repeat('p', 200) as pad from generate_series(1, 30000) g;"
      "alter table big add primary key (id); create table small as select 1 as id");
  load({"--rate", "3MB"});
  await_percent(*this, 20);

  auto application = source.connect();
  application.execute("set lock_timeout = '20s'");
  application.execute(change);
  CHECK(loading());

  expect_equal();
  const bool rewrites = !change.starts_with("create index");
  CHECK(Contains("public.big is copied from its start").match(home.report("flow_ex")) == rewrites);
  CHECK_THAT(home.report("flow_ex"),
             Contains(rewrites ? "will go on after" : "gave way") && !Contains("small is copied"));
}

TEST_CASE_METHOD(Pair, "lanes take little disk while Replicat is stopped, and none afterwards") {
  source.sql(
      "create table t (v text); alter table t alter v set storage plain;"
      "insert into t select (select string_agg(md5(g || '.' || h), '') from generate_series(1, 200) h)"
      " from generate_series(1, 12000) g");
  load({"--workers", "1", "--rate", "100MB"});
  home.shell("STOP flow_rp");
  std::uint64_t sent = 0;
  const auto stands_still = [&] {
    const std::uint64_t before = std::exchange(sent, home.status("flow_ex").rows);
    return sent > 0 && sent == before;
  };
  eventually("Extract waits", stands_still, 60s, 700ms);
  CHECK(sent < 9000);
  CHECK_THAT(home.cairn({"status"}), Contains("Load     of 1 table"));

  home.cairn({"start", "flow"});
  expect_equal();
  const trail::Trail trail(home.deployment().trail_folder(), "flow");
  eventually("the load's files are gone", [&] { return trail.side_files("load.").empty(); });
  CHECK(target.sql("select count(*) from cairn.checkpoint") == "1");
}

TEST_CASE_METHOD(Pair, "a load waits for a transaction that is open, and says so") {
  on_both("create table t (id int primary key)");
  start();
  auto open = source.connect();
  open.execute("begin; insert into t values (1)");
  home.cairn({"reload", "flow", "t"});
  eventually("status names it", [&] { return Contains("oldest open transactions").match(home.cairn({"status"})); });
  open.execute("commit");
  expect_equal();
}

TEST_CASE_METHOD(Pair, "rows on the target are replaced only when that is asked for") {
  on_both("create table t (id int primary key)");
  source.sql("insert into t values (1); create table added as select 1 as id");
  target.sql("insert into t values (2)");
  CHECK_THAT(error_of([&] { load(); }), Contains("the target has rows in public.t") && Contains("--replace"));
  CHECK(target.sql("select id, to_regclass('added') is null from t") == "2|t");

  load({"--replace"});
  expect_equal();
}

TEST_CASE_METHOD(Pair, "chosen tables come with what they need, and reload adds others while the rest flow") {
  source.sql(R"(
      create schema a; create schema b; create type b.mood as enum ('ok'); create type b.unused as enum ();
      create function b.stamp() returns trigger language plpgsql as $$begin new.n = new.n + 1; return new; end$$;
      create table b.kind (id int primary key); insert into b.kind values (1);
      create table a.t (id serial primary key, mood b.mood, kind int references b.kind, n int default 0);
      create trigger stamp before insert on a.t for each row execute function b.stamp();
      create index on a.t (kind); comment on index a.t_kind_idx is 'by kind';
      create table a.p (id int primary key) partition by range (id); create table a.p1 partition of a.p for values from (0) to (10);
      create view a.v as select * from b.kind; create view a.w as select * from a.p;
      insert into a.t (kind) values (1))");
  const auto outcome = home.attempt({"start", "flow", source.url(), target.url(), "--tables", "a.*", "--no-ddl"});
  CHECK_THAT(outcome.err, Contains("not created on the target: view a.v, table constraint t_kind_fkey on a.t"));
  wait();
  CHECK(target.sql("select n, to_regclass('b.kind'), to_regtype('b.unused'), obj_description('a.t_kind_idx'::regclass) "
                   "from a.t") == "1|||by kind");

  source.sql("create table a.p2 partition of a.p for values from (10) to (20); insert into a.p values (1), (11)");
  CHECK_THAT(failure(), Contains("cairn reload flow a.p2"));
  Writers writers(source, {"-R", "300"},
                  "insert into a.t (kind) values (1); insert into b.kind select max(id) + 1 from b.kind");
  home.cairn({"reload", "flow", "a.p2", "kind"});
  wait();
  writers.stop();
  expect_equal();
  CHECK(target.sql("select count(*) from a.w") == "2");
  CHECK(target.sql("select count(*) from pg_index where indrelid in ('a.p2'::regclass, 'b.kind'::regclass)") == "2");
}

TEST_CASE_METHOD(Pair, "a table that was made by hand is left as it is, and all else is created") {
  source.sql(
      R"(create table own (id serial primary key, v int); create index on own (v); insert into own (v) values (1);
                create table p (id int primary key) partition by list (id); create table p1 partition of p for values in (1);
                create table p2 partition of p for values in (2); insert into p values (2);
                create table child (id int references p); insert into child values (2);
                create view v as select * from child; create sequence alone)");
  target.sql("create table own (id bigint generated by default as identity (sequence name other) primary key, v int)");
  load({"--exclude", "p2"});
  wait();
  CHECK(target.sql("select id, nextval('alone'), to_regclass('own_v_idx') from v") == "2|1|");
  home.cairn({"cutover", "flow"});
  CHECK(target.sql("insert into own default values returning id") == "2");
}

TEST_CASE_METHOD(Pair, "bare tables, as an interrupted start leaves them, get all that follows the rows") {
  source.sql(
      R"(create table t (id serial primary key, v int); create table u (id int references t); create index on u (id);
                alter table u enable row level security; create view v as select * from t group by id;
                insert into t values (1); create materialized view m as select * from v; create index on m (id))");
  sandbox::run_checked(target.client("psql", {"-Xq"}),
                       sandbox::run_checked(source.client("pg_dump", {"--section=pre-data"})));
  load();
  expect_equal();
  CHECK(target.schema() == source.schema());
  CHECK(target.sql("select id from m") == "1");
}

TEST_CASE_METHOD(Pair, "a table that is rewritten between a later snapshot and its first read is copied again") {
  source.sql("create table t as select g as id, repeat('p', 200) as pad from generate_series(1, 20000) g");
  load({"--rate", "2MB"});
  await_percent(*this, 20);
  // With Extract's sender stopped, the next attempt gets its snapshot but cannot place it in the trail.
  const int sender =
      std::stoi(source.sql("select active_pid from pg_replication_slots where database = current_database()"));
  const auto snapshot_holder = [&] {
    return source.sql(
        "select max(pid) from pg_stat_activity where datname = current_database() and application_name = 'cairn'"
        " and query = 'select pg_export_snapshot()'");
  };
  ::kill(sender, SIGSTOP);
  source.sql(
      "select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and application_name "
      "= 'cairn'");
  eventually("the next snapshot is taken", [&] { return !snapshot_holder().empty(); });
  source.sql("vacuum full t");
  ::kill(sender, SIGCONT);
  expect_equal();
}

TEST_CASE_METHOD(Pair, "reload takes in a table that was added to the parameter file, and its sequence") {
  source.sql("create table t (id serial); create table n (id serial primary key); insert into n default values");
  load({"--tables", "t"});
  wait();
  home.write_parameters("flow_ex", read_file(home.deployment().parameter_file("flow_ex")) + "TABLE public.n;\n");
  home.cairn({"reload", "flow", "n"});
  wait();
  eventually("its sequence follows", [&] { return target.sql("select is_called from n_id_seq") == "t"; });
  source.sql("insert into n default values");
  expect_equal();
}

TEST_CASE_METHOD(Pair, "a function that relies on the search path is named, with the fix") {
  source.sql(R"(create function inner_one(v int) returns bool language sql immutable as 'select true';
                create function outer_one(v int) returns bool language plpgsql immutable as 'begin return inner_one(v); end';
                create table t (v int check (outer_one(v))); insert into t values (1))");
  home.attempt({"start", "flow", source.url(), target.url()});
  CHECK_THAT(failure(), Contains("outer_one") && Contains("SET search_path"));
  target.sql("alter function outer_one set search_path = public");
  home.cairn({"start", "flow"});
  expect_equal();
}

TEST_CASE_METHOD(Pair, "a reload cures an abend") {
  on_both("create table t (id int primary key, v int); create table u (id int); insert into t values (1, 0)");
  start();
  target.sql("delete from t; insert into t values (7, 7)");
  source.sql("update t set v = 1; insert into u values (1)");
  CHECK_THAT(failure(), Contains("cairn reload flow public.t"));

  home.cairn({"reload", "flow", "t"});
  expect_equal();
}

TEST_CASE_METHOD(Pair, "partitions that feed one table are reloaded only together") {
  source.sql(
      "create table p (id int) partition by list (id); create table p1 partition of p for values in (1);"
      "create table p2 partition of p for values in (2); insert into p values (1), (2)");
  target.sql("create table p (id bigint)");
  load();
  wait();
  CHECK_THAT(home.attempt({"reload", "flow", "p1"}).err, Contains("also holds the rows of public.p2"));
  target.sql("delete from p where id = 2; insert into p values (3)");
  CHECK(home.attempt({"verify", "flow", "--repair"}).status == 0);
  home.cairn({"reload", "flow", "p"});
  wait();
  CHECK(target.sql("select id from p order by 1") == "1\n2");
}

TEST_CASE_METHOD(Pair, "an index that cannot be built stops Replicat, and the rest is built once that is mended") {
  source.sql(
      "create table parent (id int primary key); create table child (id int references parent); create index on child "
      "(id);"
      "set session_replication_role = replica; insert into child values (1)");
  load();
  CHECK_THAT(failure(), Contains("violates foreign key constraint") && Contains("under the same name"));
  target.sql("alter table child add constraint child_id_fkey foreign key (id) references parent not valid");
  home.cairn({"start", "flow"});
  expect_equal();
  CHECK(target.sql("select count(*) from pg_indexes where schemaname = 'public'") == "2");
}

TEST_CASE_METHOD(Pair, "the target's sequences are never behind its rows, and never move back") {
  on_both(R"(create table t (id serial, down int generated always as identity (increment -1));
             create table p (id bigint generated by default as identity) partition by range (id);
             create table p1 partition of p default; create sequence alone; create sequence ahead)");
  target.sql("select setval('ahead', 500)");
  start();
  // Explicit values leave the source's sequences alone, so only the rows can have moved the target's.
  source.sql("insert into t overriding system value values (70, -70), (60, -60); insert into p values (90)");
  wait();
  CHECK(target.sql("select nextval('t_id_seq'), nextval('t_down_seq'), nextval('p_id_seq')") == "71|-71|91");

  source.sql("select setval('ahead', 5), setval('alone', 42)");
  eventually("a sequence follows by itself", [&] { return target.sql("select last_value from alone") == "42"; });
  CHECK(target.sql("select last_value from ahead") == "500");
  CHECK_THAT(sandbox::run_checked(home.command("cairn-logdump", {"flow"})), Contains("public.alone has issued 42"));
}

TEST_CASE_METHOD(Pair, "a snapshot and its CSN serve a load by other means") {
  on_both("create table t (id serial primary key)");
  start();
  home.shell("STOP flow_rp");
  Writers writers(source, {"-R", "500"}, "insert into t default values");
  eventually("there are rows", [&] { return source.sql("select count(*) > 20 from t") == "t"; });
  const std::string said =
      home.cairn({"snapshot", "flow", "--", "sh", "-c",
                  R"sh("$0/pg_dump" -a -t t --snapshot "$CAIRN_SNAPSHOT" "$1" | "$0/psql" -Xqo /dev/null "$2")sh",
                  sandbox::postgres_folder(), source.url(), target.url()});
  CHECK(target.sql("select count(*) > 20 from t") == "t");
  home.shell("START flow_rp, AFTERCSN " + said.substr(said.find("csn ") + 4));
  writers.stop();
  expect_equal();
}

}  // namespace cairn::test
