#include "far_migration.h"
#include "tools/admin/groups.h"
#include "tools/sandbox/relay.h"
#include "tools/sandbox/service.h"
#include "trail/load.h"

namespace cairn::test {
namespace {

constexpr const char* kTables =
    "create table item (id int primary key, note text); create table secret (id int primary key, note text)";

// The pair's own deployment has the source.
struct Far : Pair {
  Far() = default;
  Far(const Far&) = delete;
  ~Far() { receiver.attempt({"remove", "flow", "--force"}); }

  void push(const std::vector<std::string>& both = {}, std::vector<std::string> sending = {}) const {
    std::vector<std::string> receiving{"start", "flow", "peer", target.url()};
    sending.insert(sending.begin(), {"start", "flow", source.url(), url});
    for (auto* arguments : {&receiving, &sending}) arguments->insert(arguments->end(), both.begin(), both.end());
    receiver.cairn(receiving);
    home.cairn(sending);
  }

  std::string store_logins() const {
    receiver.shell(fmt::format("ALTER CREDENTIALSTORE ADD USER '{}' ALIAS db", target.url()));
    return fmt::format(
        "ALTER CREDENTIALSTORE ADD USER '{}' ALIAS db\nALTER CREDENTIALSTORE ADD USER '{}' ALIAS far\nDBLOGIN "
        "USERIDALIAS db\n",
        source.url(), url);
  }

  sandbox::Home receiver;
  sandbox::Service service{receiver, "127.0.0.1", {"--tls"}};
  std::string url = service.add_user("far", {"--writes", "flow"});
};

std::string dump(const sandbox::Home& home, const std::string& trail = "flow") {
  return sandbox::run_checked(home.command("cairn-logdump", {trail}));
}

std::string raw_bytes(const sandbox::Home& home) {
  std::string bytes;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(home.deployment().trail_folder()))
    bytes += entry.is_regular_file() ? read_file(entry.path()) : "";
  return bytes;
}

}  // namespace

TEST_CASE("a busy shop is migrated through cuts, delay and kills at both ends") {
  const bool pulls = GENERATE(false, true);
  CAPTURE(pulls);
  migrate_far({R"(set role owner;
      create type mood as enum ('calm', 'cross');
      create table customer (id serial primary key, name text unique, mood mood default 'calm', spent numeric default 0);
      create table purchase (id bigint generated always as identity, customer int references customer, day date not null,
                             note text, primary key (id, day)) partition by range (day);
      create table purchase_old partition of purchase for values from (minvalue) to ('2020-01-01');
      create table purchase_new partition of purchase default;
      create table visit (customer int, page text);
      create view spender as select name from customer where spent > 100;
      insert into customer (name) select 'customer ' || g from generate_series(1, 2000) g;
      insert into purchase (customer, day, note) select 1 + g % 2000, date '2019-01-01' + g % 700, md5(g::text) from generate_series(1, 40000) g)",
               R"(update customer set spent = spent + 1 where id = 1 + (select (random() * 1999)::int);
                  insert into purchase (customer, day) values (1, current_date); insert into visit values (1, 'home');
                  delete from purchase_old where id = (select min(id) from purchase_old))"},
              pulls);
}

TEST_CASE("each half of a flow shows, awaits and traces the other") {
  const Far far;
  far.source.sql(fmt::format("{}; insert into item values (1, 'before')", kTables));
  far.push();
  far.source.sql("insert into item values (2, 'after')");
  far.expect_equal();
  CHECK_THAT(far.receiver.cairn({"wait", "flow"}), Contains("has caught up"));
  CHECK_THAT(far.home.cairn({"trace", "flow"}),
             Catch::Matches(R"([^]*source[^]*flow_ex[^]*flow_dp[^]*flow_rp[^]*target[^]*End to end[^]*)"));
  CHECK(far.target.sql("select incoming_path from cairn.gg_lag") == "flow_ex ==> flow_dp ==> flow_rp");
  CHECK_THAT(far.home.cairn({"status"}), Contains("There, Replicat flow_rp is running") && !Contains("ALARM"));
  CHECK_THAT(far.receiver.cairn({"status"}), Contains("Peer     flow_dp  sends from 127.0.0.1") && !Contains("ALARM"));
  CHECK_THAT(far.receiver.shell("INFO DISTPATH ALL"), Contains("Run by the other deployment   Status RUNNING"));
  for (const char* command : {"verify", "cutover"})
    CHECK_THAT(far.home.attempt({command, "flow"}).err, Contains("target of flow flow is in another deployment"));

  far.target.sql("delete from item where id = 1");
  far.source.sql("update item set note = 'again'");
  CHECK_THAT(far.failure(), Contains("CAIRN-5001") && Contains("beyond path flow_dp"));
  CHECK_THAT(far.home.cairn({"status"}), Contains("ALARM (process): Replicat flow_rp at 127.0.0.1"));
  CHECK_THAT(far.home.attempt({"reload", "flow", "item"}).err, Contains("Add --replace"));
  far.home.cairn({"reload", "flow", "item", "--replace"});
  eventually("the load has arrived", [&] { return Contains("Load").match(far.receiver.cairn({"status"})); });
  far.receiver.cairn({"start", "flow"});
  far.expect_equal();
}

TEST_CASE(
    "a receiver never mixes a load with rows that it finds, nor applies changes without the load that it awaits") {
  const Far far;
  far.on_both(kTables);
  far.source.sql("insert into item values (1, 'source')");
  SECTION("rows") {
    far.target.sql("insert into item values (7, 'own')");
    far.push();
    CHECK_THAT(far.failure(), Contains("the target has rows in public.item"));
    CHECK(far.target.sql("select id from item") == "7");
    far.target.sql("truncate item");
    far.receiver.cairn({"start", "flow"});
    far.expect_equal();
  }
  SECTION("no first load") {
    far.push({}, {"--no-load"});
    far.source.sql("insert into item values (2, 'later')");
    far.home.cairn({"reload", "flow", "secret", "--replace"});
    CHECK_THAT(far.failure(), Contains("its sender has none for it"));
    CHECK(far.target.sql("select count(*) from item") == "0");
  }
}

TEST_CASE("a trail that an operator has sent ahead becomes a flow only with its first load") {
  const bool is_first = GENERATE(true, false);
  const Far far;
  far.on_both(kTables);
  far.source.sql("insert into item values (1, 'old')");
  std::vector<std::string> sending{"start", "flow", far.source.url(),
                                   far.service.add_user("boss", {"--role", "operator"})};
  if (!is_first) sending.emplace_back("--no-load");
  far.home.cairn(sending);
  if (!is_first) far.home.cairn({"reload", "flow", "secret", "--replace"});
  const trail::Trail copy = admin::trail_named(far.receiver.deployment(), "flow");
  eventually("a load has arrived", [&] { return !copy.segments().empty() && !trail::Load::all(copy).empty(); });
  const auto outcome = far.receiver.attempt({"start", "flow", "peer", far.target.url()});
  CHECK(Contains("parts of a flow flow exist already").match(outcome.err) != is_first);
  if (is_first) far.expect_equal();
}

TEST_CASE("a receiver that is made anew is not sent what its target already has") {
  const Far far;
  far.on_both("create table visit (page text)");
  far.push({"--no-load"});
  far.source.sql("insert into visit values ('once')");
  far.wait();
  far.receiver.cairn({"remove", "flow", "--force"});
  far.receiver.cairn({"start", "flow", "peer", far.target.url(), "--no-load"});
  CHECK_THAT(far.failure(), Contains("no longer has what path flow_dp has delivered"));
  CHECK(far.target.sql("select page from visit") == "once");

  far.home.cairn({"remove", "flow", "--force"});
  far.receiver.cairn({"remove", "flow", "--force"});
  far.push({}, {"--replace"});
  far.expect_equal();
  CHECK_THAT(far.receiver.shell("ALTER CREDENTIALSTORE ROTATE flow_target PASSWORD trusted"), Contains("is rotated"));
}

TEST_CASE("a load waits for a Replicat that is added later, and is never given up in silence") {
  const Far far;
  far.source.sql(fmt::format("{}; insert into item values (1, 'old')", kTables));
  far.store_logins();
  far.receiver.write_parameters("rp", "REPLICAT rp\nUSERIDALIAS db\nMAP *.*, TARGET *.*;\n");
  far.receiver.shell("ADD RMTTRAIL flow");
  far.home.cairn({"start", "flow", far.source.url(), far.url});
  const trail::Trail copy = admin::trail_named(far.receiver.deployment(), "flow");
  eventually("the load has arrived", [&] { return !trail::Load::all(copy).empty(); });
  SECTION("added later") {
    far.receiver.shell("ADD REPLICAT rp, EXTTRAIL flow\nSTART rp");
    far.expect_equal();
  }
  SECTION("given up") {
    CHECK_THAT(far.home.attempt({"shell"}, "STOP flow_dp\nDELETE flow_dp").err, Contains("has a load to finish"));
    far.home.shell(
        fmt::format("DELETE flow_dp !\nADD DISTPATH flow_dp SOURCE flow TARGET '{}'\nSTART flow_dp", far.url));
    eventually("the sender is told", [&] { return Contains("has given up load").match(far.home.cairn({"status"})); });
    CHECK(trail::Load::all(copy).size() == 1);
  }
}

TEST_CASE("a pulled flow may have another name, and a second receiver does not take its place") {
  const Pair pair;
  pair.source.sql(fmt::format("{}; insert into item values (1, 'old')", kTables));
  const sandbox::Service service(pair.home);
  const std::string url = service.add_user("far", {"--reads", "flow"}) + "?trail=flow";
  pair.home.cairn({"start", "flow", pair.source.url(), "peer"});
  const sandbox::Home receiver;
  receiver.cairn({"start", "copy", url, pair.target.url()});
  pair.expect_equal();
  const sandbox::Home second;
  second.shell(fmt::format("ADD DISTPATH flow_dp SOURCE '{}' TARGET flow\nSTART flow_dp", url));
  CHECK_THAT(second.cairn({"status"}), Contains("another path is connected as flow_dp"));
  second.shell("STOP flow_dp");
  second.attempt({"start", "more", url, pair.target.url()});
  eventually("one that gets no load is forgotten", [&] {
    return Contains("more_dp is disconnected").match(service.log()) &&
           !Contains("more_dp").match(pair.home.cairn({"status", "flow"}));
  });

  pair.home.cairn({"remove", "flow", "--force"});
  pair.home.cairn({"start", "flow", pair.source.url(), "peer", "--replace"});
  eventually("the old receiver is refused", [&] { return receiver.status("copy_dp").state == ProcessState::abended; });
  receiver.cairn({"remove", "copy", "--force"});
  receiver.cairn({"start", "copy", url, pair.target.url()});
  pair.expect_equal();
}

TEST_CASE("a sender keeps its trail until the receiver has synced it") {
  Far far;
  far.on_both(kTables);
  far.push({"--no-load"});
  far.wait();
  far.service.kill();
  const trail::Trail trail = admin::trail_named(far.home.deployment(), "flow");
  for (int id = 0; id < 3; ++id) {
    far.source.sql(fmt::format("insert into item values ({}, 'waits')", id));
    eventually("it is captured", [&] { return Contains(fmt::format("id={}", id)).match(dump(far.home)); });
    far.home.shell("SEND flow_ex, ROLLOVER");
  }
  far.home.cairn({"stop", "flow"});
  CHECK(trail.segments().front() == 0);
  CHECK_THAT(far.home.attempt({"remove", "flow"}).err, Contains("has not sent"));
  far.service.start();
  far.home.cairn({"start", "flow"});
  far.expect_equal();
  for (const sandbox::Home* home : std::initializer_list<const sandbox::Home*>{&far.home, &far.receiver})
    eventually("it is purged", [&] { return admin::trail_named(home->deployment(), "flow").segments().front() > 0; });
}

TEST_CASE("DISTPATH, a pump and RMTTRAIL all carry a trail, and the first two can leave tables out") {
  const Far far;
  far.on_both(kTables);
  const std::string remote =
      fmt::format("RMTHOST 127.0.0.1, MGRPORT {}, COMPRESS\nRMTTRAIL ./dirdat/flow\n", far.service.address().port);
  const std::string own_trail = "REGISTER EXTRACT ex\nADD EXTRACT ex, TRANLOG\nADD EXTTRAIL near, EXTRACT ex\n";
  std::string script = far.store_logins();
  far.home.write_parameters("ex", "EXTRACT ex\nUSERIDALIAS db\nDDL\nEXTTRAIL near\nTABLE public.*;\n");
  bool filters = true;
  SECTION("DISTPATH") {
    script += own_trail + fmt::format(
                              "ADD DISTPATH dp SOURCE trail://localhost:9002/services/v2/sources?trail=near TARGET "
                              "'{}&trail=flow', TABLEEXCLUDE public.secret, ENCRYPTTRAIL\n",
                              far.url);
  }
  SECTION("pump") {
    far.home.write_parameters("dp", "EXTRACT dp\nUSERIDALIAS db\nPASSTHRU\n" + remote + "TABLE public.item;\n");
    script += own_trail + "ADD EXTRACT dp, EXTTRAILSOURCE ./dirdat/near\nADD RMTTRAIL ./dirdat/flow, EXTRACT dp\n";
  }
  SECTION("RMTTRAIL") {
    far.home.write_parameters("ex", "EXTRACT ex\nUSERIDALIAS db\nDDL\n" + remote + "TABLE public.*;\n");
    script += "REGISTER EXTRACT ex\nADD EXTRACT ex, TRANLOG\nADD RMTTRAIL ./dirdat/flow, EXTRACT ex\n";
    filters = false;
  }
  far.receiver.write_parameters("rp", "REPLICAT rp\nUSERIDALIAS db\nMAP public.*, TARGET public.*;\n");
  far.receiver.shell("ADD REPLICAT rp, EXTTRAIL ./dirdat/flow\nSTART rp");
  far.home.shell(script + "START ER *");
  far.source.sql("insert into item values (1, 'shown'); insert into secret values (1, 'hidden')");
  far.source.sql("alter table secret add more int; alter table item add more int default 5");
  far.home.cairn({"wait", filters ? "dp" : "ex_dp", "--timeout", "60"});
  CHECK(far.target.sql("select * from item") == "1|shown|5");
  CHECK(far.target.sql("select * from secret") == (filters ? "" : "1|hidden|"));
  CHECK(Contains("hidden").match(dump(far.receiver)) != filters);
  CHECK(Contains("shown").match(raw_bytes(far.receiver)) != Contains("ENCRYPTTRAIL").match(script));
  CHECK_THAT(far.home.shell("INFO DISTPATH *\nSTATS DISTPATH *"),
             Contains("Remote Replicat      RP RUNNING") && Contains("on this connection"));
  far.home.shell("STOP ER *\nDELETE ER *");
  far.receiver.shell("STOP rp\nDELETE rp\nDELETE RMTTRAIL flow");
  CHECK(raw_bytes(far.receiver).empty());
}

TEST_CASE("a path reaches only its own trail, and only a service that it can trust") {
  const Far far;
  far.on_both(kTables);
  far.start();
  far.receiver.shell("ADD RMTTRAIL flow\nADD RMTTRAIL other");
  const auto refusal = [&](const std::string& url, bool pulls = false) {
    const std::string ends =
        pulls ? fmt::format("SOURCE '{}' TARGET copy", url) : fmt::format("SOURCE flow TARGET '{}'", url);
    std::string said = far.home.attempt({"shell"}, fmt::format("ADD DISTPATH p {}\nSTART p", ends)).err;
    far.home.attempt({"shell"}, "STOP p\nDELETE p\nDELETE EXTTRAIL copy");
    return said;
  };
  const std::string login = far.url.substr(0, far.url.find('?'));
  CHECK_THAT(refusal(far.url + "&trail=other"), Contains("user far may not write trail other"));
  CHECK_THAT(refusal(far.url + "&trail=flow", true), Contains("user far may not read trail flow"));
  CHECK_THAT(refusal(far.url + "&trail=../flow"), Contains("cannot be a name"));
  CHECK_THAT(refusal(login + "&trail=flow"), Contains("needs ? in place of &"));
  CHECK_THAT(refusal(login), Contains("CAIRN-7004"));
  CHECK_THAT(refusal(login + "?fingerprint=" + std::string(64, 'a')), Contains("CAIRN-7004"));
  CHECK_THAT(refusal("http://far:password@192.0.2.1"), Contains("CAIRN-7004"));
  CHECK_THAT(refusal(std::string(far.url).insert(far.url.find('@'), "x")), Contains("CAIRN-7002"));
  CHECK(refusal(login + "?ca=" + far.receiver.deployment().certificate_file("crt").string()).empty());
  CHECK_THAT(refusal(far.service.add_user("rival", {"--writes", "flow"})), Contains("belongs to another user"));

  far.home.shell(fmt::format("ADD DISTPATH p SOURCE flow TARGET '{}'\nSTART p", far.url));
  far.receiver.cairn({"user", "remove", "far"});
  eventually("the path is thrown out", [&] { return far.home.status("p").state == ProcessState::abended; });
  const std::string password = far.url.substr(far.url.find("far:") + 4, 32);
  CHECK_THAT(sandbox::Child({"grep", "-rl", password, far.home.deployment().home(), far.receiver.deployment().home()})
                 .finish()
                 .out,
             Catch::Equals(""));
  far.home.shell("DELETE p");
}

}  // namespace cairn::test
