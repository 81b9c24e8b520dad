// The commands for this deployment's service, and the way to another's.
#include <unistd.h>

#include "common/deployment/record.h"
#include "common/log.h"
#include "common/net/refusal.h"
#include "common/text.h"
#include "tools/admin/manager.h"
#include "tools/shell/commands.h"

namespace cairn::shell {
namespace {

namespace json = boost::json;

// A command may load a database.
constexpr std::chrono::hours kCommandPatience{24 * 7};

json::object post(const net::Address& service, const std::string& resource, const json::object& body) {
  const net::Reply reply =
      net::fetch(service, {"POST", "/services/v2/" + resource, {}, json::serialize(body)}, kCommandPatience);
  boost::system::error_code unreadable;
  const json::value answer = json::parse(reply.body, unreadable, {}, {.allow_invalid_utf8 = true});
  if (unreadable || !answer.is_object() || !answer.as_object().contains("messages"))
    throw net::refusal_in(reply, service);
  const auto* response = answer.as_object().if_contains("response");
  if (const auto* lines = response != nullptr ? response->as_object().if_contains("lines") : nullptr) {
    for (const json::value& line : lines->as_array()) fmt::print("{}\n", std::string_view(line.as_string()));
  }
  for (const json::value& message : answer.at("messages").as_array()) {
    const std::string_view severity = message.at("severity").as_string();
    if (severity != "ERROR")
      log::write(severity == "INFO" ? log::Level::notice : log::Level::warning, message.at("title").as_string());
  }
  if (reply.status >= 300 || response == nullptr) throw net::refusal_in(reply, service);
  return response->as_object();
}

void print_service(const std::optional<admin::Service>& service) {
  if (!service) return fmt::print("Manager is DOWN!\n");
  fmt::print("Manager is running ({}, Process ID {}).\n", service->reachable().url(), service->pid);
}

}  // namespace

void start_manager(Shell& shell, Statement& statement) {
  statement.finish();
  const auto running = admin::find_service(shell.deployment());
  fmt::print("{}\n", running ? "MGR is already running." : "Manager started.");
  print_service(running ? *running : admin::start_service(shell.deployment()));
}

void stop_manager(Shell& shell, Statement& statement) {
  statement.drop_suffix('!');
  statement.finish();
  fmt::print("Manager {}.\n", admin::stop_service(shell.deployment()) ? "stopped" : "is not running");
}

void info_manager(Shell& shell, Statement& statement) {
  statement.finish();
  print_service(admin::find_service(shell.deployment()));
}

void connect(Shell& shell, Statement& statement) {
  shell.lose_way();  // after a failure, later commands must reach no deployment
  const std::string url = statement.text("the service's URL");
  net::Address service = statement.at_place([&] { return net::parse_address(url); });
  statement.drop_suffix('!');
  while (!statement.done()) {
    const auto option = statement.choose({"AS", "PASSWORD", "DEPLOYMENT"});
    const std::string value = statement.text(option == "PASSWORD" ? "the password" : "the name");
    if (option == "AS") service.user = value;
    if (option == "PASSWORD") service.password = value;
  }
  if (service.user.empty()) statement.expect("AS");
  if (const char* set = std::getenv("CAIRN_PASSWORD"); service.password.empty() && set != nullptr)
    service.password = set;
  if (service.password.empty() && ::isatty(STDIN_FILENO) != 0) service.password = ::getpass("Password: ");
  const json::object session = post(service, "tokens", {{"minutes", 1}});
  shell.connect(service);
  fmt::print("Connected to {} as {} ({}).\n", service.place(), service.user,
             std::string_view(session.at("role").as_string()));
}

void disconnect(Shell& shell, Statement& statement) {
  statement.finish();
  shell.connect(std::nullopt);
  fmt::print("Commands go to {} again.\n", shell.deployment().home().string());
}

std::optional<Alias> run_remotely(const net::Address& service, const Statement& statement, std::optional<Alias> login) {
  const json::object response =
      post(service, "commands/shell",
           {{"command", fmt::format("{}", fmt::join(statement.words(), " "))}, {"login", to_json(login)}});
  login.reset();
  from_json(response.at("login"), login);
  return login;
}

}  // namespace cairn::shell
