// Pipelines built in the admin shell.
#include <regex>

#include "scripted.h"
#include "tools/admin/groups.h"

namespace cairn::test {

TEST_CASE_METHOD(Scripted, "a GoldenGate script builds, shows and takes down a pipeline") {
  start_extract();
  source.sql("insert into shop.item values (1, 'in the dump')");
  const bool decimal = GENERATE(false, true);
  const std::string csn = decimal ? source.sql("select pg_current_wal_lsn() - '0/0'") : current_csn();
  target.sql("insert into shop.item values (1, 'in the dump')");
  source.sql(
      "insert into shop.item select g from generate_series(2, 1500) g; update shop.item set name = 'x' where id = 1");
  add_replicat("rpshop", "MAP shop.*, TARGET shop.*;");
  home.shell("START REPLICAT rpshop, AFTERCSN " + csn);
  wait_for("rpshop");
  CHECK(source.difference_from(target) == std::nullopt);

  CHECK_THAT(home.shell("info all"),
             Catch::Matches("Program     Status      Group       Lag at Chkpt  Time Since Chkpt\n\n"
                            "EXTRACT     RUNNING     EXSHOP      00:00:..      00:00:..\n"
                            "REPLICAT    RUNNING     RPSHOP      00:00:00      00:00:..\n"));
  CHECK_THAT(home.shell("INFO REPLICAT rpshop, DETAIL"),
             Contains("Status RUNNING") && Contains("ea000000000") && Contains("ops.checkpoints"));
  CHECK_THAT(home.shell("LAG rp*"), Contains("Last record lag 0 seconds.\nAt EOF"));
  CHECK_THAT(home.shell("VIEW REPORT rpshop"), Contains("shop.item goes to shop.item, by (id)"));
  CHECK_THAT(home.shell("VIEW PARAMS exshop"), Contains("TABLE shop.*;"));
  CHECK_THAT(home.shell("DBLOGIN USERIDALIAS src\nINFO TRANDATA shop.item"), Contains("logs all columns"));
  CHECK_THAT(home.attempt({"shell", "-c", "DELETE rpshop"}).err, Contains("is running"));

  home.shell("STOP ER *!");
  const std::string statistics = std::regex_replace(home.shell("STATS REPLICAT rpshop, TOTAL"), std::regex(" +"), " ");
  CHECK_THAT(statistics, Contains("Replicating from shop.item to shop.item:") && Contains("Total inserts 1,499.00") &&
                             Contains("Total updates 1.00"));
  home.shell(R"(DELETE REPLICAT rpshop
                DELETE EXTRACT exshop
                UNREGISTER EXTRACT exshop DATABASE
                DELETE EXTTRAIL ea
                DBLOGIN USERIDALIAS src
                DELETE SCHEMATRANDATA shop
                DBLOGIN USERIDALIAS tgt
                DELETE CHECKPOINTTABLE ops.checkpoints)");
  CHECK(source.sql("select (select count(*) from pg_replication_slots where database = current_database()),"
                   " (select count(*) from pg_class where relreplident = 'f'), to_regnamespace('cairn')") == "0|0|");
  CHECK(is_empty(home.deployment().trail_folder()));
}

TEST_CASE_METHOD(Scripted, "an explicit MAP wins over a wildcard, and KEYCOLS finds rows") {
  target.sql("create table shop.memo (code int, body text)");
  start_extract();
  add_replicat("rpshop", "MAP shop.*, TARGET shop.*;\nMAP shop.note, TARGET shop.memo, KEYCOLS (code);");
  home.shell("START rpshop");
  source.sql("insert into shop.note values (1, 'a'), (2, 'b'), (null, 'c')");
  wait_for("rpshop");
  target.sql("update shop.memo set body = 'edited on the target'");
  source.sql("update shop.note set body = 'new' where code = 1 or code is null; delete from shop.note where code = 2");
  wait_for("rpshop");
  CHECK(target.sql("select * from shop.memo order by code") == "1|new\n|new");
  CHECK(target.sql("table shop.note").empty());

  target.sql("insert into shop.memo values (1, 'twin')");
  source.sql("delete from shop.note");
  CHECK_THAT(home.attempt({"wait", "rpshop"}).err, Contains("(code = 1) of shop.memo: 2 rows match"));
}

TEST_CASE_METHOD(Scripted, "segments are purged behind the slowest reader, and a later reader needs AFTERCSN") {
  target.sql("create schema copy; create table copy.item (like shop.item including all)");
  start_extract(", MEGABYTES 1");
  add_replicat("fast", "MAP shop.item, TARGET shop.item;");
  add_replicat("slow", "MAP shop.item, TARGET copy.item;");
  home.shell("START fast");
  source.sql(
      "do $$ begin for i in 0 .. 199 loop insert into shop.item select g, md5(g::text) from generate_series(i * 1000, "
      "i * 1000 + 999) g; commit; end loop; end $$");
  wait_for("fast");
  const auto trail = admin::trail_named(home.deployment(), "ea");
  CHECK(trail.segments().size() > 3);
  CHECK(trail.segments().front() == 0);
  home.shell("START slow");
  wait_for("slow");
  CHECK(target.sql("select count(*) from copy.item") == "200000");
  eventually("the trail is purged", [&] { return trail.segments().size() == 1; });

  home.shell("STOP slow\nDELETE slow");
  add_replicat("late", "MAP shop.item, TARGET copy.item;");
  home.attempt({"shell", "-c", "START late"});
  CHECK_THAT(home.attempt({"wait", "late"}).err, Contains("no longer holds transaction 1"));
  const std::string csn = current_csn();
  source.sql("insert into shop.item values (-1)");
  home.shell("START late, AFTERCSN " + csn);
  wait_for("late");
  CHECK(target.sql("select count(*) from copy.item") == "200001");
}

TEST_CASE_METHOD(Scripted, "AFTERCSN does not pass over a wanted transaction whose beginning is purged") {
  start_extract(", MEGABYTES 1");
  const std::string before = current_csn();
  source.sql("insert into shop.item select g, md5(g::text) from generate_series(1, 100000) g");
  add_replicat("first", "MAP shop.item, TARGET shop.item;");
  home.shell("START first");
  wait_for("first");
  eventually("its beginning is purged",
             [&] { return admin::trail_named(home.deployment(), "ea").segments().size() == 1; });

  add_replicat("late", "MAP shop.item, TARGET shop.item;");
  home.attempt({"shell", "-c", "START late, AFTERCSN " + before});
  CHECK_THAT(home.attempt({"wait", "late"}).err, Contains("no longer holds transaction 1"));
  home.shell("START late, AFTERCSN " + current_csn());
  wait_for("late");
}

TEST_CASE_METHOD(Scripted,
                 "an Extract whose parameter file is written last captures its TRANDATA tables from the start") {
  const Path file = home.deployment().parameter_file("exshop");
  const std::string parameters = read_file(file);
  remove(file);
  CHECK_THAT(error_of([&] { start_extract(); }), Contains("stdin:8: Extract exshop has no parameter file"));
  source.sql("insert into shop.item values (1)");
  replace_file(file.parent_path() / "EXSHOP.prm", parameters);
  home.shell("START exshop");
  eventually("the row is captured", [&] { return home.status("exshop").last.transaction == 1; });
}

TEST_CASE("a script stops at its first bad command, with file, line and the nearest valid word") {
  const sandbox::Home home;
  const Path script = home.deployment().home() / "setup.obey";
  const auto failure = [&](const std::string& text) {
    replace_file(script, "-- set-up\r\nCREATE SUBDIRS\r\n" + text + "\r\nINFO ALL\r\n");
    const auto outcome = home.attempt({"shell", script});
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.out, !Contains("Program"));
    CHECK_THAT(outcome.err, Contains("setup.obey"));
    return outcome.err;
  };
  CHECK_THAT(failure("STRAT EXTRACT e"), Contains("setup.obey:3") && Contains("word is START."));
  CHECK_THAT(failure("ADD EXTRCT e, TRANLOG"), Contains("setup.obey:3") && Contains("word is EXTRACT."));
  CHECK_THAT(failure("ADD EXTRACT e, TRANSLOG"), Contains("word is TRANLOG."));
  CHECK_THAT(failure("ADD EXTRACT e, TRANLOG\nSTART EXTRCT e"),
             Contains("setup.obey:4") && Contains("word is EXTRACT."));
  CHECK_THAT(failure("INFO AL"), Contains("word is ALL."));
  CHECK_THAT(failure("REGISTER EXTRACT e DATABASE"), Contains("setup.obey:3") && Contains("DBLOGIN"));
  CHECK_THAT(failure("ALTER CREDENTIALSTORE ADD USER u@h/d PASSWORD half,secret ALIAS a"), !Contains("secret"));
  CHECK_THAT(failure("OBEY " + script.string()), Contains("nest more than 16"));
  CHECK_THAT(failure("ADD EXTRACT f, TRANLOG, SCN 5"), Contains("setup.obey:3") && Contains("SCN is refused"));
  CHECK_THAT(failure("ADD EXTRACT p, EXTTRAILSOURCE ./dirdat/ea"), Contains("there is no trail ea"));
  CHECK_THAT(failure("DBLOGIN USERID ogg, PASSWORD secret"), Contains("USERIDALIAS") && !Contains("secret"));
  CHECK_THAT(home.shell("HELP add replicat"), Contains("CHECKPOINTTABLE") && !Contains("TRANLOG"));
  CHECK_THAT(home.shell("HELP batchsql"), Contains("BATCHSQL has no effect"));
}

TEST_CASE("a script that is told to go on runs all of its commands, and still exits 1") {
  const sandbox::Home home;
  replace_file(home.deployment().home() / "inner.oby", "START nothing\ninfo mgr\n");
  const auto outcome = home.attempt({"shell", "--keep-going"}, "STRAT e\nOBEY .\\inner.oby\nINFO ALL\n");
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Contains("stdin:1") && Contains("inner.oby:1"));
  CHECK_THAT(outcome.out, Contains("Manager is DOWN") && Contains("Program"));
}

TEST_CASE("checkprm gives notices, and names a file that Windows saved as Unicode") {
  const sandbox::Home home;
  home.write_parameters("rp", "REPLICAT rp\nUSERIDALIAS t\nASSUMETARGETDEFS\nMAP a.*, TARGET a.*;");
  const Path file = home.deployment().parameter_file("rp");
  CHECK_THAT(home.cairn({"checkprm", file}),
             Contains("rp.prm:3") && Contains("ASSUMETARGETDEFS has no effect") && Contains("is a valid"));
  replace_file(file, std::string("\xFF\xFER\0E\0", 6));
  CHECK_THAT(home.attempt({"checkprm", file}).err, Contains("is UTF-16") && Contains("Save it as UTF-8"));
}

TEST_CASE_METHOD(Scripted, "TRANDATA is shown, and deleted once no Extract needs it") {
  start_extract();
  const auto identities = [&] {
    return source.sql(
        "select string_agg(relreplident::text, '' order by relname) from pg_class where relname in ('item', 'note')");
  };
  const std::string login = "DBLOGIN SOURCEDB shop USERIDALIAS src\n";
  CHECK_THAT(home.shell(login + "INFO TRANDATA shop.item"), Contains("shop.item") && !Contains("shop.note"));
  CHECK_THAT(home.shell(login + "INFO SCHEMATRANDATA shop"), Contains("shop.item") && Contains("shop.note"));
  home.shell(login + "STOP exshop\nDELETE exshop");
  CHECK(identities() == "ff");
  home.shell(login + "DELETE TRANDATA shop.item");
  CHECK(identities() == "df");
  home.shell(login + "DELETE SCHEMATRANDATA shop");
  CHECK(identities() == "dd");
}

TEST_CASE_METHOD(Scripted, "the other logins, MAPEXCLUDE, DDLOWNER and the ends of switches have their effect") {
  home.write_parameters("exshop", "EXTRACT exshop\nSOURCEDB shop USERIDALIAS src\nEXTTRAIL ea\nDDL\nTABLE shop.*;");
  start_extract();
  target.sql(
      "do $$ begin create role keeper; exception when duplicate_object then null; end $$; grant all on schema shop to "
      "keeper");
  const std::string head =
      "REPLICAT rp\nTARGETDB dw, USERIDALIAS tgt\nDDLOWNER keeper\nMAX_APPLY_PARALLELISM 7\nMAPEXCLUDE "
      "shop.note\nINSERTMISSINGUPDATES\nNOINSERTMISSINGUPDATES\n"
      "HANDLECOLLISIONS\nNOHANDLECOLLISIONS\nALLOWDUPTARGETMAP\nNOALLOWDUPTARGETMAP\nMAP shop.*, TARGET shop.*;\nMAP "
      "shop.i*, TARGET shop.*;";
  home.write_parameters("rp", head);
  home.shell("ADD REPLICAT rp, EXTTRAIL ea\nSTART rp");
  source.sql(
      "insert into shop.item values (1); insert into shop.note values (1); create table shop.fresh (id int primary "
      "key)");
  wait_for("rp");
  CHECK(target.sql("select concat((select count(*) from shop.item), (select count(*) from shop.note), (select "
                   "tableowner from pg_tables where tablename = 'fresh'))") == "10keeper");
  CHECK_THAT(home.report("rp"), Contains("with 7 workers") && Contains("which wins"));
  target.sql("delete from shop.item");
  source.sql("update shop.item set name = 'x'");
  CHECK_THAT(error_of([&] { wait_for("rp"); }), Contains("CAIRN-5001"));
}

TEST_CASE("ADD CREDENTIALSTORE makes the folders, EDIT PARAMS runs the editor, and QUIT ends a script") {
  const sandbox::Home home;
  home.shell("ADD CREDENTIALSTORE\nQUIT\nNO SUCH COMMAND");
  CHECK(exists(home.deployment().trail_folder()));
  const std::string edit = fmt::format("{} 'EDIT PARAMS ex'", fmt::join(home.command("cairn", {"shell", "-c"}), " "));
  home.write_parameters("typed", "EXTRACT ex\n");
  sandbox::run_checked(
      {"env", "VISUAL=cp " + home.deployment().parameter_file("typed").string(), "script", "-qec", edit, "/dev/null"});
  CHECK(home.shell("VIEW PARAMS ex").starts_with("EXTRACT ex"));
}

}  // namespace cairn::test
