#include "tools/shell/commands.h"

#include <fmt/core.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "common/language/foreign.h"
#include "common/language/manager.h"
#include "common/language/parameters.h"
#include "common/language/scanner.h"
#include "common/mapping/environment.h"
#include "common/mapping/functions.h"
#include "common/text.h"

namespace cairn::shell {
namespace {

Handler help;

void obey(Shell& shell, Statement& statement) {
  const Path script = written_path(statement.text("the file's name"));
  statement.finish();
  // GoldenGate's shell runs in its deployment.
  shell.obey(exists(script) || !exists(shell.deployment().home() / script) ? script
                                                                           : shell.deployment().home() / script);
}

void leave(Shell& shell, Statement& statement) {
  statement.finish();
  shell.exit();
}

constexpr std::string_view kGroups = "[EXTRACT | REPLICAT | DISTPATH | ER] name";

constexpr std::string_view kHeartbeats = "[, FREQUENCY seconds] [, RETENTION_TIME days]";

constexpr Command kCommands[] = {
    {"ADD CHECKPOINTTABLE", "[schema.table]",
     "Creates a checkpoint table in the DBLOGIN database, by default that of GLOBALS.", add_checkpoint_table, true},
    {"ADD CREDENTIALSTORE", "", "Creates the deployment's folders. Any command that needs them does so too.",
     create_folders, true},
    {"ADD DISTPATH",
     "name SOURCE {trail | 'url'} TARGET {'url' | trail} [AUTHENTICATION USERIDALIAS alias] [, TABLE schema.table] [, "
     "TABLEEXCLUDE schema.table] [, ENCRYPTTRAIL]",
     "Creates a path that sends a trail to another deployment's service, or pulls one from it.", add_path, true},
    {"ADD EXTRACT",
     "name, {[INTEGRATED] TRANLOG [, BEGIN NOW | LSN lsn] | SOURCEISTABLE | EXTTRAILSOURCE trail} [, PARAMS file] [, "
     "DESC text]",
     "Creates an Extract, which begins where it was registered, or at a later position. With EXTTRAILSOURCE it is a "
     "pump.",
     add_extract, true},
    {"ADD EXTTRAIL", "trail, EXTRACT name [, MEGABYTES n]",
     "Creates the trail that an Extract writes, in segments of n megabytes (default 64).", add_trail, true},
    {"ADD HEARTBEATTABLE", kHeartbeats,
     "Makes every Extract send heartbeats: by default each 10 seconds, with 7 days of history.", add_heartbeats, true},
    {"ADD MASTERKEY", "", "Makes the first master key. Whatever needs one does so too.", add_master_key, true},
    {"ADD REPLICAT",
     "name, {SPECIALRUN | [PARALLEL | INTEGRATED,] EXTTRAIL trail [, CHECKPOINTTABLE schema.table] [, BEGIN time | "
     "EXTSEQNO n [, "
     "EXTRBA n]]} [, PARAMS file] [, DESC text]",
     "Creates a Replicat, which is always parallel. The default checkpoint table is that of GLOBALS, else "
     "cairn.checkpoint.",
     add_replicat, true},
    {"ADD RMTTRAIL", "trail [, EXTRACT name [, MEGABYTES n]]",
     "Has an Extract or a pump send to that trail of its RMTHOST. Without one, lets another deployment send it here.",
     add_remote_trail, true},
    {"ADD SCHEMATRANDATA", "schema [ALLCOLS]", "ADD TRANDATA for every table that the schema has now.",
     add_schema_trandata, true},
    {"ADD TRANDATA", "schema.table [ALLCOLS]",
     "Makes the source log the tables' keys, or all columns, and adds them to the Extracts whose TABLE matches.",
     add_table_trandata, true},
    {"ALTER",
     "{EXTRACT name, BEGIN NOW | LSN lsn | ETROLLOVER} | {REPLICAT name, BEGIN {NOW | time} | EXTSEQNO n [, EXTRBA n]}",
     "Moves stopped groups: an Extract forwards, a Replicat either way in what its trail has. ETROLLOVER begins a new "
     "segment.",
     alter_groups, true},
    {"ALTER CREDENTIALSTORE",
     "{{ADD | REPLACE} USER user@host:port/database ALIAS alias | ROTATE alias | DELETE USER alias} [DOMAIN domain] "
     "[{PASSWORD | PASSWORDFILE | PASSWORDENV | PASSWORDCOMMAND} text]",
     "Stores, replaces or deletes a login, or rotates its password. USER also takes a URL, or a connection string in "
     "quotes.",
     alter_credential_store, true},
    {"ALTER EXTTRAIL", "trail, EXTRACT name, MEGABYTES n", "Sets the size of segments, from the Extract's next start.",
     alter_trail, true},
    {"ALTER HEARTBEATTABLE", kHeartbeats, "The same as ADD HEARTBEATTABLE.", add_heartbeats, true},
    {"CONNECT", "url [DEPLOYMENT name] [AS user] [PASSWORD text]",
     "Sends later commands to another deployment's service.", connect, false, Reach::in_shell},
    {"CREATE SUBDIRS", "", "The same as ADD CREDENTIALSTORE.", create_folders, true},
    {"CREATE WALLET", "", "The same as ADD MASTERKEY.", add_master_key, true},
    {"DBLOGIN", "[SOURCEDB name] USERIDALIAS alias [DOMAIN domain]",
     "Tries a login, and makes it the one that later commands use.", database_login},
    {"DELETE", "[EXTRACT | REPLICAT | DISTPATH | ER] name [!]",
     "Deletes stopped groups with their slots and checkpoints. With ! it goes on if a database cannot be reached.",
     delete_groups, true},
    {"DELETE CHECKPOINTTABLE", "schema.table [!]", "Drops a checkpoint table; with ! even one that is in use.",
     delete_checkpoint_table, true},
    {"DELETE EXTTRAIL", "trail", "Deletes the files of a trail that no group uses.", delete_trail, true},
    {"DELETE HEARTBEATTABLE", "", "Turns heartbeats off, also for flows.", delete_heartbeats, true},
    {"DELETE MASTERKEY", "VERSION n", "Deletes an old master key that no segment needs.", delete_master_key, true},
    {"DELETE RMTTRAIL", "trail", "The same as DELETE EXTTRAIL.", delete_trail, true},
    {"DELETE SCHEMATRANDATA", "schema", "DELETE TRANDATA for every table in the schema.", delete_schema_trandata, true},
    {"DELETE TRANDATA", "schema.table", "Restores the tables' replica identity, once no Extract captures them.",
     delete_table_trandata, true},
    {"DISCONNECT", "", "Ends CONNECT.", disconnect, false, Reach::in_shell},
    {"EDIT PARAMS", "name", "Opens the parameter file of a group or of MGR, or GLOBALS, in $EDITOR.", edit_parameters,
     false, Reach::on_machine},
    {"EXIT", "", "Leaves the shell. Groups keep running.", leave, false, Reach::in_shell},
    {"HELP", "[command | parameter | function]", "Lists the commands, parameters and functions, or explains some.",
     help, false, Reach::in_shell},
    {"INFO", "[EXTRACT | REPLICAT | DISTPATH | ER] name [, DETAIL | SHOWCH]",
     "Shows groups' state, lag, position and last error. Both options add their files and checkpoints.", info_groups},
    {"INFO ALL", "", "Lists every group with its state and lag.", info_all},
    {"INFO CREDENTIALSTORE", "", "Lists the stored logins, without passwords, and what uses each.",
     info_credential_store},
    {"INFO EXTTRAIL", "[trail | *]", "Shows trails with their Extract, end and size.", info_trails},
    {"INFO HEARTBEATTABLE", "", "Shows the heartbeats' settings, and each Replicat's last one.", info_heartbeats},
    {"INFO MASTERKEY", "", "Lists the master keys, and how many segments need each.", info_master_keys},
    {"INFO MGR", "", "Shows whether the service runs, and its address. So does STATUS MGR.", info_manager},
    {"INFO SCHEMATRANDATA", "schema", "INFO TRANDATA for every table in the schema.", info_schema_trandata},
    {"INFO TRANDATA", "schema.table", "Shows which old values the source logs.", info_table_trandata},
    {"KILL", kGroups, "Ends groups at once, as kill -9 does. They lose nothing.", kill_groups, true, Reach::anywhere,
     false},
    {"LAG", kGroups, "Shows how far groups are behind.", show_lag},
    {"OBEY", "file", "Runs a script, which is also looked for in the deployment.", obey, false, Reach::in_shell},
    {"OPEN WALLET", "", "The same as ADD MASTERKEY: the wallet is always open.", add_master_key, true},
    {"QUIT", "", "The same as EXIT.", leave, false, Reach::in_shell},
    {"REGISTER EXTRACT", "name [DATABASE]",
     "Creates the Extract's publication and slot. The source keeps its log from then on.", register_extract, true},
    {"RENEW MASTERKEY", "", "Makes a new master key, for all passwords and for later segments.", renew_master_key,
     true},
    {"SEND",
     "[EXTRACT | REPLICAT | DISTPATH | ER] name, {STATUS | GETLAG | LOGEND | REPORT | STOP | FORCESTOP | ROLLOVER | "
     "SHOWTRANS}",
     "Asks running groups. REPORT writes their counts to the report, and SHOWTRANS lists the source's oldest open "
     "transactions.",
     send_request, true},
    {"START", "[EXTRACT | REPLICAT | DISTPATH | ER] name [, AFTERCSN csn | ATCSN csn | SKIPTRANSACTION]",
     "Starts groups. A Replicat can begin after or at a commit, or skip its next transaction, which is then kept in "
     "dirrpt.",
     start_groups, true},
    {"START MGR", "", "Starts the service in the background, with dirprm/mgr.prm. MANAGER stands for MGR.",
     start_manager, true, Reach::on_machine},
    {"STATS",
     "[EXTRACT | REPLICAT | DISTPATH | ER] name [, TOTAL] [, DAILY] [, HOURLY] [, LATEST] [, {TABLE | TOTALSONLY} "
     "schema.table] "
     "[, REPORTRATE {HR | MIN | SEC}] [, RESET]",
     "Counts operations per table: since the group started, since midnight, in this hour, and since the last RESET.",
     show_statistics},
    {"STATUS", kGroups, "Shows each group's state on one line.", show_status},
    {"STOP", "[EXTRACT | REPLICAT | DISTPATH | ER] name [!]", "Stops groups, and waits for them.", stop_groups, true},
    {"STOP MGR", "[!]", "Stops the service. Groups go on, and the paths that it serves wait for it.", stop_manager,
     true, Reach::on_machine},
    {"UNREGISTER EXTRACT", "name [DATABASE]", "Drops the Extract's slot and publication.", unregister_extract, true},
    {"VIEW GGSEVT", "", "Prints ggserr.log, which has each start, stop, abend and move of a group.", view_events},
    {"VIEW PARAMS", "name", "Prints a group's parameter file.", view_parameters},
    {"VIEW REPORT", "name", "Prints the report of a group or of MGR.", view_report},
};

std::string_view first_word(const Command& command) { return command.name.substr(0, command.name.find(' ')); }

std::string_view second_word(const Command& command) {
  return command.name.substr(std::min(first_word(command).size() + 1, command.name.size()));
}

// First words, or the second words after `first`.
std::vector<std::string_view> name_words(std::string_view first = {}) {
  std::vector<std::string_view> words;
  for (const Command& command : kCommands) {
    if (!first.empty() && first_word(command) != first) continue;
    const std::string_view word = first.empty() ? first_word(command) : second_word(command);
    if (!word.empty() && !contains(words, word)) words.push_back(word);
  }
  return words;
}

const Command* find_command(std::string_view name) {
  const auto* found = std::ranges::find(kCommands, name, &Command::name);
  return found == std::end(kCommands) ? nullptr : found;
}

void help(Shell&, Statement& statement) {
  Statement at_topic = statement;
  std::string topic;
  while (!statement.done()) topic += upper(statement.word("a topic")) + ' ';
  std::vector<std::string_view> topics;
  bool found = false;
  const auto explain = [&](std::string_view heading, const auto& table) {
    if (topic.empty()) fmt::print("{}:\n", heading);
    for (const auto& entry : table) {
      const std::string name = std::string(entry.name) + ' ';
      topics.push_back(entry.name.substr(0, entry.name.find(' ')));
      if (!name.starts_with(topic) && !topic.starts_with(name)) continue;
      found = true;
      fmt::print("  {}{}\n", name, entry.arguments);
      if (!topic.empty()) fmt::print("      {}\n", entry.summary);
    }
  };
  explain("Commands", kCommands);
  explain("\nParameters, for the files in dirprm/", parameter_table());
  explain("\nParameters of mgr.prm", manager_table());
  explain("\nFunctions", mapping::function_table());
  if (topic.starts_with("@GETENV")) {
    for (const auto& key : mapping::environment_table()) fmt::print("  {}\n      {}\n", key.name, key.summary);
  }
  if (topic.empty()) fmt::print("\nHELP followed by a command, parameter or function explains it.\n");
  if (found) return;
  for (const ForeignWords& row : foreign_table()) {
    if (fmt::format(" {} ", row.words).find(' ' + topic) == std::string::npos) continue;
    return fmt::print("  {}{}. {}\n", topic,
                      row.verdict == ForeignWords::Verdict::refused ? "is refused" : "has no effect", row.reason);
  }
  at_topic.choose(name_words(at_topic.choose(topics, "a command or parameter")), "a command");
}

}  // namespace

std::span<const Command> command_table() { return kCommands; }

const Command& take_command(Statement& statement, const Deployment& deployment, bool is_connected) {
  refuse_foreign(statement, "SHELL");
  const std::string_view first = statement.choose(name_words(), "a command");
  if (contains(std::array{"START", "STOP", "INFO", "STATUS"}, first) &&
      contains(std::array{"MGR", "MGR!", "MANAGER", "MANAGER!"}, statement.peek())) {
    statement.word("MGR");
    return *find_command(fmt::format("{} MGR", first == "STATUS" ? "INFO" : first));
  }
  if ((first == "EDIT" || first == "VIEW") && statement.accept("PARAM"))
    return *find_command(fmt::format("{} PARAMS", first));
  refuse_foreign(statement, "SHELL");
  const auto seconds = name_words(first);
  if (const Command* alone = find_command(first); alone != nullptr && !contains(seconds, statement.peek())) {
    // A word that is no group's name, and nearly a keyword, was meant as that keyword.
    const std::string word = statement.peek();
    const bool mistyped = !is_connected &&
                          std::ranges::any_of(seconds, [&](auto second) { return is_near(word, second); }) &&
                          !contains(deployment.defined_names("group"), lower(word));
    if (!mistyped) return *alone;
  }
  return *find_command(fmt::format("{} {}", first, statement.choose(seconds, fmt::format("what to {}", first))));
}

std::vector<std::string> next_keywords(std::span<const std::string> words) {
  std::vector<std::string> keywords;
  if (words.size() < 2 || upper(words[0]) == "HELP") {
    const bool at_start = words.empty() || (words.size() == 1 && upper(words[0]) == "HELP");
    for (const auto word : name_words(at_start ? "" : upper(words.back()))) keywords.emplace_back(word);
  }
  if (words.size() == 1 && upper(words[0]) == "HELP") {
    for (const Parameter& parameter : parameter_table()) keywords.emplace_back(parameter.name);
    for (const mapping::Function& function : mapping::function_table()) keywords.emplace_back(function.name);
  }
  if (words.empty()) return keywords;
  const Command* command = words.size() > 1 ? find_command(upper(words[0] + ' ' + words[1])) : nullptr;
  if (command == nullptr) command = find_command(upper(words[0]));
  if (command == nullptr) return keywords;
  std::vector<std::string> parts;
  boost::split(parts, command->arguments, boost::is_any_of(" ,[]{}|!"));
  for (const std::string& part : parts) {
    if (!part.empty() && part == upper(part) && !contains(keywords, part)) keywords.push_back(part);
  }
  return keywords;
}

}  // namespace cairn::shell
