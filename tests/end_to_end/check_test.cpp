// What check reports, and that its fixes are enough.
#include <boost/algorithm/string.hpp>

#include "support.h"

namespace cairn::test {
namespace {

// Runs the statements that each obstacle names, on the side that it names. Returns their number.
int apply_fixes(const Pair& pair, const std::string& report) {
  std::vector<std::string> findings;
  boost::iter_split(findings, report, boost::first_finder("\n\n"));
  int fixes = 0;
  for (const std::string& finding : findings) {
    if (!finding.starts_with("OBSTACLE")) continue;
    CAPTURE(finding);
    const std::size_t fix = finding.find("run: ");
    REQUIRE(fix != std::string::npos);
    (Contains("target").match(finding.substr(0, finding.find('\n'))) ? pair.target : pair.source)
        .sql(finding.substr(fix + 5));
    ++fixes;
  }
  return fixes;
}

}  // namespace

TEST_CASE_METHOD(Pair, "each missing privilege is named with the statement that grants it") {
  const bool loads = GENERATE(false, true);
  const std::string owner = loads ? "creator" : "owner";
  const std::string mover = loads ? "loader" : "mover";
  const std::string tables =
      fmt::format("create role {0}; create table t (id serial, v int); alter table t owner to {0}", owner);
  on_both(fmt::format("create role {} login password 'p@ss w''rd'", mover));
  source.sql(tables + "; alter table t enable row level security, force row level security");
  if (!loads) target.sql(tables);
  const auto command = [&](std::vector<std::string> words, const std::string& password) {
    words.insert(words.end(), {source.url(mover + ':' + password), target.url(mover + ':' + password)});
    if (!loads) words.emplace_back("--no-load");
    return home.attempt(words);
  };
  CHECK_THAT(command({"start", "flow"}, "wrong-secret").err,
             Contains("password authentication failed") && Contains("PGPASSWORD") && !Contains("wrong-secret"));
  const std::string password = "p%40ss%20w'rd";
  CHECK_THAT(command({"start", "flow"}, password).err,
             Contains("obstacles stand in the way") && Contains("REPLICATION;"));
  CHECK(leftovers().empty());

  int rounds = 0;
  for (sandbox::Outcome outcome; (outcome = command({"check"}, password)).status != 0; ++rounds) {
    CAPTURE(outcome.out, outcome.err);
    REQUIRE(apply_fixes(*this, outcome.out) > 0);
    REQUIRE(rounds < 2);  // the schema can be examined only once it can be read
  }
  CHECK(rounds > 0);
  const auto started = command({"start", "flow"}, password);
  REQUIRE(started.status == 0);
  source.sql("insert into t (v) values (1); update t set v = 2; truncate t; insert into t (v) values (3)");
  expect_equal();
  for (const std::string& text : {started.out, started.err, home.report("flow_ex"), home.report("flow_rp"),
                                  home.cairn({"status", "--json"}), home.shell("INFO CREDENTIALSTORE")}) {
    CHECK_THAT(text, !Contains("ss w"));
  }
  home.cairn({"remove", "flow", "--force"});
  CHECK(leftovers().empty());
}

TEST_CASE_METHOD(Pair, "check changes nothing, and names all that the log does not carry") {
  source.sql(fmt::format(R"(
      create table keyless as select generate_series(1, 1000); create unlogged table scratch (id int primary key);
      create materialized view summary as select 1; select lo_create(0); create extension hstore version '1.7';
      create role reporter; grant select on keyless to reporter; alter database {} set work_mem = '5MB'; analyze)",
                         source.name()));
  target_cluster().drop_database(target.name());
  target_cluster().create_database(target.name(), "template0 encoding 'LATIN1' locale 'C'");
  const std::string before = source.schema() + target.schema();

  const auto outcome = home.attempt({"check", source.url(), target.url()});

  CHECK(outcome.status == 0);
  for (const char* expected :
       {"no usable key: public.keyless", "unlogged tables: public.scratch", "materialized views: public.summary",
        "large objects: the source has 1", "encoding is UTF8 and the target's LATIN1",
        "collation is C.UTF-8 and the target's C", "hstore has version 1.7",
        "creates these roles on the target: reporter", "not copied: work_mem", "max_slot_wal_keep_size",
        "Load: 2 tables with about", "Trail: ", "Ready to start"}) {
    CHECK_THAT(outcome.out, Contains(expected));
  }
  CHECK(source.schema() + target.schema() == before);
  CHECK(target.sql("select count(*) from pg_roles where rolname = 'reporter'") == "0");
  CHECK(std::filesystem::is_empty(home.deployment().home()));
}

TEST_CASE_METHOD(Pair, "check lists every obstacle at once") {
  source.sql(R"(create table narrow (a int, b int); create table filled (a int); create table rounded (a numeric);
                insert into pg_collation select (jsonb_populate_record(c, '{"oid": 999999, "collname": "only_here"}')).*
                from pg_collation c where collname = 'C';
                create table audited (a int); create rule twice as on insert to audited do also notify x;
                alter table audited enable always rule twice;
                create table sorted (v text collate only_here); create extension hstore; create table tagged (v hstore);
                update pg_extension set extname = 'not_shipped' where extname = 'hstore')");
  target.sql(
      "create table narrow (a int); create table filled as select 1 as a; create table rounded (a numeric(5, 1))");

  const auto outcome = home.attempt({"check", source.url(), target.url()});

  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, Contains("has no column b") && Contains("would alter the source's values") &&
                              Contains("has rows in public.filled") && Contains("lacks these collations: only_here") &&
                              Contains("does not have extension not_shipped") &&
                              Contains("ALTER TABLE public.audited ENABLE RULE twice;") &&
                              Contains("Not ready: 6 obstacles"));
}

TEST_CASE_METHOD(Pair, "roles are created with their members, or everything goes to one owner") {
  source.sql(R"(create role keeper; create role readers; create role analyst login in role readers;
                create table t (id int); alter table t owner to keeper; grant select on t to readers)");
  const std::string rights = "select relowner::regrole, relacl from pg_class where relname = 't'";
  target.sql("create role heir; grant create on schema public to heir");
  load({"--owner", "heir"});
  wait();
  CHECK(target.sql(rights) == "heir|");
  CHECK(target.sql("select count(*) from pg_roles where rolname = 'keeper'") == "0");
  home.cairn({"remove", "flow", "--force"});

  target.sql("drop table t");
  load();
  wait();
  CHECK(target.sql(rights) == source.sql(rights));
  CHECK(target.sql(
            "select rolcanlogin, has_table_privilege(oid, 't', 'select') from pg_roles where rolname = 'analyst'") ==
        "t|t");
}

}  // namespace cairn::test
