// The commands that create, start, stop and delete things.
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>

#include "common/log.h"
#include "common/process/spawn.h"
#include "common/text.h"
#include "tools/admin/groups.h"
#include "tools/admin/processes.h"
#include "tools/admin/sources.h"
#include "tools/shell/commands.h"

namespace cairn::shell {
namespace {

std::string take_name(Statement& statement) { return statement.parsed("the group's name", parse_group_name); }

// "!" ends a command, and may touch the word before it.
bool take_force(Statement& statement) { return statement.drop_suffix('!'); }

// GoldenGate's user@host:port/database is a URL without its scheme. A role's name may hold @ too.
Endpoint parse_user(const std::string& user) {
  if (user.find("://") != std::string::npos || user.find('=') < user.find('?')) return parse_endpoint(user);
  const std::size_t at = user.rfind('@');
  if (at == std::string::npos) return parse_endpoint("postgresql://" + user + '@');
  return parse_endpoint("postgresql://" + boost::replace_all_copy(user.substr(0, at), "@", "%40") + user.substr(at));
}

std::unique_ptr<replicat::Target> login_target(const Shell& shell) {
  return admin::open_target(CredentialStore(shell.deployment()).find(shell.login()));
}

void add_trandata(Shell& shell, Statement& statement, const NamePattern& pattern) {
  const bool all_columns = !statement.done() && statement.choose({"ALLCOLS"}) == "ALLCOLS";
  statement.finish();
  const auto tables = admin::add_trandata(shell.deployment(), shell.login(), pattern, all_columns);
  fmt::print("Logging of {} is enabled for {}.\n", all_columns ? "all columns" : "keys", counted(tables, "table"));
}

void delete_trandata(Shell& shell, Statement& statement, const NamePattern& pattern) {
  statement.finish();
  const auto tables = admin::delete_trandata(shell.deployment(), shell.login(), pattern);
  fmt::print("TRANDATA is deleted for {}.\n", counted(tables, "table"));
}

std::string take_registered_name(Statement& statement) {
  std::string name = take_name(statement);
  if (!statement.done()) statement.expect("DATABASE");
  statement.finish();
  return name;
}

}  // namespace

void create_folders(Shell& shell, Statement& statement) {
  statement.finish();
  fmt::print("The deployment is in {}.\n", shell.deployment().home().string());
}

void alter_credential_store(Shell& shell, Statement& statement) {
  const auto action = statement.choose({"ADD", "REPLACE", "DELETE"});
  statement.expect("USER");
  const std::string user = statement.text("the user");
  Alias alias;
  std::optional<std::string> password;
  while (!statement.done()) {
    const auto option = statement.choose({"PASSWORD", "ALIAS", "DOMAIN"});
    if (option == "PASSWORD") password = statement.text("the password");
    if (option == "ALIAS") alias.name = lower(statement.text("the alias"));
    if (option == "DOMAIN") alias.domain = lower(statement.text("the domain"));
  }
  if (alias.name.empty() && action == "DELETE") alias.name = lower(user);
  if (alias.name.empty()) throw statement.error("ALIAS is missing", "Add ALIAS and a short name for this login.");

  CredentialStore store(shell.deployment());
  if (action != "ADD") store.find(alias);
  if (action == "ADD" && store.has(alias)) {
    throw Error(kAlreadyExists, fmt::format("alias \"{}\" exists already", alias.name), "",
                "To change it, use ALTER CREDENTIALSTORE REPLACE USER.");
  }
  if (action == "DELETE") {
    store.remove(alias);
  } else {
    Endpoint endpoint = parse_user(user);
    endpoint.password = password.value_or(endpoint.password);
    store.put({alias, endpoint});
  }
  fmt::print("Credential store altered.\n");
}

void database_login(Shell& shell, Statement& statement) {
  if (statement.choose({"USERIDALIAS", "SOURCEDB"}) == "SOURCEDB") {
    statement.word("the database");
    statement.expect("USERIDALIAS");
  }
  const Alias alias = parse_alias(statement);
  statement.finish();
  shell.set_login(std::nullopt);  // after a failure, later commands must not reach the database before
  admin::open_source(shell.deployment(), alias);
  shell.set_login(alias);
  fmt::print("Successfully logged into database.\n");
}

void add_table_trandata(Shell& shell, Statement& statement) {
  add_trandata(shell, statement, statement.parsed("the table", NamePattern::parse));
}

void add_schema_trandata(Shell& shell, Statement& statement) {
  add_trandata(shell, statement, statement.parsed("the schema", NamePattern::parse_schema));
}

void delete_table_trandata(Shell& shell, Statement& statement) {
  delete_trandata(shell, statement, statement.parsed("the table", NamePattern::parse));
}

void delete_schema_trandata(Shell& shell, Statement& statement) {
  delete_trandata(shell, statement, statement.parsed("the schema", NamePattern::parse_schema));
}

void register_extract(Shell& shell, Statement& statement) {
  const std::string name = take_registered_name(statement);
  const auto tables = admin::register_extract(shell.deployment(), name, shell.login());
  fmt::print("Extract {} successfully registered with database at CSN {}, with {}.\n", upper(name),
             format_csn(*load_registration(shell.deployment(), name).csn), counted(tables, "table"));
}

void unregister_extract(Shell& shell, Statement& statement) {
  const std::string name = take_registered_name(statement);
  const bool was_registered = find_registration(shell.deployment(), name).has_value();
  admin::unregister_extract(shell.deployment(), name, false);
  fmt::print("Extract {} {}.\n", upper(name), was_registered ? "unregistered" : "is not registered");
}

void add_extract(Shell& shell, Statement& statement) {
  const std::string name = take_name(statement);
  bool begin_now = false;
  do {
    if (statement.choose({"TRANLOG", "INTEGRATED", "BEGIN"}) != "BEGIN") continue;
    statement.expect("NOW");
    begin_now = true;
  } while (!statement.done());
  admin::add_extract(shell.deployment(), name, begin_now);
  fmt::print("EXTRACT added.\n");
}

void add_trail(Shell& shell, Statement& statement) {
  const std::string trail = statement.parsed("the trail's name", parse_trail_name);
  std::string extract;
  std::optional<std::uint32_t> megabytes;
  while (!statement.done()) {
    if (statement.choose({"EXTRACT", "MEGABYTES"}) == "EXTRACT") {
      extract = take_name(statement);
    } else {
      megabytes = statement.number("MEGABYTES", 1, 100'000);
    }
  }
  if (extract.empty()) statement.expect("EXTRACT");
  admin::add_trail(shell.deployment(), trail, extract, megabytes);
  fmt::print("EXTTRAIL added.\n");
}

void delete_trail(Shell& shell, Statement& statement) {
  const std::string trail = statement.parsed("the trail's name", parse_trail_name);
  statement.finish();
  admin::delete_trail(shell.deployment(), trail);
  fmt::print("EXTTRAIL deleted.\n");
}

void add_checkpoint_table(Shell& shell, Statement& statement) {
  const TableName table = statement.parsed("the table", parse_table_name);
  statement.finish();
  login_target(shell)->create_checkpoint_table(table);
  fmt::print("Successfully created checkpoint table {}.\n", table.text());
}

void delete_checkpoint_table(Shell& shell, Statement& statement) {
  const bool force = take_force(statement);
  const TableName table = statement.parsed("the table", parse_table_name);
  statement.finish();
  login_target(shell)->drop_checkpoint_table(table, force);
  fmt::print("Successfully deleted checkpoint table {}.\n", table.text());
}

void add_replicat(Shell& shell, Statement& statement) {
  const std::string name = take_name(statement);
  std::string trail;
  std::optional<TableName> checkpoint_table;
  while (!statement.done()) {
    const auto option = statement.choose({"EXTTRAIL", "CHECKPOINTTABLE", "PARALLEL", "INTEGRATED"});
    if (option == "EXTTRAIL") trail = statement.parsed("the trail's name", parse_trail_name);
    if (option == "CHECKPOINTTABLE") checkpoint_table = statement.parsed("the table", parse_table_name);
  }
  if (trail.empty()) statement.expect("EXTTRAIL");
  admin::add_replicat(shell.deployment(), name, trail, checkpoint_table);
  fmt::print("REPLICAT added.\n");
}

void start_groups(Shell& shell, Statement& statement) {
  auto groups = shell.take_groups(statement);
  if (!statement.done()) {
    const bool at = statement.choose({"AFTERCSN", "ATCSN"}) == "ATCSN";
    const auto csn = static_cast<std::uint64_t>(statement.parsed("the CSN", parse_csn));
    statement.finish();
    if (groups.size() != 1 || groups.front().kind != GroupKind::replicat) {
      throw statement.error("AFTERCSN and ATCSN are for one Replicat",
                            "Name it, as in: START REPLICAT name, AFTERCSN csn");
    }
    admin::set_after_csn(shell.deployment(), groups.front(), Csn{at && csn > 0 ? csn - 1 : csn});
  }
  const auto started = admin::start_groups(shell.deployment(), groups);
  for (const Group& group : groups) {
    const bool fresh = std::ranges::count(started, group.name, &Group::name) > 0;
    fmt::print("{} {} {}.\n", kind_keyword(group.kind), upper(group.name), fresh ? "started" : "is already running");
  }
}

void stop_groups(Shell& shell, Statement& statement) {
  take_force(statement);
  const auto groups = shell.take_groups(statement);
  statement.finish();
  const auto stopped = admin::stop_groups(shell.deployment(), groups);
  for (const Group& group : groups) {
    const bool fresh = std::ranges::count(stopped, group.name, &Group::name) > 0;
    fmt::print("{} {} {}.\n", kind_keyword(group.kind), upper(group.name), fresh ? "stopped" : "is already stopped");
  }
}

void delete_groups(Shell& shell, Statement& statement) {
  const bool force = take_force(statement);
  const auto groups = shell.take_groups(statement);
  statement.finish();
  for (const Group& group : groups) admin::require_stopped(shell.deployment(), group);
  for (const Group& group : groups) {
    admin::delete_group(shell.deployment(), group, force);
    fmt::print("Deleted {} {}.\n", kind_keyword(group.kind), upper(group.name));
  }
}

void edit_parameters(Shell& shell, Statement& statement) {
  const Path path = shell.deployment().parameter_file(take_name(statement));
  statement.finish();
  if (::isatty(STDIN_FILENO) == 0) {
    throw Error(kWrongState, "EDIT PARAMS needs a terminal", "",
                fmt::format("Write {} by other means.", path.string()));
  }
  shell.deployment().lock();  // creates the folder
  if (wait_for_exit(spawn({"sh", "-c", R"(exec ${VISUAL:-${EDITOR:-vi}} "$1")", "sh", path}, {})) != 0) {
    throw Error(kWrongState, "the editor failed", "", "Set EDITOR to one that is installed.");
  }
}

}  // namespace cairn::shell
