// Heartbeats, restarts, connections and encryption.
#include <thread>

#include "common/deployment/wallet.h"
#include "support.h"
#include "tools/admin/groups.h"
#include "tools/admin/health.h"

namespace cairn::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* kTable = "create table item (id int primary key, note text)";

// Names of the deployment's files that have the text.
std::string files_with(const sandbox::Home& home, const std::string& text) {
  return sandbox::Child({"grep", "-rl", "-e", text, home.deployment().home()}).finish().out;
}

struct Managed : Pair {
  explicit Managed(const std::string& parameters) {
    on_both(kTable);
    start();
    home.write_parameters("mgr", "PORT 0\n" + parameters);
  }
  Managed(const Managed&) = delete;
  ~Managed() { home.attempt({"shell", "-c", "STOP MGR"}); }
};

}  // namespace

TEST_CASE("heartbeats measure each stage, and lag grows while any of them is down") {
  const Pair pair;
  pair.on_both(kTable);
  pair.start();
  CHECK_THAT(pair.home.cairn({"trace", "flow", "--json"}),
             Contains(R"("name":"flow_ex")") && Contains(R"("name":"target")"));
  CHECK_THAT(pair.home.shell("ALTER HEARTBEATTABLE, FREQUENCY 1, RETENTION_TIME 2, PURGE_FREQUENCY 1"),
             Contains("1 second") && Contains("2 days"));
  pair.target.sql("update cairn.heartbeat_history set sent_at = sent_at - interval '3 days'");
  eventually("the history grows, and loses its old rows", [&] {
    return pair.target.sql(
               "select count(*) >= 2 and min(sent_at) > now() - interval '1 day' from cairn.heartbeat_history") == "t";
  });
  CHECK(
      pair.target.sql("select incoming_path, remote_database, extract_lag >= 0, replicat_lag > 0 from cairn.gg_lag") ==
      fmt::format("flow_ex ==> flow_rp|{}|t|t", pair.source.name()));
  CHECK_THAT(pair.home.shell("INFO HEARTBEATTABLE"), Contains("FLOW_RP  Heartbeat: "));
  CHECK_THAT(sandbox::run_checked(pair.home.command("cairn-logdump", {"flow"})), Contains("HEARTBEAT sent "));

  pair.home.shell("STOP flow_ex");
  const Group replicat = load_group(pair.home.deployment(), "flow_rp");
  eventually("the running Replicat lags",
             [&] { return admin::group_health(pair.home.deployment(), replicat).lag_seconds > 2; });
  CHECK(pair.target.sql("select incoming_lag > 2 from cairn.gg_lag") == "t");

  pair.home.shell("START flow_ex\nDELETE HEARTBEATTABLE");
  eventually("the tables are gone",
             [&] { return pair.target.sql("select to_regclass('cairn.gg_lag') is null") == "t"; });
  CHECK_THAT(pair.home.cairn({"trace", "flow"}), Contains("End to end"));
  CHECK_THAT(pair.home.cairn({"status"}), !Contains("Heartbeat"));
  pair.home.shell("ADD HEARTBEATTABLE");
  eventually("they are back", [&] { return pair.home.status("flow_rp").heartbeat.has_value(); });
}

TEST_CASE("Manager restarts what has vanished, leaves alone what it was told to stop, and is not needed to replicate") {
  const Managed pair("AUTOSTART REPLICAT flow*\n");
  pair.home.shell("STOP ER *");
  CHECK_THAT(pair.home.shell("INFO MGR\nINFO ALL"), Contains("Manager is DOWN!") && Contains("MANAGER     STOPPED"));
  CHECK_THAT(pair.home.shell("START MANAGER\nSTATUS MGR\nINFO ALL"),
             Contains("Manager is running (http://127.0.0.1:") && Contains("MANAGER     RUNNING"));
  eventually("Replicat is started", [&] { return pair.home.status("flow_rp").connected; });
  CHECK(pair.home.status("flow_ex").state == ProcessState::stopped);

  pair.home.shell("START flow_ex\nKILL flow_ex");
  pair.home.kill("flow_rp");
  eventually("Replicat is restarted", [&] { return pair.home.status("flow_rp").connected; });
  CHECK(pair.home.status("flow_ex").state == ProcessState::abended);
  CHECK_THAT(pair.home.shell("VIEW REPORT MGR"),
             Contains("restarts Replicat flow_rp") && !Contains("restarts Extract"));

  pair.home.shell("START flow_ex\nSTOP MANAGER!");
  pair.source.sql("insert into item values (1)");
  pair.expect_equal();
}

TEST_CASE("AUTORESTART tries an abended group again, as often as it is told to") {
  const Managed pair("AUTORESTART ER *, RETRIES 2, WAITSECONDS 0\n");
  pair.target.sql("insert into item values (1)");
  pair.source.sql("insert into item values (1)");
  pair.failure();
  pair.home.shell("START MGR");
  eventually("it gives up",
             [&] { return Contains("flow_rp stays down, after 2 restarts").match(pair.home.shell("VIEW GGSEVT")); });

  pair.home.write_parameters("mgr", "PORT 0\nAUTORESTART REPLICAT *\nAUTORESTRAT ER *\n");
  CHECK_THAT(pair.home.attempt({"shell"}, "STOP MGR\nSTART MGR").err, Contains("mgr.prm:3") && Contains("AUTORESTART"));
  pair.home.write_parameters("mgr", "PORT 0\r\nautorestart replicat *\r\n");
  pair.target.sql("delete from item");
  pair.home.shell("START MGR");
  eventually("it is restarted", [&] { return pair.home.status("flow_rp").connected; });
  pair.expect_equal();
}

TEST_CASE("a password is stored once and encrypted, or fetched, and one command rotates it") {
  const Pair pair;
  pair.on_both(kTable);
  pair.target.sql("drop role if exists turner; create role turner superuser login password 'first-secret'");
  const Path file = pair.home.deployment().home() / "password.txt";
  const auto [option, kind] =
      GENERATE(table<std::string, std::string>({{"PASSWORD 'first-secret'", "stored"},
                                                {"PASSWORDFILE password.txt", "file"},
                                                {"PASSWORDENV CAIRN_TEST_SECRET", "environment"},
                                                {"PASSWORDCOMMAND 'echo terces-tsrif | rev'", "command"}}));
  CAPTURE(kind);
  ::setenv("CAIRN_TEST_SECRET", "first-secret", 1);
  if (kind == "file") replace_file(file, "first-secret\r\n");
  for (const char* alias : {"dw", "twin"})
    pair.home.shell(
        fmt::format("ALTER CREDENTIALSTORE ADD USER '{}' ALIAS {} {}", pair.target.url("turner"), alias, option));
  pair.home.cairn({"start", "flow", pair.source.url(), "@dw", "--no-load"});
  CHECK_THAT(pair.home.shell("INFO CREDENTIALSTORE"), Contains("Secret: " + kind + "  Used by: flow_rp") &&
                                                          Contains("Same as: dw  Used by: flow_rp") &&
                                                          Contains("Used by: nothing"));
  CHECK(files_with(pair.home, "first-secret") == (kind == "file" ? file.string() + '\n' : ""));

  const std::string rotate = "ALTER CREDENTIALSTORE ROTATE dw PASSWORD 'second-secret'";
  CHECK_THAT(pair.home.attempt({"shell"}, rotate).err, Contains("nothing is changed"));
  pair.target.sql("alter role turner password 'second-secret'");
  CHECK_THAT(pair.home.shell(rotate), Contains("dw, twin"));
  const int replicat = pair.home.status("flow_rp").pid;
  pair.target.sql("select pg_terminate_backend(pid) from pg_stat_activity where usename = 'turner'");
  pair.source.sql("insert into item values (1)");
  pair.expect_equal();
  CHECK(pair.home.status("flow_rp").pid == replicat);
  CHECK(files_with(pair.home, "second-secret").empty());
  CHECK_THAT(read_file(pair.home.deployment().audit_file()),
             Contains(R"("action":"ALTER CREDENTIALSTORE ROTATE dw ...","outcome":"done")"));
}

TEST_CASE("an encrypted trail, its load and its spool show no value, through a change of key") {
  const Pair pair;
  pair.source.sql(fmt::format("{}; insert into item values (0, 'loaded-value')", kTable));
  pair.load({"--encrypt"});
  pair.wait();
  pair.home.shell("STOP flow_rp");
  const Path spool = pair.home.deployment().spool_folder("flow_ex");
  auto open = pair.source.connect();
  open.execute(
      "begin; insert into public.item select g, md5(g::text) || 'spooled-value' from generate_series(10, 60000) g");
  eventually("it is spooled", [&] {
    return exists(spool) && !is_empty(spool) && std::filesystem::directory_iterator(spool)->file_size() > 100'000;
  });
  // Compression would hide the text, but not its own magic number.
  CHECK(read_file(std::filesystem::directory_iterator(spool)->path()).find("\x28\xb5\x2f\xfd") == std::string::npos);
  open.execute("commit");
  pair.source.sql("insert into item values (1, 'first-value')");
  CHECK_THAT(pair.home.shell("RENEW MASTERKEY\nSEND flow_ex, ROLLOVER\nINFO MASTERKEY"),
             Catch::Matches("[^]*\n1 .*Available +1\n2 .*Current +1\n"));
  pair.source.sql("insert into item values (2, 'second-value')");
  const auto dump = [&] { return sandbox::Child(pair.home.command("cairn-logdump", {"flow"})).finish(); };
  eventually("logdump decrypts both",
             [&] { return (Contains("first-value") && Contains("second-value")).match(dump().out); });
  CHECK(files_with(pair.home, "-value").empty());
  CHECK_THAT(pair.home.attempt({"shell"}, "DELETE MASTERKEY VERSION 1").err, Contains("needed for 1 segment"));

  const Path wallet = Wallet(pair.home.deployment().home()).path();
  rename(wallet, Path(wallet) += ".away");
  CHECK_THAT(dump().err, Contains("CAIRN-1016") && Contains("needs master key 1"));
  rename(Path(wallet) += ".away", wallet);
  pair.home.shell("START flow_rp");
  pair.expect_equal();
  eventually("the old key is free",
             [&] { return pair.home.attempt({"shell"}, "DELETE MASTERKEY VERSION 1").status == 0; });
  pair.source.sql("insert into item values (3, 'third-value')");
  pair.expect_equal();
}

}  // namespace cairn::test
