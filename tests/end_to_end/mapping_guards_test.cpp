// What a mapping must never let through, or lose.
#include "mapped.h"

namespace cairn::test {

TEST_CASE_METHOD(Mapped,
                 "what Extract excludes or masks is in no trail, whether it comes by change, load or schema change") {
  source.sql(R"(create table t (id int primary key, tier text, card text, mail text);
                insert into t values (1, 'open', 'HUSH', 'HUSH@a'), (2, 'HUSH', 'HUSH', 'HUSH'))");
  target.sql("create table t (id int primary key, tier text, mail text, host text)");
  home.shell("CREATE SUBDIRS");
  replace_file(home.deployment().home() / "dirprm/mask.key", "0123456789abcdef\n");
  start_with("MAP public.t, TARGET public.t, COLMAP (USEDEFAULTS, host = @TOKEN ('TK-BY'));",
             "PURGEOLDEXTRACTS MINKEEPDAYS 1\nTABLE public.t, COLSEXCEPT (card), FILTER (@STREQ (tier, 'open')), &\n"
             "COLMAP (USEDEFAULTS, mail = @HMAC (mail, 'dirprm/mask.key', 6)), TOKENS (TK-BY = @STRCAT (@GETENV "
             "('GGHEADER', 'OPTYPE'), id));");
  home.cairn({"reload", "flow", "public.t"});
  wait();
  source.sql(
      R"(insert into t values (3, 'open', 'HUSH', 'HUSH@a'), (4, 'HUSH', '', ''); update t set tier = 'HUSH' where id = 3;
                update t set tier = 'open', mail = 'HUSH@a' where id = 2;
                alter table t alter card set default 'HUSH', add note text default 'n'; create index on t (card);
                alter table t add check (mail <> 'HUSH' and length(mail) <> 6 or mail like '%@%') not valid;
                alter table t alter card type varchar(9) using 'HUSH' || id; update t set note = 'm' where id = 2)");
  CHECK(rows("select id, mail, note from t") == "(1,3e4144,n) (2,3e4144,m)");
  CHECK(rows("select host from t where id = 2") == "(UPDATE2)");
  CHECK_THAT(dumped_trail(), Contains("3e4144") && !Contains("HUSH"));
  CHECK_THAT(home.cairn({"verify", "flow"}), Contains("Not compared in public.t") && Contains("host"));

  source.sql(GENERATE("alter table t rename card to pan", "alter table t rename to u; update u set card = 'HUSH'"));
  CHECK_THAT(failure(), Contains("CAIRN-5010") && Contains("start Extract again"));
  CHECK_THAT(dumped_trail(), !Contains("pan") && !Contains("HUSH"));
}

TEST_CASE_METHOD(Mapped, "a misspelt excluded column, or a lost key, stops a group before anything gets through") {
  on_both("create table t (id int primary key, card text)");
  CHECK_THAT(error_of([&] { start_with("MAP public.*, TARGET public.*;", "TABLE public.*, COLSEXCEPT (cart);"); }),
             Contains("has a column cart"));
  write("MAP public.*, TARGET public.*;", "TABLE public.t, COLS (card);");
  home.shell("START *");
  source.sql("insert into t values (1, 'a')");
  CHECK_THAT(failure(), Contains("could not be found without id"));
}

TEST_CASE_METHOD(
    Mapped, "a change that was logged without the values that a filter needs stops Replicat, and a reload cures it") {
  on_both("create table t (id int primary key, v int); insert into t values (1, 1), (2, 9)");
  start_with("MAP public.t, TARGET public.t;");
  as_backlog([&] {
    source.sql("update t set v = 9 where id = 1; update t set v = 1 where id = 2");
    write("MAP public.t, TARGET public.t, WHERE (v > 5);");
  });
  CHECK_THAT(failure(), Contains("needs v of public.t") && Contains("cairn reload flow public.t"));
  home.cairn({"reload", "flow", "public.t"});
  source.sql("update t set v = 7 where id = 2");
  CHECK(rows("t") == "(1,9) (2,7)");
}

TEST_CASE_METHOD(Mapped, "repairing one table leaves alone what others have put into a target that it shares") {
  source.sql("create table a (id int primary key, v int); create table b (like a including all)");
  target.sql("create table own (no int primary key, v int); create table shared (gid text primary key, id int, v int)");
  start_with(R"(MAP public.a, TARGET public.own, COLMAP (no = id + 1, v = v);
      MAP public.a, TARGET public.shared, COLMAP (USEDEFAULTS, gid = @STRCAT ('a', id));
      MAP public.b, TARGET public.shared, COLMAP (USEDEFAULTS, gid = @STRCAT ('b', id));)");
  source.sql("insert into a values (1, 1); insert into b values (1, 2)");
  wait();
  for (const char* damage : {"update own set v = 0", "update shared set v = 0 where gid = 'a1'"}) {
    target.sql(damage);
    home.cairn({"verify", "flow", "--repair"});
    CHECK(rows("own") + rows("shared") == "(2,1)(a1,1,1) (b1,1,2)");
  }
}

TEST_CASE_METHOD(Mapped, "a range of a table is never truncated whole, and an archive keeps what the source drops") {
  on_both("create table t (id int primary key); create table archive (id int primary key)");
  const bool in_extract = GENERATE(false, true);
  const auto statements = [](const std::string& each, bool has_clauses) {
    return fmt::format(fmt::runtime(each), "t", has_clauses ? ", FILTER (@RANGE (1, 2));\nIGNOREDELETES\n" : ";\n") +
           fmt::format(fmt::runtime(each), "archive", ";");
  };
  start_with(statements("MAP public.{0}, TARGET public.{0}{1}", !in_extract),
             statements("TABLE public.{}{}", in_extract));
  source.sql(
      "insert into t select generate_series(1, 1000); insert into archive values (1); truncate archive; drop table "
      "archive");
  CHECK(rows("select count(*) between 400 and 600 from t") + rows("archive") == "(t)(1)");
  source.sql("truncate t");
  CHECK_THAT(failure(), Contains("cannot apply the TRUNCATE"));
}

TEST_CASE_METHOD(Mapped, "a TABLE that wins does not let through what another keeps out") {
  on_both("create table t (id int primary key, card text); create table plain (id int primary key)");
  start_with("MAP public.*, TARGET public.*;",
             fmt::format("TABLE public.*, {};\nTABLE public.plain;\nTABLE public.t, KEYCOLS (id);",
                         GENERATE("COLSEXCEPT (card)", "WHERE (card = 'a')")));
  source.sql("insert into plain values (1)");
  CHECK(rows("plain") == "(1)");
  source.sql("insert into t values (1, 'HUSH')");
  CHECK_THAT(failure(), Contains("would let through"));
  CHECK_THAT(dumped_trail(), !Contains("HUSH"));
}

TEST_CASE_METHOD(Mapped, "a table does not slip from under its clauses to a wildcard") {
  on_both(
      "create table cust (id int primary key, card text); create table p (like cust including all) partition by list "
      "(id); create table p1 partition of p default");
  const bool in_extract = GENERATE(false, true);
  const auto mask = [&](const std::string& table) {
    return fmt::format("\n{0} {1}{2}, COLMAP (USEDEFAULTS, card = 'x');", in_extract ? "TABLE" : "MAP", table,
                       in_extract ? "" : ", TARGET " + table);
  };
  const auto use = [&](const std::string& masks) {
    write("MAP public.*, TARGET public.*;" + (in_extract ? "" : masks), "TABLE public.*;" + (in_extract ? masks : ""));
  };
  start_with("MAP public.*, TARGET public.*;");
  use(mask("public.custs"));
  CHECK_THAT(home.attempt({"reload", "flow", "public.cust"}).err, Contains("there is no table public.custs"));
  use(mask("public.cust") + mask("public.p"));
  home.cairn({"reload", "flow", "public.cust"});
  wait();

  const auto [change, heir] =
      GENERATE(table<std::string, std::string>({{"alter table cust rename to buyer", "buyer"},
                                                {"alter table p detach partition p1", "p1"},
                                                {"create table old () inherits (cust)", "old"}}));
  source.sql(fmt::format("{}; insert into {} values (1, 'HUSH')", change, heir));
  CHECK_THAT(failure(), Contains("would let through what this keeps out"));
  use(mask("public.cust") + mask("public.p") + mask("public." + heir));
  home.cairn({"start", "flow"});
  CHECK(rows(heir) == "(1,x)");
}

TEST_CASE_METHOD(Mapped, "a filled table that is attached comes under its parent's filter, rows and all") {
  on_both("create table p (id int primary key, open bool) partition by range (id)");
  const bool in_extract = GENERATE(false, true);
  start_with(in_extract ? "MAP public.*, TARGET public.*;"
                        : "MAP public.*, TARGET public.*; MAP public.p, TARGET public.p, WHERE (open);",
             in_extract ? "TABLE public.*; TABLE public.p, WHERE (open);" : "TABLE public.*;");
  source.sql("create table p1 (like p including all); insert into p1 values (1, true), (2, false)");
  source.sql("alter table p attach partition p1 for values from (0) to (9)");
  CHECK(rows("p") == "(1,t)");
  source.sql("update p set open = not open");
  CHECK(rows("p") == "(2,t)");
}

}  // namespace cairn::test
