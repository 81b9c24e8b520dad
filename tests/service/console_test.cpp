// The console in headless Chromium. CAIRN_SCREENSHOTS names a folder for a picture of each page.
#include <thread>

#include "client.h"
#include "tools/sandbox/relay.h"

namespace cairn::test {
namespace {

// Through WebDriver. Elements are found by their data-test.
class Browser {
 public:
  Browser() {
    eventually("chromedriver listens", [&] { return error_of([&] { driver_.ask("GET", "/status"); }) == "no error"; });
    const json::object options{
        {"args",
         {"--headless=new", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1360,1000",
          "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"}}};
    const json::object wanted{{"goog:chromeOptions", options},
                              {"goog:loggingPrefs", json::object{{"browser", "SEVERE"}}}};
    session_ =
        "/session/" + driver_
                          .must("POST", "/session",
                                json::serialize(json::object{{"capabilities", json::object{{"alwaysMatch", wanted}}}}))
                          .text("/value/sessionId");
  }
  Browser(const Browser&) = delete;
  ~Browser() { driver_.ask("DELETE", session_); }

  void open(const std::string& url) const { post("/url", {{"url", url}}); }
  json::value run(const std::string& script) const {
    return post("/execute/sync", {{"script", script}, {"args", json::array()}}).at("/value");
  }
  void go(const std::string& page) const { run(fmt::format("location.hash = '#/{}'", page)); }

  // Of all that match, with the values of inputs.
  std::string text(const std::string& name) const {
    return std::string(
        run(fmt::format("return [...document.querySelectorAll('{}')].map((e) => e.value || e.innerText).join('\\n')",
                        selector(name)))
            .as_string());
  }
  void expect(const std::string& name, const std::string& wanted) const {
    const auto is_shown = [&] { return text(name).find(wanted) != std::string::npos; };
    if (error_of([&] { eventually("", is_shown, std::chrono::seconds(40), std::chrono::milliseconds(50)); }) !=
        "no error")
      FAIL(name << " lacks \"" << wanted << "\" in:\n" << text(""));
  }
  void click(const std::string& name) const { act(name, "/click", {}); }
  void type(const std::string& name, const std::string& keys) const { act(name, "/value", {{"text", keys}}); }

  void picture(const std::string& name) const {
    const char* folder = std::getenv("CAIRN_SCREENSHOTS");
    if (folder == nullptr) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    replace_file(Path(folder) / (name + ".png"),
                 sandbox::run_checked({"base64", "-d"}, driver_.must("GET", session_ + "/screenshot").text("/value")));
  }
  // Uncaught errors and what the content policy has blocked, but no failed requests.
  std::string complaints() const {
    std::string all;
    const json::value entries = post("/se/log", {{"type", "browser"}}).at("/value");
    for (const json::value& entry : entries.as_array())
      all += entry.at("source") == "network" ? "" : json::serialize(entry);
    return all;
  }

 private:
  static std::string selector(const std::string& name) {
    return name.empty() ? "body" : fmt::format(R"([data-test="{}"]:not([aria-disabled="true"]))", name);
  }
  Answer post(const std::string& path, const json::object& body) const {
    return driver_.must("POST", session_ + path, json::serialize(body));
  }
  void act(const std::string& name, const std::string& action, const json::object& body) const {
    eventually(
        name + " takes " + action,
        [&] {
          const Answer found =
              driver_.ask("POST", session_ + "/element",
                          json::serialize(json::object{{"using", "css selector"}, {"value", selector(name)}}));
          if (found.status != 200) return false;
          const std::string element = found.text("/value/element-6066-11e4-a52e-4f735466cecf");
          return driver_.ask("POST", fmt::format("{}/element/{}{}", session_, element, action), json::serialize(body))
                     .status == 200;
        },
        std::chrono::seconds(40), std::chrono::milliseconds(50));
  }

  Client driver_{{.tls = false, .host = "127.0.0.1", .port = sandbox::free_port()}};
  sandbox::Child child_{{"chromedriver", fmt::format("--port={}", driver_.address.port)}};
  std::string session_;
};

constexpr const char* kMarkup = "<img src=x onerror=window.ran=1>";

}  // namespace

TEST_CASE("an operator runs a flow from the console, where markup stays text") {
  require_program("chromedriver");
  const Pair pair;
  pair.source.sql(fmt::format(
      R"(create table item (id int primary key, note text); insert into item select g, md5(g::text) from generate_series(1, 500) g;
                                 create table "{}" (id text primary key))",
      kMarkup));
  sandbox::Service service(pair.home);
  const net::Address admin = net::parse_address(service.add_user("admin", {"--role", "operator"}));
  const Browser browser;
  const auto expect_text = [&](const char* name) {
    browser.expect(name, kMarkup);
    CHECK(browser.run("return !window.ran && !document.querySelector('img[src=x]')") == true);
  };

  browser.open(service.address().url());
  browser.type("login-user", "admin");
  browser.type("login-password", "wrong");
  browser.click("login-submit");
  browser.expect("login-error", "password is wrong");
  browser.picture("login");
  browser.type("login-password", admin.password);
  browser.click("login-submit");

  browser.click("new-flow");
  browser.type("create-name", "flow");
  browser.type("create-source", pair.source.url());
  browser.type("create-target", pair.target.url());
  browser.click("create-check");
  browser.expect("check-result", "Ready");
  browser.picture("create");
  browser.click("create-submit");
  browser.expect("stage-replicat", "Running");
  pair.source.sql(
      fmt::format(R"(insert into "{0}" values ('{0}'); update item set note = 'new' where id < 100)", kMarkup));
  pair.expect_equal();
  expect_text("table-row");
  browser.click("flow-trace");
  browser.expect("trace-result", "target");
  browser.picture("flow");

  pair.target.sql(fmt::format(R"(delete from "{}")", kMarkup));
  browser.click("flow-verify");
  expect_text("verify-row");
  browser.picture("verify");
  pair.source.sql(fmt::format(R"(delete from "{}")", kMarkup));
  expect_text("process-error");
  browser.expect("remedy", "Remedy");
  browser.go("");
  expect_text("alarm");
  browser.picture("overview");

  browser.go("processes/flow_rp/report");
  expect_text("report");
  browser.picture("report");
  browser.go("processes/flow_rp/parameters");
  browser.expect("parameters", "MAP *.*");
  browser.type("parameters", "\nHANDLECOLISIONS");
  browser.expect("error-line", "HANDLECOLISIONS");
  browser.expect("parameters-findings", "HANDLECOLLISIONS");
  browser.picture("parameters");
  browser.click("parameters-revert");
  browser.type("parameters", "\uE009\uE011\uE000HANDLECOLLISIONS\n");  // Ctrl-Home first
  browser.click("parameters-save");
  eventually("it is saved", [&] {
    return read_file(pair.home.deployment().parameter_file("flow_rp")).starts_with("HANDLECOLLISIONS\n");
  });
  browser.click("process-start");
  eventually("Replicat runs", [&] { return pair.home.status("flow_rp").connected; });
  pair.expect_equal();
  browser.go("processes/flow_ex/statistics");
  browser.expect("table-row", "public.item");
  browser.picture("process");

  browser.click("nav-trails");
  browser.expect("trail-link", "flow");
  browser.picture("trails");
  browser.click("trail-link");
  browser.click("segment");
  expect_text("record");
  browser.picture("records");
  browser.click("theme");
  browser.click("nav-events");
  expect_text("log-row");
  browser.picture("events");
  browser.click("nav-connections");
  browser.expect("connection", "flow_rp");
  browser.picture("connections");

  browser.go("flows/flow");
  browser.click("flow-cutover");
  browser.click("cutover-dry-run");
  browser.expect("cutover-result", "Nothing stands in the way");
  browser.picture("cutover");
  browser.click("flow-stop");
  browser.expect("stage-extract", "Stopped");
  browser.click("flow-start");
  browser.expect("stage-extract", "Running");
  service.kill();
  browser.expect("unreachable", "does not answer");
  service.start();

  service.add_user("viewer", {});
  browser.open("about:blank");
  const std::string link = pair.home.cairn({"token", "viewer", "--link"});
  browser.open(link.substr(0, link.size() - 1));
  browser.click("flow-link");
  browser.expect("user", "read-only");
  browser.expect("table-row", "");
  CHECK(browser.text("flow-stop").empty());
  CHECK(browser.complaints().empty());
}

}  // namespace cairn::test
