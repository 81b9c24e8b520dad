#include <csignal>
#include <mutex>
#include <regex>
#include <thread>

#include "client.h"
#include "common/text.h"
#include "tools/admin/users.h"
#include "tools/service/route.h"
#include "tools/service/tokens.h"
#include "tools/shell/commands.h"

namespace cairn::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* kTable = "create table item (id int primary key, note text)";

struct Served {
  explicit Served(const sandbox::Home& home, std::vector<std::string> options = {})
      : service(home, "127.0.0.1", std::move(options)) {}

  Client user(const std::string& name, const std::vector<std::string>& options) const {
    return {net::parse_address(service.add_user(name, options))};
  }

  sandbox::Service service;
  Client nobody{service.address()};
  Client admin = user("admin", {"--role", "operator"});
};

net::Headers bearing(const std::string& token) { return {{"authorization", "Bearer " + token}}; }

// Keeps the bodies that are posted to it.
class Webhook {
 public:
  Webhook() = default;
  Webhook(const Webhook&) = delete;
  ~Webhook() { net::fetch(listener_.address(), {"POST", "/end"}); }

  std::string url() const { return listener_.address().url() + "/hook?key=1"; }
  bool has(const std::string& text) {
    const std::lock_guard lock(mutex_);
    return bodies_.find(text) != std::string::npos;
  }

 private:
  void run() {
    for (bool fails = true;; fails = false) {
      auto link = listener_.accept();
      const auto request = link->read_request();
      link->reply({fails ? 503U : 200U});
      if (request->target != "/hook?key=1") return;
      const std::lock_guard lock(mutex_);
      if (!fails) bodies_ += request->body;
    }
  }

  net::Listener listener_{"127.0.0.1", 0, [](bool) { return std::nullopt; }};
  std::mutex mutex_;
  std::string bodies_;
  std::jthread thread_{[this] { run(); }};
};

}  // namespace

TEST_CASE("the OpenAPI document has every route, and each refuses whoever has no login or too low a role") {
  const sandbox::Home home;
  const Served served(home);
  const std::pair<std::string, Client> ranks[] = {{"none", served.nobody},
                                                  {"path", served.user("carrier", {"--writes", "t", "--reads", "t"})},
                                                  {"read-only", served.user("viewer", {})},
                                                  {"operator", served.admin}};
  const json::value paths = served.admin.must("GET", "openapi.json").at("/paths");
  std::size_t operations = 0;
  std::vector<std::string> open_to_all;
  for (const auto& [pattern, item] : paths.as_object()) {
    for (const auto& [verb, operation] : item.as_object()) {
      ++operations;
      const std::string method = upper(verb);
      const std::string path = std::regex_replace(std::string(pattern), std::regex(R"(\{\w+\})"), "x");
      const std::string least(operation.at("x-least-role").as_string());
      CAPTURE(method, path, least);
      if (least == "none") open_to_all.push_back(path);
      const bool only_looks = method == "GET" || std::regex_search(path, std::regex("(tokens|shell|wait)$"));
      CHECK((only_looks || least == "operator"));
      bool is_allowed = false;
      for (const auto& [role, client] : ranks) {
        is_allowed |= role == least;
        const Answer answer = client.ask(method, path);
        CAPTURE(role, answer.body);
        if (!is_allowed) CHECK(answer.status == (role == "none" ? 401 : 403));
        if (!is_allowed) continue;
        CHECK(!contains(std::array{401U, 403U, 500U}, answer.status));
        CHECK_THAT(answer.body, !Contains("no such route"));
        break;
      }
    }
  }
  CHECK(operations == service::route_table().size());
  CHECK(open_to_all == std::vector<std::string>{"/", "/console/x", "/health"});
  CHECK(served.nobody.ask("GET", "nothing").status == 401);
  CHECK_THAT(served.admin.ask("GET", "nothing").body, Contains("no such route"));

  for (const char* end : {"sources", "targets"}) {
    const auto upgrade = [&](const net::Headers& headers) {
      return net::Link(served.service.address(), {})
          .upgrade({.target = fmt::format("/services/v2/{}?trail=t&path=p", end), .headers = headers})
          .value()
          .status;
    };
    CHECK(upgrade({}) == 401);
    CHECK(upgrade({{"authorization", net::basic_authorization("viewer", ranks[2].second.address.password)}}) == 403);
  }
}

TEST_CASE("tokens expire and cannot be forged, and guesses, size and rate have limits") {
  const sandbox::Home home;
  const Served served(home, {"--tls"});
  const auto status_with = [&](const std::string& token) {
    return served.nobody.ask("GET", "status", "", bearing(token)).status;
  };
  const std::string token = served.admin.must("POST", "tokens").text("/response/token");
  CHECK(status_with(token) == 200);
  CHECK(served.nobody.ask("POST", "tokens", "", bearing(token)).status == 403);
  admin::User user = admin::find_user(home.deployment(), "admin").value();
  CHECK(status_with(service::issue_token(user, -1min).text) == 401);
  user.token_key.front() ^= 1;
  CHECK(status_with(service::issue_token(user, 1min).text) == 401);
  // The same claims under {"alg":"none"}.
  CHECK(status_with("eyJhbGciOiJub25lIn0" + token.substr(token.find('.'), token.rfind('.') - token.find('.') + 1)) ==
        401);
  CHECK(served.admin.ask("GET", "status", "", {{"origin", "https://example.org"}}).status == 403);
  CHECK(served.admin.ask("GET", "status", "", {{"sec-fetch-site", "cross-site"}}).status == 403);

  CHECK(served.admin.ask("POST", "checks", std::string(net::kMaxBodyBytes + 1, ' ')).status == 413);
  CHECK(served.admin.ask("GET", "status", "", {{"x", std::string(net::kMaxHeaderBytes, 'x')}}).status == 431);
  CHECK_THAT(served.admin.ask("POST", "checks", std::string(1000, '[')).body, Contains("too deep"));
  CHECK_THAT(served.admin.ask("POST", "flows/f/cutover", R"({"dryrun":true})").body,
             Contains("no field") && Contains("dry_run"));
  CHECK_THAT(served.admin.ask("POST", "flows/f/cutover", R"({"dry_run":"yes"})").body, Contains("of type boolean"));
  for (const char* path :
       {"trails/..%2Fdircrd", "extracts/..%2F..%2Fx/info/reports/x.rpt", "/console/..%2Fdircrd%2Fusers.json"})
    CHECK(contains(std::array{400U, 404U}, served.admin.ask("GET", path).status));

  Client guesser = served.user("victim", {});
  const std::string password = std::exchange(guesser.address.password, "a guess");
  eventually("guessing is stopped", [&] { return guesser.ask("GET", "status").status == 429; });
  guesser.address.password = password;
  CHECK(guesser.ask("GET", "status").status == 429);
  CHECK_THAT(served.admin.must("GET", "audit").body,
             Contains(R"("user":"victim","address":"127.0.0.1","action":"login","outcome":"refused")"));

  home.cairn({"user", "add", "admin"});
  CHECK(status_with(token) == 401);
  CHECK(served.admin.ask("GET", "status").status == 401);
  net::Link link(served.service.address(), {});
  eventually("the rate is limited", [&] { return link.exchange({"GET", "/health"}, 5s).status == 429; }, 60s, 0us);
}

TEST_CASE("any address but loopback has TLS") {
  const sandbox::Home home;
  CHECK_FALSE(sandbox::Service(home).address().tls);
  const sandbox::Service service(home, "0.0.0.0", {"--json-logs"});
  net::Address address = service.address();
  address.host = "127.0.0.1";
  CHECK(Client{address}.must("GET", "/health").body == "{\"status\":\"ok\"}\n");
  address.tls = false;
  CHECK_THAT(error_of([&] { Client{address}.ask("GET", "/health"); }), Contains("CAIRN-7001"));
  CHECK(json::parse(service.log().substr(0, service.log().find('\n'))).at("process") == "mgr");
  CHECK_THAT(home.attempt({"serve"}).err, Contains("runs already"));
}

TEST_CASE("GoldenGate's requests set up replication") {
  const Pair pair;
  pair.on_both(kTable);
  const Served served(pair.home);
  const Client& api = served.admin;
  for (const auto& [alias, database] : {std::pair{"reader", &pair.source}, {"writer", &pair.target}})
    api.must("POST", fmt::format("credentials/OracleGoldenGate/{}", alias),
             fmt::format(R"({{"userid":"{}","password":"it's secret"}})", database->url()));
  api.must("POST", "connections/OracleGoldenGate.reader/trandata/table",
           R"({"operation":"add","tableName":"public.item"})");
  api.must("POST", "connections/OracleGoldenGate.writer/tables/checkpoint",
           R"({"operation":"add","name":"public.applied"})");
  api.must("POST", "connections/OracleGoldenGate.reader/tables/heartbeat", R"({"frequency":1})");
  const std::string extract = R"({"source":"tranlogs","begin":"now","registration":"default","status":"stopped",
      "credentials":{"domain":"OracleGoldenGate","alias":"reader"},"targets":[{"name":"sh","sizeMB":SIZE}],
      "config":["EXTRACT eshop","USERIDALIAS reader","EXTTRAIL sh","TABLE public.item;"]})";
  CHECK(api.ask("POST", "extracts/ESHOP", std::regex_replace(extract, std::regex("SIZE"), "0")).status == 400);
  CHECK(pair.source.sql("select count(*) from pg_replication_slots where database = current_database()") == "0");
  CHECK(api.must("POST", "/services/shop/adminsrvr/v2/extracts/ESHOP",
                 std::regex_replace(extract, std::regex("SIZE"), "250"))
            .status == 201);
  api.must("POST", "replicats/RSHOP",
           R"({"source":{"name":"sh"},"begin":{"sequence":0,"offset":0},"credentials":{"alias":"writer"},
      "checkpoint":{"table":"public.applied"},"mode":{"type":"nonintegrated","parallel":true},"status":"running",
      "config":["REPLICAT rshop","USERIDALIAS writer","MAP public.*, TARGET public.*;"]})");
  api.must("POST", "commands/execute", R"({"name":"start","processName":"ESHOP","processType":"extract"})");
  pair.source.sql("insert into item values (1, 'one')");
  api.must("POST", "flows/rshop/wait");
  CHECK(pair.target.sql("select * from item") == "1|one");
  CHECK(api.must("GET", "replicats/RSHOP/info/status").at("/response/processId") == pair.home.status("rshop").pid);
  CHECK(api.must("GET", "replicats/RSHOP/info/checkpoints").at("/response/current/transaction") == 1);
  CHECK(api.must("GET", "extracts").text("/response/items/0/name") == "eshop");
  CHECK_THAT(api.must("GET", "extracts/ESHOP/info/reports/ESHOP.rpt").body, Contains("Extract eshop started"));
  CHECK_THAT(api.must("POST", "replicats/rshop/command", R"({"command":"STATS","arguments":"TOTAL"})").body,
             Contains("Total inserts"));
  CHECK_THAT(api.must("GET", "connections").body + api.must("GET", "credentials/OracleGoldenGate/reader").body +
                 api.must("GET", "audit").body,
             Contains(R"("used_by":["eshop"])") && Contains("POST extracts/ESHOP") && !Contains("it's secret"));

  const sandbox::Home other;
  const Served far(other);
  api.must(
      "POST", "sources/SH2DW",
      fmt::format(
          R"({{"name":"SH2DW","status":"running","source":{{"uri":"trail://here:9002/services/v2/sources?trail=sh"}},
      "target":{{"uri":"ws://admin:{}@{}/services/v2/targets?trail=dw"}}}})",
          far.admin.address.password, far.admin.address.place()));
  eventually("the trail arrives", [&] {
    return Contains(R"("note":"one")").match(far.admin.ask("GET", "trails/dw/records?table=item").body);
  });
  CHECK(far.admin.must("GET", "targets/sh2dw").text("/response/status") == "running");
  for (const char* group : {"sources/sh2dw", "replicats/rshop", "extracts/eshop"}) {
    CHECK(api.ask("DELETE", group).status == 409);
    api.must("PATCH", group, R"({"status":"stopped"})");
    api.must("DELETE", group);
  }
}

TEST_CASE("a migration runs through the API, which keeps parameters from reaching the machine") {
  const Pair pair;
  pair.source.sql(fmt::format("{}; insert into item values (1, 'one')", kTable));
  const Served served(pair.home);
  const Client& api = served.admin;
  const std::string ends = fmt::format(R"({{"source":"{}","target":"{}"}})", pair.source.url(), pair.target.url());
  CHECK(api.must("POST", "checks", ends).at("/response/ready") == true);
  api.must("POST", "flows/flow", ends);
  api.must("POST", "flows/flow/wait");
  pair.target.sql("update item set note = 'other'");
  CHECK(api.must("POST", "flows/flow/verification", R"({"repair":true})").at("/response/repaired") == true);
  CHECK(api.must("POST", "flows/flow/trace").text("/response/stages/2/name") == "target");

  replace_file(pair.home.deployment().home() / "outside.inc", "-- nothing\n");
  const auto saving = [&](const char* line) {
    return api.ask("PATCH", "replicats/flow_rp",
                   json::serialize(json::object{
                       {"config", {"REPLICAT flow_rp", "USERIDALIAS flow_target", line, "MAP *.*, TARGET *.*;"}}}));
  };
  for (const char* line :
       {"SETENV (LD_PRELOAD = '/tmp/x')", "DISCARDFILE ../dircrd/users.json", "INCLUDE ../outside.inc",
        "MAP a.b, TARGET a.b, COLMAP (c = @HMAC (c, 'dircrd/wallet.json'));"}) {
    CAPTURE(line);
    CHECK_THAT(saving(line).body, Contains("only on the deployment's machine") || Contains("sent to the service"));
  }
  CHECK(saving("APPLY_PARALLELISM 2").status == 200);
  pair.add_parameters("SETENV (VAULT_TOKEN = 'in-the-file')");
  CHECK(api.ask("GET", "replicats/flow_rp").status == 403);

  CHECK_THAT(api.must("POST", "flows/flow/cutover", R"({"reverse":true})").body,
             Contains("The target is open for writes"));
  pair.target.sql("insert into item values (2, 'two')");
  api.must("POST", "flows/flow/rollback");
  pair.expect_equal();
  api.must("DELETE", "flows/flow?force");
  CHECK(api.must("GET", "flows").at("/response/items").as_array().empty());
}

TEST_CASE("CONNECT drives another deployment, as far as the role allows") {
  const Pair pair;
  pair.on_both(kTable);
  pair.start();
  const Served served(pair.home, {"--tls"});
  const sandbox::Home desk;
  const auto as = [&](const Client& client, const std::string& commands) {
    const auto outcome =
        desk.attempt({"shell", "--keep-going"},
                     fmt::format("CONNECT '{}' DEPLOYMENT d AS {} PASSWORD {}\n{}", served.service.address().url(),
                                 client.address.user, client.address.password, commands));
    return outcome.out + outcome.err;
  };
  CHECK_THAT(as(served.admin,
                "STOP REPLICAT flow_rp\nINFO ALL\nDBLOGIN USERIDALIAS flow_source\nINFO TRANDATA "
                "public.*\nDISCONNECT\nINFO flow_rp"),
             Contains("REPLICAT    STOPPED     FLOW_RP") && Contains("public.item: logs its key") &&
                 Contains("there is no group"));
  for (const char* command :
       {"EDIT PARAMS flow_rp", "STOP MGR", "VIEW PARAMS mgr", "ADD EXTRACT e, TRANLOG, PARAMS ../x",
        "ALTER CREDENTIALSTORE ADD USER u ALIAS a PASSWORDCOMMAND true"})
    CHECK_THAT(as(served.admin, command), Contains("works only on the deployment's machine"));
  CHECK(served.admin.ask("POST", "commands/shell", R"({"command":"OBEY GLOBALS"})").status == 403);

  const Client viewer = served.user("viewer", {});
  CHECK_THAT(as(viewer, "LAG flow_rp\nSTART flow_rp"),
             Contains("Last record lag") && Contains("START needs role operator"));
  CHECK_THAT(as(viewer, "STATS flow_ex, RESET"), Contains("needs role operator"));
  for (const shell::Command& command : shell::command_table()) {
    CAPTURE(command.name);
    if (std::regex_search(std::string(command.name), std::regex("^(INFO|VIEW|LAG|STAT|DBLOGIN)"))) continue;
    CHECK(viewer.ask("POST", "commands/shell", fmt::format(R"({{"command":"{} *"}})", command.name)).status == 403);
  }
  CHECK(pair.home.status("flow_rp").state == ProcessState::stopped);
  CHECK_THAT(as({{.user = "admin", .password = "wrong"}}, "ADD MASTERKEY"),
             Contains("CAIRN-7002") && Contains("the last CONNECT has failed"));
  CHECK_THAT(read_file(pair.home.deployment().audit_file()),
             Contains(R"("user":"admin","address":"127.0.0.1","action":"STOP REPLICAT flow_rp","outcome":"done")") &&
                 Contains(R"("user":"viewer","address":"127.0.0.1","action":"START ...","outcome":"refused")") &&
                 Contains(R"("address":"local","action":"cairn start flow","outcome":"done")"));
}

TEST_CASE("alarms reach status, metrics, the health check and a webhook, and promtool accepts metrics and rules") {
  require_program("promtool");
  const Pair pair;
  pair.on_both(R"(create table item (id int primary key, note text); create table "a ""b\" (id int primary key))");
  pair.start();
  Webhook webhook;
  pair.home.write_parameters(
      "mgr", fmt::format("ALARMWEBHOOK '{}'\nLAGCRITICALSECONDS 1\nLOGCRITICALMEGABYTES 1\n", webhook.url()));
  pair.source.sql(R"(insert into "a ""b\" values (1))");
  pair.wait();
  pair.home.cairn({"trace", "flow"});

  pair.home.shell("STOP ER *");
  pair.source.sql("insert into item select g, md5(g::text) from generate_series(1, 30000) g");
  const Served served(pair.home);
  eventually("the webhook hears", [&] {
    return webhook.has("Alarm raised: Replicat flow_rp is stopped") &&
           webhook.has("Alarm raised: Extract flow_ex lags by") && webhook.has("Alarm raised: The source holds");
  });
  CHECK_THAT(pair.home.cairn({"status"}), Contains("ALARM (process): Replicat flow_rp is stopped"));
  CHECK(served.nobody.ask("GET", "/health").status == 200);
  CHECK(served.nobody.ask("GET", "/health?strict").status == 503);
  const std::string metrics = served.admin.must("GET", "/metrics?tables").body;
  CHECK_THAT(metrics, Contains(R"(cairn_alarm{kind="process",subject="flow_rp",severity="warning"} 1)") &&
                          Contains(R"(source="public.\"a \"\"b\\\"")"));
  sandbox::run_checked({"promtool", "check", "metrics"}, metrics);

  const std::string rules = CAIRN_SOURCE_DIR "/docs/prometheus-rules.yml";
  sandbox::run_checked({"promtool", "check", "rules", rules});
  const std::string text = read_file(rules);
  const std::regex metric("cairn_[a-z_]+");
  for (auto used = std::sregex_iterator(text.begin(), text.end(), metric); used != std::sregex_iterator(); ++used)
    CHECK_THAT(metrics, Contains("# TYPE " + used->str() + ' '));
  const ScratchFolder folder;
  replace_file(folder.path() / "test.yml", fmt::format(R"(rule_files: [{}]
tests:
- interval: 1m
  input_series:
  - {{series: 'cairn_process_state{{process="r",state="stopped"}}', values: 1+0x20}}
  promql_expr_test:
  - {{expr: 'count by (alertname) (ALERTS{{alertstate="firing"}})', eval_time: 15m, exp_samples: [{{labels: '{{alertname="CairnProcessStopped"}}', value: 1}}]}}
)",
                                                       rules));
  sandbox::run_checked({"promtool", "test", "rules", folder.path() / "test.yml"});

  pair.home.cairn({"start", "flow"});
  eventually("it is cleared", [&] { return webhook.has("Alarm cleared: Replicat flow_rp is stopped"); });
}

}  // namespace cairn::test
