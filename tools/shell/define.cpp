// The commands that create and delete things.
#include <unistd.h>

#include "common/language/foreign.h"
#include "common/language/scanner.h"
#include "common/log.h"
#include "common/process/spawn.h"
#include "common/text.h"
#include "tools/admin/groups.h"
#include "tools/admin/load_task.h"
#include "tools/admin/loads.h"
#include "tools/admin/paths.h"
#include "tools/admin/processes.h"
#include "tools/admin/sources.h"
#include "tools/shell/commands.h"

namespace cairn::shell {
namespace {

std::string take_name(Statement& statement) { return statement.parsed("the group's name", parse_group_name); }

// "!" ends a command, and may touch the word before it.
bool take_force(Statement& statement) { return statement.drop_suffix('!'); }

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
  if (const auto notice = take_foreign_option(statement, "REGISTER")) log::notice("{}", *notice);
  statement.finish();
  return name;
}

// What ADD EXTRACT and ADD REPLICAT share.
struct GroupOptions {
  Path parameter_file;
  std::string description;

  void take(const Shell& shell, Statement& statement, std::string_view option) {
    if (option == "DESC") description = statement.text("the description");
    if (option != "PARAMS") return;
    shell.require_on_machine("PARAMS");
    parameter_file = (shell.deployment().home() / written_path(statement.text("the file's name"))).lexically_normal();
  }

  // A link, so that every command finds the file where it looks.
  void link_parameters(const Deployment& deployment, const std::string& name) const {
    const Path usual = deployment.parameter_file(name);
    if (parameter_file.empty() || weakly_canonical(usual) == weakly_canonical(parameter_file)) return;
    if (exists(symlink_status(usual))) {
      throw Error(kAlreadyExists, fmt::format("{} exists already", usual.string()), "",
                  "Delete it, or leave PARAMS out.");
    }
    create_symlink(parameter_file, usual);
  }

  Group describe(const Deployment& deployment, const std::string& name) const {
    Group group = load_group(deployment, name);
    group.description = description;
    save_group(deployment, group);
    return group;
  }
};

void add_load_task(Shell& shell, Statement& statement, const std::string& name, GroupKind kind) {
  GroupOptions options;
  while (!statement.done()) options.take(shell, statement, statement.choose({"PARAMS", "DESC"}));
  options.link_parameters(shell.deployment(), name);
  admin::add_load_task(shell.deployment(), name, kind);
  options.describe(shell.deployment(), name);
  fmt::print("{} added.\n", kind_keyword(kind));
}

void add_pump(Shell& shell, Statement& statement, const std::string& name) {
  const std::string trail = statement.parsed("the trail's name", parse_trail_name);
  GroupOptions options;
  while (!statement.done()) {
    if (take_trail_position(statement))
      log::notice("a pump sends all that its trail has. To pass over some of it, give the position to the Replicat.");
    if (!statement.done()) options.take(shell, statement, statement.choose({"PARAMS", "DESC"}));
  }
  options.link_parameters(shell.deployment(), name);
  admin::add_path(shell.deployment(),
                  {.name = name, .trail = trail, .description = options.description, .is_pump = true});
  fmt::print("EXTRACT added.\n");
}

struct TrailOptions {
  explicit TrailOptions(Statement& statement, bool needs_extract = true)
      : trail(statement.parsed("the trail's name", parse_trail_name)) {
    while (!statement.done()) {
      refuse_foreign(statement, "ADD EXTTRAIL");
      if (statement.choose({"EXTRACT", "MEGABYTES"}) == "EXTRACT") {
        extract = take_name(statement);
      } else {
        megabytes = statement.number("MEGABYTES", 1, 100'000);
      }
    }
    if (extract.empty() && (needs_extract || megabytes)) statement.expect("EXTRACT");
  }

  std::string trail;
  std::string extract;
  std::optional<std::uint32_t> megabytes;
};

std::optional<TableName> default_checkpoint_table(const Shell& shell) {
  const Globals globals = read_globals(shell.deployment().globals_file());
  for (const std::string& notice : globals.notices) log::notice("{}", notice);
  return globals.checkpoint_table;
}

}  // namespace

void create_folders(Shell& shell, Statement& statement) {
  statement.finish();
  fmt::print("The deployment is in {}.\n", shell.deployment().home().string());
}

void database_login(Shell& shell, Statement& statement) {
  shell.set_login(std::nullopt);  // after a failure, later commands must not reach the database before
  refuse_foreign(statement, "DBLOGIN");
  if (statement.choose({"USERIDALIAS", "SOURCEDB"}) == "SOURCEDB") {
    statement.word("the database");
    refuse_foreign(statement, "DBLOGIN");
    statement.expect("USERIDALIAS");
  }
  const Alias alias = parse_alias(statement);
  statement.finish();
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
  if (statement.accept("SOURCEISTABLE")) return add_load_task(shell, statement, name, GroupKind::extract);
  if (statement.accept("EXTTRAILSOURCE")) return add_pump(shell, statement, name);
  GroupOptions options;
  bool begin_now = false;
  std::optional<Csn> csn;
  do {
    refuse_foreign(statement, "ADD EXTRACT");
    const auto option = statement.choose({"TRANLOG", "INTEGRATED", "BEGIN", "LSN", "PARAMS", "DESC"});
    options.take(shell, statement, option);
    if (option == "LSN") csn = statement.parsed("the LSN", parse_csn);
    if (option == "BEGIN") expect_now(statement);
    begin_now |= option == "BEGIN";
  } while (!statement.done());
  options.link_parameters(shell.deployment(), name);
  admin::add_extract(shell.deployment(), name, begin_now);
  try {
    const Group group = options.describe(shell.deployment(), name);
    if (csn) admin::reposition_extract(shell.deployment(), group, csn);
  } catch (const Error&) {
    erase_group(shell.deployment(), name);
    throw;
  }
  fmt::print("EXTRACT added.\n");
}

void add_trail(Shell& shell, Statement& statement) {
  const TrailOptions options(statement);
  admin::add_trail(shell.deployment(), options.trail, options.extract, options.megabytes);
  fmt::print("EXTTRAIL added.\n");
}

void add_remote_trail(Shell& shell, Statement& statement) {
  const TrailOptions options(statement, false);
  if (options.extract.empty()) {
    admin::expect_trail(shell.deployment(), options.trail);
  } else {
    admin::add_remote_trail(shell.deployment(), options.trail, options.extract, options.megabytes);
  }
  fmt::print("RMTTRAIL added.\n");
}

void alter_trail(Shell& shell, Statement& statement) {
  const TrailOptions options(statement);
  if (!options.megabytes) statement.expect("MEGABYTES");
  Group extract = load_group(shell.deployment(), options.extract);
  if (extract.kind != GroupKind::extract || extract.trail != options.trail) {
    throw Error(kWrongState, fmt::format("{} does not write trail {}", extract.title(), options.trail), "",
                "INFO EXTTRAIL shows which does.");
  }
  extract.segment_megabytes = *options.megabytes;
  save_group(shell.deployment(), extract);
  fmt::print("EXTTRAIL altered.\n");
}

void delete_trail(Shell& shell, Statement& statement) {
  const std::string trail = statement.parsed("the trail's name", parse_trail_name);
  statement.finish();
  admin::delete_trail(shell.deployment(), trail);
  fmt::print("EXTTRAIL deleted.\n");
}

void add_checkpoint_table(Shell& shell, Statement& statement) {
  const TableName table = statement.done() ? default_checkpoint_table(shell).value_or(Group{}.checkpoint_table)
                                           : statement.parsed("the table", parse_table_name);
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
  const Deployment& deployment = shell.deployment();
  const std::string name = take_name(statement);
  if (statement.accept("SPECIALRUN")) return add_load_task(shell, statement, name, GroupKind::replicat);
  GroupOptions options;
  std::string trail;
  std::optional<TableName> checkpoint_table;
  std::optional<admin::TrailPosition> position;
  while (!statement.done()) {
    refuse_foreign(statement, "ADD REPLICAT");
    if (const auto given = take_trail_position(statement)) {
      position = given;
      continue;
    }
    const auto option = statement.choose(
        {"EXTTRAIL", "CHECKPOINTTABLE", "PARALLEL", "INTEGRATED", "PARAMS", "DESC", "BEGIN", "EXTSEQNO"});
    options.take(shell, statement, option);
    if (option == "EXTTRAIL") trail = statement.parsed("the trail's name", parse_trail_name);
    if (option == "CHECKPOINTTABLE") checkpoint_table = statement.parsed("the table", parse_table_name);
  }
  if (trail.empty()) statement.expect("EXTTRAIL");
  const Csn after = position ? admin::last_before(admin::trail_named(deployment, trail), *position).csn : Csn{};
  options.link_parameters(deployment, name);
  admin::add_replicat(deployment, name, trail, checkpoint_table ? checkpoint_table : default_checkpoint_table(shell));
  const Group group = options.describe(deployment, name);
  if (after != Csn{}) admin::set_after_csn(deployment, group, after);
  fmt::print("REPLICAT added.\n");
}

void delete_groups(Shell& shell, Statement& statement) {
  const bool force = take_force(statement);
  std::vector<trail::Peer> peers;
  const auto groups = admin::with_own_paths(shell.deployment(), shell.take_groups(statement, &peers));
  statement.finish();
  for (const Group& group : groups) admin::require_stopped(shell.deployment(), group);
  for (const admin::Flow& flow : admin::load_flows(shell.deployment())) {
    const bool is_deleted =
        std::ranges::count(groups, flow.link, &Group::name) + std::ranges::count(peers, flow.link, &trail::Peer::name) >
        0;
    if (force || !flow.sends() || !is_deleted || admin::pending_loads(shell.deployment(), flow).empty()) continue;
    throw Error(kWrongState, fmt::format("path {} has a load to finish", flow.link),
                "Its target would have to begin anew.",
                "To change its address, use EDIT PARAMS. To delete it even so, add !.");
  }
  for (const trail::Peer& peer : peers) {
    admin::delete_peer(shell.deployment(), peer);
    fmt::print("Deleted DISTPATH {}.\n", upper(peer.name));
  }
  for (const Group& group : groups) {
    admin::delete_group(shell.deployment(), group, force);
    fmt::print("Deleted {} {}.\n", group.keyword(), upper(group.name));
  }
}

Path take_parameter_file(const Shell& shell, Statement& statement) {
  const bool globals = statement.accept("GLOBALS") || statement.accept("./GLOBALS") || statement.accept(".\\GLOBALS");
  return globals ? shell.deployment().globals_file() : shell.deployment().parameter_file(take_name(statement));
}

void edit_parameters(Shell& shell, Statement& statement) {
  const Path path = take_parameter_file(shell, statement);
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
