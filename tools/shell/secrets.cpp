// The commands for stored logins and master keys.
#include <boost/algorithm/string/replace.hpp>

#include "common/deployment/wallet.h"
#include "common/language/parameters.h"
#include "common/language/scanner.h"
#include "common/text.h"
#include "tools/admin/connections.h"
#include "tools/admin/master_keys.h"
#include "tools/shell/commands.h"

namespace cairn::shell {
namespace {

// GoldenGate's user@host:port/database is a URL without its scheme. A role's name may hold @ too.
Endpoint parse_user(const std::string& user) {
  if (user.find("://") != std::string::npos || user.find('=') < user.find('?')) return parse_endpoint(user);
  const std::size_t at = user.rfind('@');
  if (at == std::string::npos) return parse_endpoint("postgresql://" + user + '@');
  return parse_endpoint("postgresql://" + boost::replace_all_copy(user.substr(0, at), "@", "%40") + user.substr(at));
}

struct LoginOptions {
  LoginOptions(const Shell& shell, Statement& statement) {
    while (!statement.done()) {
      const auto option =
          statement.choose({"PASSWORD", "PASSWORDFILE", "PASSWORDENV", "PASSWORDCOMMAND", "ALIAS", "DOMAIN"});
      if (option == "ALIAS") {
        alias.name = lower(statement.text("the alias"));
      } else if (option == "DOMAIN") {
        alias.domain = lower(statement.text("the domain"));
      } else {
        take_password(shell, option, statement.text(option == "PASSWORD" ? "the password" : "its source"));
      }
    }
  }

  void take_password(const Shell& shell, std::string_view option, const std::string& text) {
    using enum PasswordSource::Kind;
    password = option == "PASSWORD" ? text : "";
    source = {};
    if (option == "PASSWORD") return;
    shell.require_on_machine(option);
    source = {option == "PASSWORDFILE" ? file : option == "PASSWORDENV" ? environment : command, text};
    if (source.kind == file) source.text = shell.deployment().home() / written_path(text);
  }

  Alias alias;
  std::optional<std::string> password;
  PasswordSource source;
};

void rotate(Shell& shell, Statement& statement) {
  const std::string name = lower(statement.text("the alias"));
  const LoginOptions options(shell, statement);
  if (!options.password) statement.expect("PASSWORD");
  const auto changed =
      admin::rotate_password(shell.deployment(), {name, options.alias.domain}, *options.password, options.source);
  fmt::print("The password of {} is rotated. Running groups use it when they next connect.\n", listed(changed));
}

}  // namespace

void alter_credential_store(Shell& shell, Statement& statement) {
  const auto action = statement.choose({"ADD", "REPLACE", "DELETE", "ROTATE"});
  if (action == "ROTATE") return rotate(shell, statement);
  statement.expect("USER");
  const std::string user = statement.text("the user");
  LoginOptions options(shell, statement);
  Alias& alias = options.alias;
  if (alias.name.empty() && action == "DELETE") alias.name = lower(user);
  if (alias.name.empty()) throw statement.error("ALIAS is missing", "Add ALIAS and a short name for this login.");

  CredentialStore store(shell.deployment());
  if (action != "ADD" && !store.has(alias)) store.find(alias);  // which throws, with the nearest
  if (action == "ADD" && store.has(alias)) {
    throw Error(kAlreadyExists, fmt::format("alias \"{}\" exists already", alias.name), "",
                "To change it, use ALTER CREDENTIALSTORE REPLACE USER.");
  }
  if (action == "DELETE") {
    store.remove(alias);
  } else {
    Endpoint endpoint = parse_user(user);
    endpoint.password = options.password.value_or(endpoint.password);
    endpoint.password_source = options.source;
    store.put({alias, endpoint});
  }
  fmt::print("Credential store altered.\n");
}

void info_credential_store(Shell& shell, Statement& statement) {
  statement.finish();
  for (const admin::Connection& connection : admin::list_connections(shell.deployment())) {
    fmt::print("Alias: {}  Domain: {}  Login: {}\n  {}  Used by: {}\n", connection.alias.name, connection.alias.domain,
               connection.address,
               connection.same_as ? "Same as: " + *connection.same_as : "Secret: " + connection.secret,
               connection.used_by.empty() ? "nothing" : fmt::format("{}", fmt::join(connection.used_by, ", ")));
  }
}

void add_master_key(Shell& shell, Statement& statement) {
  statement.finish();
  const Wallet wallet(shell.deployment().home());
  if (wallet.keys().empty()) wallet.renew();
  fmt::print("Master key {} is in {}. Keep a copy of that file apart from the trails.\n", wallet.keys().back().version,
             wallet.path().string());
}

void renew_master_key(Shell& shell, Statement& statement) {
  statement.finish();
  fmt::print("Master key {} now seals all passwords, and every new segment.\n",
             admin::renew_master_key(shell.deployment()));
}

void delete_master_key(Shell& shell, Statement& statement) {
  statement.expect("VERSION");
  const auto version = static_cast<std::uint32_t>(statement.number("the version", 1, INT32_MAX));
  statement.finish();
  admin::delete_master_key(shell.deployment(), version);
  fmt::print("Master key {} is deleted.\n", version);
}

void info_master_keys(Shell& shell, Statement& statement) {
  statement.finish();
  const auto keys = Wallet(shell.deployment().home()).keys();
  auto segments = admin::segments_per_key(shell.deployment());
  fmt::print("Version  Creation Date        Status     Segments\n");
  for (const MasterKey& key : keys) {
    fmt::print("{:<8} {}  {:<10} {}\n", key.version, format_local(key.created),
               &key == &keys.back() ? "Current" : "Available", segments[key.version]);
  }
}

}  // namespace cairn::shell
