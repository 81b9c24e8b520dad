// Filters and column mapping, with the loads, comparisons and schema changes that follow them.
#include <random>

#include "mapped.h"

namespace cairn::test {
namespace {

constexpr const char* kLarge = "(select string_agg(md5(g::text), '') from generate_series(1, 500) g)";

std::string random_changes(std::mt19937& random, int count) {
  std::string sql;
  for (int i = 0; i < count; ++i) {
    const auto key = random() % 40;
    const auto other = random() % 40;
    const std::string statements[] = {
        fmt::format("insert into t values ({}, 'r{}', {}.{:02}, {}, 's{}') on conflict do nothing", key, other % 3,
                    random() % 200, other, other % 2 == 0 ? kLarge : "null", key),
        fmt::format("update t set region = 'r{}' where id = {}", other % 3, key),
        fmt::format("update t set amount = nullif({}, 7) * 5 where id between {} and {} + 3", other, key, key),
        fmt::format("update t set id = {0} where id = {1} and not exists (select from t where id = {0})", other, key),
        fmt::format("delete from t where id = {} and {}", key, other < 20)};
    sql += statements[random() % 5] + (random() % 3 == 0 ? "; commit;" : ";");
  }
  return "do $$ begin " + sql + " end $$";
}

}  // namespace

TEST_CASE_METHOD(Mapped, "rows enter and leave a filter whole, and the target equals what SQL makes of the source") {
  const std::string where = "WHERE (region <> 'r0' AND amount > 20)";
  const std::string columns =
      "COLMAP (USEDEFAULTS, no = id + 1000, cents = amount * 100, label = @STRCAT (region, @STRLEN (body)))";
  const auto [seed, in_extract, keyed, options] =
      GENERATE(table<unsigned, bool, bool, std::string>({{1, false, true, ""},
                                                         {2, true, true, "GROUPTRANSOPS 5\n"},
                                                         {3, false, false, ""},
                                                         {4, false, true, "REPERROR (23514, DISCARD)\n"}}));
  source.sql("create table t (id int primary key, region text, amount numeric(8, 2), body text, secret text)");
  target.sql(
      fmt::format("create table u (no int {}, cents bigint, label text, body text)", keyed ? "primary key" : ""));
  std::mt19937 random(seed);
  source.sql(random_changes(random, 60));
  start_with(fmt::format("{}MAP public.t, TARGET public.u, {} {};", options, in_extract ? "" : where, columns),
             fmt::format("TABLE public.t, COLSEXCEPT (secret) {};", in_extract ? where : ""));
  home.cairn({"reload", "flow", "public.t"});
  for (int round = 0; round < 4; ++round) {
    as_backlog([&] { source.sql(random_changes(random, 80)); });
    CHECK(rows("select no, cents, label, md5(body) from u") ==
          rows_in(source,
                  "select id + 1000, (amount * 100)::int8, region || length(body), md5(body) from t where region <> "
                  "'r0' and amount > 20"));
  }
  CHECK(home.status("flow_rp").fallbacks == 0);
  CHECK_THAT(home.cairn({"verify", "flow"}), Contains("equal"));
  target.sql("update u set cents = cents + 1 where no = (select min(no) from u)");
  CHECK(home.attempt({"verify", "flow"}).status == 1);
  CHECK_THAT(home.cairn({"verify", "flow", "--repair"}), Contains(": equal"));
  home.cairn({"remove", "flow", "--force"});
  CHECK(source.sql("select relreplident from pg_class where relname = 't'") == "d");
}

TEST_CASE_METHOD(Mapped, "a mapped load under writes ends equal through kills, while a history gets each change once") {
  source.sql(R"(create table t (id int primary key, v int, turns int, pad text); 
                insert into t select g, g % 10, 0, repeat(md5(g::text), 8) from generate_series(1, 40000) g)");
  target.sql(
      "create table u (site text, no int, w int, primary key (site, no)); insert into u values ('other', 1, 1); create "
      "table log (id int, turns int); insert into log values (0, 0)");
  start_with(R"(MAP public.t, TARGET public.u, WHERE (v < 8), COLMAP (site = 'here', no = id, w = v * turns);
                IGNOREINSERTS
                MAP public.t, TARGET public.log, INSERTALLRECORDS, COLS (id, turns);)",
             "TABLE public.t, COLSEXCEPT (pad), WHERE (id > 100);");
  Writers writers(source, {"-R", "300"},
                  "\\set id random(101, 40000)\nupdate t set v = (v + 3) % 10, turns = turns + 1 where id in (:id, :id "
                  "/ 100 + 101);");
  home.cairn({"reload", "flow", "public.t", "--rate", "3MB"});
  for (const auto& [percent, group] : {std::pair{20U, "flow_ex"}, {45U, "flow_rp"}, {70U, "flow_ex"}}) {
    eventually("the load has come far enough", [&, share = percent] {
      const auto load = home.status("flow_rp").load;
      return load && load->total_bytes > 0 && 100 * load->bytes >= share * load->total_bytes;
    });
    home.kill(group);
    home.cairn({"start", "flow"});
  }
  CHECK_THAT(home.cairn({"verify", "flow"}), Contains("equal"));
  writers.stop();
  CHECK(rows("select no, w from u where site = 'here'") ==
        rows_in(source, "select id, v * turns from t where id > 100 and v < 8"));
  CHECK(rows("select id, turns from log where id > 0") ==
        rows_in(source, "select id, generate_series(1, turns) from t"));
  CHECK(rows("select no from u where site = 'other'") == "(1)");
  CHECK_THAT(home.report("flow_ex"), Contains("replacing the rows of"));
}

TEST_CASE_METHOD(Mapped,
                 "new tables and partitions get the clauses, and the logging, of the statement that matches them") {
  on_both(
      "create table t (id int primary key, tenant int) partition by range (id); create table t1 partition of t for "
      "values from (0) to (10)");
  const std::string where = ", WHERE (tenant = 1);";
  const bool in_extract = GENERATE(false, true);
  start_with("MAP public.*, TARGET public.*" + (in_extract ? ";" : where),
             "TABLE public.*" + (in_extract ? where : ";"));
  source.sql(
      R"(create table t2 partition of t for values from (10) to (20); create table u (id int, tenant int); commit; alter table u add primary key (id);
      insert into t values (1, 1), (2, 2), (11, 1), (12, 2); insert into u table t; update t set tenant = 3 - tenant; update u set tenant = 3 - tenant)");
  CHECK(rows("t") == "(2,1) (12,1)");
  CHECK(rows("u") == "(2,1) (12,1)");
  CHECK_THAT(home.cairn({"verify", "flow"}), Contains("equal"));
}

TEST_CASE_METHOD(Mapped, "a missing value leaves a column to its default, or as it is") {
  source.sql("create table t (id int primary key, v int, a text, b text)");
  target.sql("create table t (id int primary key, word text default 'none', joined int)");
  start_with(
      "MAP public.t, TARGET public.t, COLMAP (id = id, word = @CASE (v, 1, 'one', 2, 'two'), joined = @STRLEN (@STRCAT "
      "(a, b)));");
  source.sql(fmt::format(
      "insert into t select g, g % 3, 'a', case g when 1 then {} else 'b' end from generate_series(1, 2000) g",
      kLarge));
  wait();
  source.sql("update t set v = 0, a = 'aa' where id = 1");
  CHECK(rows("select * from t where id <= 3") == "(1,one,16002) (2,two,2) (3,none,2)");
  CHECK(rows("select word, count(*) from t group by 1") == "(none,666) (one,667) (two,667)");
}

TEST_CASE_METHOD(Mapped, "sources that share a target are truncated, reloaded, repaired and altered one by one") {
  source.sql(
      "create table eu (id int primary key, v int); create table us (like eu including all); insert into eu values (1, "
      "1); insert into us values (1, 2)");
  target.sql(
      "create table sale (region text, id int, v bigint, primary key (region, id)); insert into sale values ('own', 1, "
      "0)");
  start_with(
      "MAP public.eu, TARGET public.sale, COLMAP (USEDEFAULTS, region = 'eu');\nMAP public.us, TARGET public.sale, "
      "COLMAP (USEDEFAULTS, region = 'us');");
  home.cairn({"reload", "flow", "public.eu"});
  home.cairn({"reload", "flow", "public.us"});
  source.sql("truncate eu; insert into eu values (2, 3); update us set v = 4");
  CHECK(rows("sale") == "(eu,2,3) (own,1,0) (us,1,4)");
  target.sql("update sale set v = 9 where region = 'us'; insert into sale values ('eu', 1, 9)");
  home.cairn({"verify", "flow", "--repair"});
  source.sql("alter table us alter v type bigint using v * 2; drop table eu");
  CHECK(rows("sale") == "(eu,2,3) (own,1,0) (us,1,8)");
}

TEST_CASE_METHOD(Mapped, "one source feeds several targets, and each follows its schema changes") {
  source.sql("create table t (id int primary key, kind text, v int)");
  target.sql(
      R"(create table t (id int primary key, kind text, v int); create schema dw; create table dw.t (id int primary key, amount int);
                create table sorted (id int primary key, bin text))");
  start_with(GENERATE(as<std::string>(), "", "HANDLECOLLISIONS") + R"(
      MAP public.t, TARGET public.t;
      MAP public.t, TARGET dw.t, COLSEXCEPT (kind), COLMAP (USEDEFAULTS, amount = v);
      ALLOWDUPTARGETMAP
      MAP public.t, TARGET public.sorted, WHERE (kind = 'a'), COLMAP (id = id, bin = 'first');
      MAP public.t, TARGET public.sorted, WHERE (kind = 'b'), COLMAP (id = id, bin = 'second');)");
  source.sql(
      R"(insert into t values (1, 'b', 5), (2, 'a', 6); update t set kind = case kind when 'a' then 'b' else 'a' end;
                alter table t add note text default 'n'; create index by_note on t (note); alter table t alter kind set not null;
                alter table t alter v type int using v + 1; insert into t values (3, 'c', 0, 'm'))");
  CHECK(rows("t") == "(1,a,6,n) (2,b,7,n) (3,c,0,m)");
  CHECK(rows("dw.t") == "(1,6,n) (2,7,n) (3,0,m)");
  CHECK(rows("sorted") == "(1,first) (2,second)");
  CHECK(rows("select schemaname from pg_indexes where indexname = 'by_note'") == "(dw) (public)");
  CHECK_THAT(home.cairn({"verify", "flow"}), Contains("3 tables") && Contains("equal"));
}

TEST_CASE_METHOD(Mapped, "a keyless row is found by the values that its source decides") {
  on_both("create table t (v int, op text)");
  const std::string stamp = ", COLMAP (USEDEFAULTS, op = @GETENV ('GGHEADER', 'OPTYPE'));";
  const bool in_extract = GENERATE(false, true);
  start_with("MAP public.t, TARGET public.t" + (in_extract ? ";" : stamp),
             "TABLE public.t" + (in_extract ? stamp : ";"));
  source.sql(
      "insert into t values (1), (1), (2), (3); update t set v = 4 where ctid = '(0,1)'; delete from t where v = 2");
  CHECK(rows("t") == "(1,INSERT) (3,INSERT) (4,UPDATE)");
}

TEST_CASE_METHOD(Mapped, "each switch has its effect on the statements after it") {
  const auto [switches, clauses, expected] = GENERATE(table<std::string, std::string, std::string>({
      {"IGNOREDELETES", "", "(1,b,UPDATE) (2,c,INSERT)"},
      {"IGNOREUPDATES", "", "(1,a,INSERT)"},
      {"IGNOREINSERTS\nINSERTALLRECORDS", "", "(1,b,UPDATE) (2,c,DELETE)"},
      {"INSERTUPDATES", "", "(1,a,INSERT) (1,b,UPDATE)"},
      {"INSERTDELETES", "", "(1,b,UPDATE) (2,c,DELETE) (2,c,INSERT)"},
      {"UPDATEDELETES", "", "(1,b,UPDATE) (2,c,DELETE)"},
      {"GETUPDATEBEFORES", "INSERTALLRECORDS", "(1,a,INSERT) (1,a,UPDATE) (1,b,UPDATE) (2,c,DELETE) (2,c,INSERT)"},
      {"", "FILTER (ON DELETE, v = 'x'), FILTER (IGNORE INSERT, IGNORE DELETE, @BEFORE (v) = v)",
       "(1,a,INSERT) (2,c,INSERT)"},
      {("IGNOREINSERTS\nIGNOREUPDATES\nIGNOREDELETES\nINSERTALLRECORDS\nINSERTUPDATES\nINSERTDELETES\nUPDATEDELETES\nGE"
        "TUPDATEBEFORES\nGETINSERTS\nGETUPDATES\n"
        "GETDELETES\nNOINSERTALLRECORDS\nNOINSERTUPDATES\nNOINSERTDELETES\nNOUPDATEDELETES\nIGNOREUPDATEBEFORES"),
       "", "(1,b,UPDATE)"},
  }));
  source.sql("create table t (id int primary key, v text)");
  target.sql("create table t (id int, v text, op text)");
  start_with(fmt::format(
      "{}\nMAP public.t, TARGET public.t, {} KEYCOLS (id), COLMAP (USEDEFAULTS, op = @GETENV ('GGHEADER', 'OPTYPE'));",
      switches, clauses));
  source.sql("insert into t values (1, 'a'), (2, 'c'); update t set v = 'b' where id = 1; delete from t where id = 2");
  CHECK(rows("t") == expected);
}

TEST_CASE_METHOD(Mapped, "an Extract's switches keep changes out of the trail, or have whole rows logged") {
  on_both(
      "create table a (id int primary key, v int); create table b (like a including all); create table c (like a "
      "including all)");
  start_with("MAP public.*, TARGET public.*;",
             fmt::format("IGNORETRUNCATES\nTABLE public.a;\nGETTRUNCATES\nIGNOREDELETES\nTABLE "
                         "public.b;\nGETDELETES\n{}",
                         GENERATE("LOGALLSUPCOLS; TABLE public.c;", "NOCOMPRESSUPDATES; TABLE public.c;",
                                  "NOCOMPRESSDELETES; TABLE public.c;", "GETUPDATEBEFORES; TABLE public.c;",
                                  "TABLE public.c, GETBEFORECOLS (ON UPDATE ALL);")));
  source.sql(
      "insert into a values (1, 1); insert into b values (1, 1); truncate a, b; insert into b values (2, 2); delete "
      "from b");
  CHECK(rows("a") + rows("b") == "(1,1)(2,2)");
  CHECK(rows_in(source,
                "select relname from pg_class where relreplident = 'f' and relnamespace = 'public'::regnamespace") ==
        "(c)");
}

TEST_CASE_METHOD(Mapped,
                 "a history table gets every change in order, and keeps them through reloads and schema changes") {
  source.sql("create table t (id int primary key, v int, old text); insert into t values (0, 0, '')");
  target.sql(
      "create table t (id int primary key, v int, old text); create table log (n serial, id int, v int, old text, csn "
      "pg_lsn, place int, at timestamptz)");
  start_with(R"(GROUPTRANSOPS 50
      MAP public.t, TARGET public.t;
      MAP public.t, TARGET public.log, INSERTALLRECORDS, COLMAP (USEDEFAULTS, csn = @GETENV ('TRANSACTION', 'CSN'),
          place = @GETENV ('GGHEADER', 'LOGPOSITION'), at = @GETENV ('GGHEADER', 'COMMITTIMESTAMP'));)");
  home.cairn({"reload", "flow", "public.t"});
  wait();
  as_backlog([&] {
    source.sql(
        "do $$ begin for i in 1 .. 900 loop update t set v = i; if i % 3 = 0 or i > 700 then commit; end if; end loop; "
        "end $$");
  });
  const std::string in_order =
      "select count(*), count(*) filter (where v + 1 = by_serial and v + 1 = by_place and at > now() - interval '1 "
      "hour')"
      " from (select *, rank() over (order by n) by_serial, rank() over (order by csn, place) by_place from log) l";
  CHECK(rows(in_order) == "(901,901)");
  CHECK_THAT(home.attempt({"reload", "flow", "public.t"}).err, Contains("public.log on the target is not loaded"));
  source.sql(
      "alter table t add w int not null default 5; alter table t drop old; alter table t alter v type bigint using v + "
      "1; truncate t");
  CHECK(rows(in_order) == "(901,901)");
  source.sql("insert into t values (1, 1, 6); delete from t");
  CHECK(rows("select count(w), count(old) from log") == "(2,901)");
  CHECK_THAT(home.cairn({"verify", "flow"}), Contains("no copies of the source's rows: public.log"));
}

TEST_CASE_METHOD(Mapped, "SQLEXEC runs in order inside the transaction, and its results fill columns and filters") {
  source.sql("create table t (id int primary key, code text)");
  target.sql(R"(create table t (id int primary key, name text default 'unknown', earlier int, twice int);
      create table codes (code text, name text); insert into codes values ('a', 'Ann'), ('b''; --', 'Bo'), ('x', 'out');
      create table seen (id int);
      create procedure note(given int, out doubled int) language sql as 'insert into seen values (given) returning 2 * id')");
  start_with(R"(MAP public.t, TARGET public.t,
      SQLEXEC (ID look, QUERY 'select name from codes' "where code::text = :c and name <> ':c'", PARAMS (c = code), BEFOREFILTER),
      SQLEXEC (ID so_far, QUERY 'select count(*) from t where id < ?', PARAMS (p1 = id)),
      SQLEXEC (SPNAME note, PARAMS (given = id)),
      SQLEXEC (ID broken, QUERY 'select 1 / 0', NOPARAMS, ERROR REPORT),
      FILTER (@COLTEST (look.name, MISSING) OR look.name <> 'out'),
      COLMAP (id = id, name = @GETVAL (look.name), earlier = so_far.count, twice = note.doubled);)");
  source.sql("insert into t values (1, 'a'), (2, 'x'), (3, 'b''; --'), (4, null)");
  CHECK(rows("t") == "(1,Ann,0,2) (3,Bo,1,6) (4,unknown,2,8)");
  source.sql("update t set code = 'none' where id = 1");
  CHECK(rows("select name from t where id = 1") == "()");
  CHECK(rows("seen") == "(1) (1) (3) (4)");
  CHECK_THAT(home.report("flow_rp"), Contains("SQLEXEC broken failed"));
  target.sql("alter table seen add check (id < 9)");
  source.sql("insert into t values (5, 'a'), (9, 'a')");
  CHECK_THAT(failure(), Contains("SQLEXEC note failed") && Contains("seen_id_check"));
  CHECK(rows_in(target, "table seen") == "(1) (1) (3) (4)");
}

TEST_CASE_METHOD(Mapped, "arithmetic agrees with PostgreSQL's, for values that come by load and by log") {
  source.sql(R"(create table t (id int primary key, a numeric, b numeric, f float8); select setseed(0.5);
      create procedure fill(first int) language sql as $$ insert into t select g, round((random() - 0.5)::numeric * 10 ^ (g % 30)::numeric, g % 7),
          round((random() + 0.5)::numeric * 7 ^ (g % 20)::numeric, g % 5 + 1), 2 ^ (g % 80 - 30) from generate_series(first, first + 499) g $$; call fill(1))");
  target.sql(
      "create table t (id int primary key, total numeric, product numeric, rest numeric, quotient numeric(60, 10), "
      "less bool, half float8)");
  start_with(
      "MAP public.t, TARGET public.t, COLMAP (id = id, total = a + b, product = a * -b, rest = a \\ b, quotient = a / "
      "b, less = a < b, half = f / 2);");
  home.cairn({"reload", "flow", "public.t"});
  source.sql("call fill(501)");
  CHECK(rows("t") == rows_in(source,
                             "select id, a + b, a * -b, a % b, round(a::numeric(99, 50) / b, 10), a < b, "
                             "(f::text::numeric * 0.5)::float8 from t"));
  CHECK_THAT(home.cairn({"verify", "flow"}), Contains("equal"));
}

TEST_CASE_METHOD(Mapped, "a load task copies through both files' clauses, and tells where changes take over") {
  source.sql(
      "create table t (id int primary key, v int, secret text); insert into t select g, g, 'HUSH' from "
      "generate_series(1, 50000) g");
  target.sql("create table u (id int primary key, w int check (w <> 40))");
  const std::string map = "MAP public.t, TARGET public.u, COLMAP (USEDEFAULTS, w = v * 2);";
  start_with(map);
  home.shell("STOP flow_rp");
  source.sql("update t set v = 0 where id = 2");
  home.write_parameters("init",
                        "SOURCEISTABLE\nEXTRACT init\nUSERIDALIAS flow_source\nRMTHOST dw, MGRPORT 7809\nRMTTASK "
                        "REPLICAT, GROUP fill\nTABLE public.t, WHERE (id \\ 2 = 0);");
  home.write_parameters(
      "fill", "REPLICAT fill\nSPECIALRUN\nEND RUNTIME\nUSERIDALIAS flow_target\nREPERROR (DEFAULT, DISCARD)\n" + map);
  const std::string said =
      home.shell("ADD EXTRACT init, SOURCEISTABLE\nADD REPLICAT fill, SPECIALRUN\nSTART EXTRACT init");
  CHECK_THAT(said, Contains("copied 24,999 rows") && Contains("1 discarded"));
  CHECK_THAT(read_file(home.deployment().home() / "dirrpt/fill.dsc"), Contains(R"({"id":"20","w":"40"})"));
  source.sql("update t set v = 1 where id = 4");
  const std::size_t csn = said.find("CSN ") + 4;
  home.shell("START flow_rp, AFTERCSN " + said.substr(csn, said.find(';') - csn));
  CHECK(rows("select * from u where id < 7") == "(2,0) (4,2) (6,12)");
  CHECK_THAT(home.shell("INFO ALL\nINFO init\nDELETE init\nDELETE fill"), !Contains("FILL  ") && Contains("INIT"));
}

}  // namespace cairn::test
