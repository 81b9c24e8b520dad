// Exceptions tables, retries, whole transactions that are set aside, and the discard file.
#include "mapped.h"

namespace cairn::test {
namespace {

constexpr const char* kDetails =
    R"(COLMAP (USEDEFAULTS, op = @GETENV ('LASTERR', 'OPTYPE'), state = @GETENV ('LASTERR', 'DBERRNUM'),
    kind = @GETENV ('LASTERR', 'ERRTYPE'), message = @GETENV ('LASTERR', 'DBERRMSG')))";

struct Excepted : Mapped {
  Excepted() {
    source.sql("create table t (id int primary key, v int); create table other (id int primary key)");
    target.sql(R"(create table t (id int primary key, v int check (v < 100)); create table other (id int primary key);
                  create table failed (id int check (id < 50), v int, op text, state text, kind text, message text))");
  }
  std::string discards() const {
    return rows("select target_table, operation, sqlstate from cairn.checkpoint_discards");
  }
  std::string discard_file(const std::string& name) const {
    const Path path = home.deployment().home() / name;
    return exists(path) ? read_file(path) : "";
  }
};

}  // namespace

TEST_CASE_METHOD(Excepted, "a row that fails goes to its exceptions table with the error, or else as DEFAULT2 says") {
  const std::string map =
      "MAP public.t, TARGET public.t, FILTER (ON INSERT, v <> 13, RAISEERROR 21000), COLMAP (id = id, v = 1000 / v * v "
      "/ 1000 * v)";
  start_with("REPERROR (DEFAULT, EXCEPTION)\nREPERROR (DEFAULT2, DISCARD)\n" +
             fmt::format(fmt::runtime(GENERATE(
                             "{}, MAPEXCEPTION (TARGET public.failed, INSERTALLRECORDS, {});",
                             "{};\nMAP public.t, TARGET public.failed, {}, EXCEPTIONSONLY, INSERTALLRECORDS;")),
                         map, kDetails));
  source.sql("insert into t values (1, 1), (2, 200), (3, 13), (4, 0), (60, 200); delete from t where id = 2");
  CHECK(rows("t") == "(1,1)");
  CHECK(rows("select id, v, op, state, kind from failed") ==
        "(2,200,INSERT,23514,DB) (2,,DELETE,02000,DB) (3,13,INSERT,21000,MAP) (4,0,INSERT,22000,MAP)");
  CHECK_THAT(rows("select message from failed where id = 4"), Contains("divides by zero"));
  CHECK(discards() == "(public.t,insert,23514)");
}

TEST_CASE_METHOD(Excepted, "a value that cannot be computed stops Replicat at its transaction, with the row") {
  start_with("MAP public.t, TARGET public.t, COLMAP (id = id, v = 10 / v);");
  as_backlog([&] { source.sql("insert into t values (1, 5); commit; insert into t values (2, 1), (3, 0)"); });
  CHECK_THAT(failure(), Contains("flow_rp.prm:3: cannot compute v for row (id = 3)") && Contains("CSN"));
  CHECK(rows_in(target, "table t") == "(1,2)");
}

TEST_CASE_METHOD(Excepted, "a whole transaction is set aside, however large, and its neighbours are applied") {
  const bool excepted = GENERATE(false, true);
  start_with(
      fmt::format("GROUPTRANSOPS 10\nREPERROR (DEFAULT, {})\nMAP public.t, TARGET public.t, MAPEXCEPTION (TARGET "
                  "public.failed, {});\nMAP public.other, TARGET public.other;",
                  excepted ? "TRANSEXCEPTION" : "TRANSDISCARD", kDetails));
  as_backlog([&] {
    source.sql(
        R"(insert into t values (1, 1); commit; insert into other values (1); insert into t select g, g * 4 from generate_series(2, 31) g; commit;
                  insert into t values (40, 1))");
  });
  CHECK(rows("t") + rows("other") == "(1,1) (40,1)");
  CHECK(rows("select count(*) from failed") == (excepted ? "(30)" : "(0)"));
  CHECK(home.status("flow_rp").discards == (excepted ? 1 : 31));
}

TEST_CASE_METHOD(Excepted, "a transaction is tried again as often as the rule allows") {
  start_with(
      fmt::format("REPERROR (1403, {} MAXRETRIES 500, DELAYCSECS 5)\nREPERROR (1, RETRYOP, MAXRETRIES 2 DELAYSECS "
                  "0)\nMAP public.*, TARGET public.*;",
                  GENERATE("RETRYOP", "TRANSABORT")));
  source.sql("insert into t values (1, 1)");
  wait();
  target.sql("delete from t");
  source.sql("update t set v = 2");
  eventually("it has tried again", [&] { return Contains("2 of 500").match(home.report("flow_rp")); });
  target.sql("insert into t values (1, 1), (2, 2)");
  CHECK(rows("t") == "(1,2) (2,2)");
  source.sql("insert into t values (2, 2)");
  CHECK_THAT(failure(), Contains("CAIRN-5002"));
  CHECK_THAT(home.report("flow_rp"), Contains("2 of 2") && !Contains("3 of 2"));
}

TEST_CASE_METHOD(Excepted, "a retry copies a discarded row that differs only in a column which cannot be compared") {
  start_with(
      "REPERROR (DEFAULT, DISCARD)\nMAP public.t, TARGET public.t, COLMAP (id = id, v = @CASE (v, 1, 10, 2, 200));");
  source.sql("insert into t values (1, 1)");
  wait();
  source.sql("update t set v = 2");
  CHECK(rows("t") == "(1,10)");
  target.sql("alter table t drop constraint t_v_check");
  home.cairn({"discards", "flow", "--retry"});
  CHECK(rows("t") == "(1,200)");
}

TEST_CASE_METHOD(Excepted, "the discard file has each discard once, as it was mapped") {
  const bool appends = GENERATE(false, true);
  const std::string name = appends ? "dirrpt/own.dsc" : "dirrpt/flow_rp.dsc";
  start_with(fmt::format("{}\nREPERROR (DEFAULT, DISCARD)\nMAP public.t, TARGET public.t, COLMAP (id = id, v = v + 1);",
                         appends ? "DISCARDFILE ./dirrpt/own.dsc, APPEND, MEGABYTES 1" : ""));
  source.sql("insert into t values (1, 111)");
  eventually("the file has it", [&] { return Contains(R"({"id":"1","v":"112"})").match(discard_file(name)); });
  as_backlog([&] { source.sql("insert into t values (2, 222)"); });
  eventually("the file has the next", [&] { return Contains("223").match(discard_file(name)); });
  CHECK(discard_file(name).rfind("Discard 1,") == 0);

  target.sql("alter table t drop constraint t_v_check");
  home.cairn({"discards", "flow", "--retry"});
  CHECK(rows("t") == "(1,112) (2,223)");
  CHECK(discard_file(name).empty() != appends);
}

}  // namespace cairn::test
