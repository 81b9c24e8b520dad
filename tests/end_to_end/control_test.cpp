// Moving, asking and counting groups in the admin shell.
#include <regex>

#include "scripted.h"
#include "tools/admin/groups.h"

namespace cairn::test {
namespace {

struct Running : Scripted {
  Running() {
    start_extract();
    add_replicat("rpshop", "MAP shop.*, TARGET shop.*;");
    home.shell("START rpshop");
  }

  void insert(int id) const { source.sql(fmt::format("insert into shop.item values ({})", id)); }
  void capture(int id) const {
    const std::uint64_t before = home.status("exshop").last.transaction;
    insert(id);
    eventually("it is captured", [&] { return home.status("exshop").last.transaction > before; });
  }
  std::string applied(const std::string& replicat = "rpshop") const {
    wait_for(replicat);
    return target.sql("select string_agg(id::text, ' ' order by id) from shop.item");
  }
  std::string squeezed(const std::string& command) const {
    return std::regex_replace(home.shell(command), std::regex(" +"), " ");
  }
  std::string refusal(const std::string& command) const {
    return error_of([&] { home.shell(command); });
  }
  trail::Trail trail() const { return admin::trail_named(home.deployment(), "ea"); }
};

}  // namespace

TEST_CASE_METHOD(Running, "SKIPTRANSACTION passes over one whole transaction, and keeps it") {
  target.sql("insert into shop.item values (2, 'in the way')");
  insert(1);
  source.sql("insert into shop.item values (2, 'collides'), (3, 'with it')");
  insert(4);
  CHECK(home.attempt({"wait", "rpshop"}).status == 1);

  const std::string said = home.shell("START REPLICAT rpshop, SKIPTRANSACTION");
  CHECK(applied() == "1 2 4");
  std::smatch kept;
  REQUIRE(std::regex_search(said, kept, std::regex("cairn-logdump (.*)")));
  CHECK_THAT(sandbox::run_checked(home.command("cairn-logdump", {kept[1]})),
             Contains("(id=2, name='collides')") && Contains("(id=3, name='with it')") && !Contains("id=4"));
  CHECK_THAT(home.shell("VIEW GGSEVT"), Contains("rpshop abended") && Contains("transaction 2 with CSN"));

  CHECK_THAT(refusal("START rpshop, SKIPTRANSACTION"), Contains("is running"));
  CHECK_THAT(refusal("STOP rpshop\nSTART rpshop, SKIPTRANSACTION"), Contains("no transaction to skip"));
  CHECK_THAT(refusal("START *, SKIPTRANSACTION"), Contains("for one Replicat"));
}

TEST_CASE_METHOD(Running, "ALTER moves a Replicat either way, by time or by place") {
  capture(1);
  const std::string time =
      source.sql("select to_char(clock_timestamp() at time zone 'UTC', 'YYYY-MM-DD HH24:MI:SS.US+00')");
  const trail::Location place = trail().mark().end;
  capture(2);
  CHECK(applied() == "1 2");
  CHECK_THAT(refusal("ALTER REPLICAT rpshop, BEGIN NOW"), Contains("is running"));

  const auto again = [&](const std::string& position) {
    target.sql("truncate shop.item");
    home.shell(fmt::format("STOP rpshop\nALTER REPLICAT rpshop, {}\nSTART rpshop", position));
    return applied();
  };
  CHECK(again("BEGIN " + time) == "2");
  CHECK(again("EXTSEQNO 0, EXTRBA 0") == "1 2");
  CHECK(again(fmt::format("EXTSEQNO {}, EXTRBA {}", place.segment, place.offset)) == "2");

  home.shell("STOP rpshop");
  capture(3);
  CHECK_THAT(refusal("ALTER REPLICAT rpshop, EXTSEQNO 7"), Contains("does not have that position"));
  CHECK_THAT(refusal("ALTER REPLICAT rpshop, BEGIN 2999-01-01"), Contains("in the future"));
  home.shell("ALTER REPLICAT rpshop, BEGIN NOW\nSTART rpshop");
  insert(4);
  CHECK(applied() == "2 4");
  CHECK_THAT(home.shell("VIEW GGSEVT"),
             Contains("2 transactions will be applied again") && Contains("1 transaction will not be applied"));

  target.sql("truncate shop.item");
  replace_file(home.deployment().home() / "other.txt", "REPLICAT late\nUSERIDALIAS tgt\nMAP shop.*, TARGET shop.*;");
  home.shell(fmt::format(
      "ADD REPLICAT late, EXTTRAIL ./dirdat/ea, BEGIN {}, PARAMS other.txt, DESC 'a late one'\nSTART late", time));
  CHECK(applied("late") == "2 3 4");
  CHECK_THAT(home.shell("INFO late, SHOWCH"), Contains("a late one") && Contains("Recovery Checkpoint"));
}

TEST_CASE_METHOD(Running, "ALTER moves an Extract forwards only") {
  const std::string first = current_csn();
  capture(1);
  home.shell("STOP exshop");
  insert(2);
  const std::string between = current_csn();
  insert(3);
  CHECK_THAT(refusal("ALTER EXTRACT exshop, LSN " + first), Contains("move the Replicat back"));
  CHECK_THAT(refusal("ALTER EXTRACT exshop, LSN FF/0"), Contains("cannot go to"));
  CHECK_THAT(refusal("ALTER EXTRACT exshop, BEGIN 2020-01-01"), Contains("not at a time"));
  home.shell(fmt::format("ALTER EXTRACT exshop, LSN {}\nSTART exshop", between));
  CHECK(applied() == "1 3");

  home.shell("STOP exshop");
  insert(4);
  home.shell(
      "ALTER EXTRACT exshop, TRANLOG, BEGIN NOW\nALTER EXTRACT exshop, ETROLLOVER\n"
      "ALTER EXTTRAIL ea, EXTRACT exshop, MEGABYTES 7\nSTART exshop");
  insert(5);
  CHECK(applied() == "1 3 5");
  CHECK_THAT(squeezed("INFO EXTTRAIL *"), Contains("Extract: EXSHOP\n Seqno: 1\n") && Contains("File Size: 7M"));
}

TEST_CASE_METHOD(Running, "STATS counts by period and table, and RESET begins the latest anew") {
  source.sql("insert into shop.item values (1), (2); insert into shop.note values (1); delete from shop.item");
  applied();
  CHECK_THAT(squeezed("STATS rpshop, LATEST, TABLE shop.item, RESET"),
             Contains("Latest statistics") && Contains("inserts 2.00") && Contains("deletes 2.00") &&
                 !Contains("shop.note") && !Contains("Total statistics"));
  insert(3);
  applied();
  CHECK_THAT(squeezed("STATS rpshop, LATEST, TOTALSONLY *.*"),
             Contains("Cumulative totals") && Contains("operations 1.00"));
  CHECK_THAT(squeezed("STATS rpshop, TOTAL, TOTALSONLY *"), Contains("operations 6.00"));
  CHECK_THAT(squeezed("STATS exshop"), Contains("Total statistics") && Contains("Daily statistics") &&
                                           Contains("Hourly statistics") && Contains("Extracting from shop.note"));
  // It has run for well under an hour.
  const std::string rates = squeezed("STATS rpshop, TOTAL, TOTALSONLY *, REPORTRATE HR");
  CHECK(std::regex_search(rates, std::regex(R"(operations/hour: [\d,]{2,}\.\d\d)")));
}

TEST_CASE_METHOD(Running, "SEND asks running groups, and KILL loses nothing") {
  insert(1);
  applied();
  CHECK(home.shell("STATUS *") == "EXTRACT EXSHOP: RUNNING\nREPLICAT RPSHOP: RUNNING\n");
  CHECK_THAT(home.shell("SEND REPLICAT rpshop, STATUS\nSEND rpshop GETLAG\nSEND rpshop LOGEND\nSEND rpshop REPORT"),
             Contains("Current status: At EOF") && Contains("Last record lag 0") && Contains("YES."));
  CHECK_THAT(home.report("rpshop"), Contains("shop.item: 1 inserts, 0 updates"));

  auto open = source.connect();
  const std::string process =
      open.execute("begin; insert into shop.item values (9); select pg_backend_pid()").front().text(0);
  CHECK_THAT(home.shell("SEND exshop, SHOWTRANS"), Contains("process " + process));
  open.execute("rollback");

  home.shell("SEND exshop, ROLLOVER\nKILL REPLICAT rpshop\nSEND exshop, FORCESTOP");
  CHECK(trail().mark().end.segment == 1);
  CHECK(home.shell("STATUS *") == "EXTRACT EXSHOP: ABENDED\nREPLICAT RPSHOP: ABENDED\n");
  CHECK_THAT(refusal("SEND rpshop, STATUS"), Contains("is not currently running"));
  insert(2);
  home.shell("START ER *");
  CHECK(applied() == "1 2");
  CHECK_THAT(home.shell("SEND rpshop, STOP\nSTATUS rpshop"), Contains("RPSHOP: STOPPED"));
}

TEST_CASE_METHOD(Scripted, "GLOBALS, SETENV, GETENV and REPORTCOUNT take effect") {
  start_extract();
  replace_file(home.deployment().globals_file(), "GGSCHEMA ogg\r\nCHECKPOINTTABLE ops.from_globals\r\n");
  home.write_parameters("rpshop", R"(REPLICAT rpshop
      SETENV (GREETING = "good day")
      SETENV (API_TOKEN = "hush")
      GETENV (GREETING)
      GETENV (API_TOKEN)
      USERIDALIAS tgt
      ASSUMETARGETDEFS
      REPORTCOUNT EVERY 2 RECORDS, RATE
      MAP shop.*, TARGET shop.*;)");
  home.shell("DBLOGIN USERIDALIAS tgt\nADD CHECKPOINTTABLE\nADD REPLICAT rpshop, EXTTRAIL ea\nSTART rpshop");
  source.sql("insert into shop.item values (1), (2), (3)");
  wait_for("rpshop");
  CHECK(target.sql("select count(*) from ops.from_globals") == "1");
  CHECK_THAT(home.shell("VIEW PARAMS ./GLOBALS"), Contains("from_globals"));
  eventually("the rows are counted",
             [&] { return home.report("rpshop").find("3 records processed (rate") != std::string::npos; });
  CHECK_THAT(home.report("rpshop"), Contains("GREETING is \"good day\"") && Contains("API_TOKEN is set") &&
                                        !Contains("hush") && Contains("ASSUMETARGETDEFS has no effect"));
}

TEST_CASE_METHOD(Scripted, "archived segments can be put back and applied again") {
  home.write_parameters("exshop",
                        "EXTRACT exshop\nUSERIDALIAS src\nEXTTRAIL ea\nPURGEOLDEXTRACTS ./dirdat/*, USECHECKPOINTS, "
                        "ARCHIVE old\nTABLE shop.*;");
  start_extract(", MEGABYTES 1");
  add_replicat("rpshop", "MAP shop.*, TARGET shop.*;");
  home.shell("START rpshop");
  source.sql("insert into shop.item select g, md5(g::text) from generate_series(1, 100000) g");
  wait_for("rpshop");
  const auto trail = admin::trail_named(home.deployment(), "ea");
  eventually("the trail is purged", [&] { return trail.segments().size() == 1; });

  home.shell("STOP *");
  target.sql("truncate shop.item");
  CHECK_THAT(error_of([&] { home.shell("ALTER REPLICAT rpshop, EXTSEQNO 0"); }),
             Contains("put the purged segments back"));
  copy(std::filesystem::directory_iterator(home.deployment().home() / "old")->path(), trail.folder());
  home.shell("ALTER REPLICAT rpshop, EXTSEQNO 0\nSTART *");
  wait_for("rpshop");
  CHECK(source.difference_from(target) == std::nullopt);
}

}  // namespace cairn::test
