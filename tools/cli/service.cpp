// The commands for the service and its users.
#include <iostream>

#include "common/crypto.h"
#include "common/language/manager.h"
#include "common/log.h"
#include "common/text.h"
#include "tools/admin/manager.h"
#include "tools/admin/processes.h"
#include "tools/admin/users.h"
#include "tools/cli/options.h"
#include "tools/service/server.h"
#include "tools/service/tokens.h"

namespace cairn::cli {
namespace {

constexpr const char* kLocalUser = "local";
constexpr std::size_t kPasswordBytes = 16;

std::vector<std::string> trail_names(std::vector<std::string> written) {
  for (std::string& name : written) name = parse_trail_name(name);
  return written;
}

std::string read_password() {
  std::string password;
  std::getline(std::cin, password);
  return password.substr(0, password.find('\r'));
}

}  // namespace

int serve(const Deployment& deployment, const Options& options) {
  ManagerParameters manager = read_manager_parameters(deployment);
  if (!options.listen.empty()) {
    const std::size_t colon = options.listen.rfind(':');
    const auto port =
        colon == std::string::npos ? std::nullopt : parse_number<std::uint16_t>(options.listen.substr(colon + 1));
    if (!port) throw Error(kUsage, "--listen lacks a port", "", "Write HOST:PORT, such as 0.0.0.0:7809 or [::1]:7809.");
    manager.host = colon == 0 ? "0.0.0.0" : options.listen.substr(0, colon);
    std::erase_if(manager.host, [](char c) { return c == '[' || c == ']'; });
    manager.port = *port;
  }
  service::serve(deployment, manager, {options.tls, options.json, options.quiet});
}

int add_user(const Deployment& deployment, const Options& options) {
  admin::User user{parse_group_name(options.name),
                   options.role == "operator" ? admin::Role::admin : admin::Role::reader, trail_names(options.reads),
                   trail_names(options.writes)};
  if (!user.reads.empty() || !user.writes.empty()) user.role = admin::Role::path;
  const std::string password = options.reads_password ? read_password() : to_hex(random_bytes(kPasswordBytes));
  const File lock = deployment.lock();
  const bool is_new = !admin::find_user(deployment, user.name);
  admin::save_user(deployment, user, password);
  fmt::print("User {} is {}, with role {}.\n", user.name, is_new ? "added" : "replaced", role_name(user.role));
  if (!options.reads_password) fmt::print("Its password, which is not shown again: {}\n", password);
  const auto service = admin::find_service(deployment);
  if (!service) {
    log::notice("the service is not running. Put the user and password into the address that \"cairn serve\" prints.");
    return 0;
  }
  std::string url = service->reachable().url();
  url.insert(url.find("//") + 2, fmt::format("{}{}@", user.name, options.reads_password ? "" : ':' + password));
  fmt::print("Its address: {}\n", url);
  return 0;
}

int remove_user(const Deployment& deployment, const Options& options) {
  const File lock = deployment.lock();
  admin::remove_user(deployment, parse_group_name(options.name));
  fmt::print("User {} is removed, with its tokens.\n", parse_group_name(options.name));
  return 0;
}

int list_users(const Deployment& deployment, const Options&) {
  for (const admin::User& user : admin::load_users(deployment)) {
    fmt::print("{:<20} {}{}{}\n", user.name, role_name(user.role),
               user.reads.empty() ? "" : "  reads " + listed(user.reads),
               user.writes.empty() ? "" : "  writes " + listed(user.writes));
  }
  return 0;
}

// Whoever can run this can read the users' keys anyway.
int token(const Deployment& deployment, const Options& options) {
  const std::string name = options.name.empty() ? kLocalUser : parse_group_name(options.name);
  auto user = admin::find_user(deployment, name);
  if (!user && name == kLocalUser) {
    const File lock = deployment.lock();
    user = admin::save_user(deployment, {name, admin::Role::admin}, std::nullopt);
  }
  if (!user) throw Error(kNotFound, "there is no user " + name, "", "Run: cairn user add " + name);
  const std::string issued = service::issue_token(*user, std::chrono::minutes(options.minutes)).text;
  if (!options.link) {
    fmt::print("{}\n", issued);
    return 0;
  }
  const auto service = admin::find_service(deployment);
  if (!service) throw Error(kWrongState, "the service is not running", "", "Run: cairn serve");
  net::Address address = service->reachable();
  address.fingerprint.clear();
  fmt::print("{}/#token={}\n", address.url(), issued);
  return 0;
}

int restart(const Deployment& deployment, const Options& options) {
  const File lock = deployment.lock();
  admin::restart_group(deployment, parse_group_name(options.name));
  return 0;
}

int answer(const Deployment& deployment, const Options&) {
  service::answer_as_child(deployment);
  return 0;
}

}  // namespace cairn::cli
