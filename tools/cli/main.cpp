// cairn: the everyday commands, and the way into the shell.
#include <unistd.h>

#include "common/command_line.h"
#include "common/error_catalogue.h"
#include "common/language/manager.h"
#include "common/language/parameters.h"
#include "common/language/scanner.h"
#include "common/text.h"
#include "tools/cli/options.h"
#include "tools/service/tokens.h"
#include "tools/shell/commands.h"
#include "tools/shell/prompt.h"

namespace cairn::cli {
namespace {

int shell(const Deployment& deployment, const Options& options) {
  shell::Shell shell(deployment, options.keep_going);
  for (const std::string& command : options.commands) shell.run(scan_text("", command));
  if (!options.file.empty()) shell.obey(options.file);
  const auto complete = [&](const std::vector<std::string>& words) {
    auto candidates = shell::next_keywords(words);
    if (!words.empty()) std::ranges::copy(deployment.defined_names("group"), std::back_inserter(candidates));
    return candidates;
  };
  const auto run = [&](Statement& statement) {
    shell.run({statement});
    return !shell.exited();
  };
  if (options.commands.empty() && options.file.empty()) {
    shell::read_commands({fmt::format("Cairn {}, deployment {}.", CAIRN_VERSION, deployment.home().string()), "cairn> ",
                          deployment.history_file(), complete, run});
  }
  return shell.has_failed() ? 1 : 0;
}

int check_parameters(const Deployment&, const Options& options) {
  const std::string text = read_script(options.file);
  std::vector<std::string> notices;
  std::string owner = "the deployment";
  if (Path(options.file).filename() == "GLOBALS") {
    notices = read_globals(options.file).notices;
  } else if (lower(Path(options.file).stem()) == kManager) {
    notices = parse_manager_parameters(options.file, text).notices;
    owner = "Manager";
  } else {
    const Parameters parameters = parse_parameters(options.file, text);
    notices = parameters.notices;
    owner = fmt::format("{} {}", kind_title(parameters.kind), parameters.group);
  }
  for (const std::string& notice : notices) fmt::print("NOTICE: {}\n", notice);
  fmt::print("{} is a valid parameter file for {}.\n", options.file, owner);
  return 0;
}

int explain_errors(const Deployment&, const Options& options) {
  if (options.name.empty()) {
    fmt::print("{}", error_reference());
    return 0;
  }
  const ErrorCode code{parse_number<int>(options.name.substr(options.name.find('-') + 1)).value_or(0)};
  const Explanation found = explain(code);
  if (found.cause.empty()) throw Error(kUsage, "there is no such error code", "", "\"cairn errors\" lists them.");
  fmt::print("{}: {}\n{}\n", code_name(code), found.cause, found.remedy);
  return 0;
}

// Other users of the machine can read a process's arguments for as long as it runs.
void hide_passwords(int argc, char** argv) {
  for (char* argument : std::span(argv, argc)) {
    const std::string text = lower(argument);
    if (contains(text, '@') || text.find("password") != std::string::npos) std::fill_n(argument, text.size(), 'x');
  }
}

void add_patterns(CLI::App* command, const char* name, std::vector<std::string>& patterns, const char* summary) {
  command->add_option(name, patterns, summary)->type_name("PATTERN")->allow_extra_args(false);
}

void add_effort(CLI::App* command, Options& options, const char* workers) {
  command->add_option("--workers", options.workers, workers)->check(CLI::Range(1U, kMaxWorkers));
  command
      ->add_option("--rate", options.rate, "Most bytes of tables to read in a second, such as 50MB (default: no limit)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(std::uint64_t{1} << 16, std::uint64_t{1} << 40).description(""))
      ->type_name("SIZE");
}

void add_load(CLI::App* command, Options& options) {
  command->add_flag("--replace", options.replace, "Delete the rows that are found in the target's tables");
  command->add_option("--owner", options.owner, "Give all that is created to this role, without the source's grants")
      ->type_name("ROLE");
}

void add_flow(CLI::App* command, Options& options, bool required) {
  command
      ->add_option("source", options.source,
                   "postgresql://USER@HOST:PORT/DATABASE, a libpq connection string or @ALIAS. For a flow over a path: "
                   "the other deployment's https:// address, or \"peer\" if that one connects")
      ->required(required);
  command->add_option("target", options.target, "The same, for the target")->required(required);
  add_patterns(command, "--tables", options.tables, "Tables to replicate, such as 'shop.*' (repeatable; default: all)");
  add_patterns(command, "--exclude", options.excluded, "Tables to leave out (repeatable)");
  add_effort(command, options, "Connections that load, and that apply, at once (default: 4)");
  add_load(command, options);
  command->add_flag("--encrypt", options.encrypt, "Encrypt the trail, with AES-256-GCM");
  command->add_flag("--no-ddl", options.no_ddl, "Do not replicate schema changes, and create no event triggers");
  command->add_flag("--no-load", options.no_load, "The target equals the source already, and the source is quiet")
      ->excludes("--replace", "--owner", "--rate");
}

void add_switch(CLI::App* command, admin::SwitchOptions& options) {
  command->add_flag("--dry-run", options.dry_run, "Check and time it, and change nothing");
  command
      ->add_option("--max-pause", options.max_pause_seconds, "Give up and lift the fence after this long (default: 60)")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.0, 1e6).description(""));
  command->add_option("--spare", options.spared, "Let this role, which does not write, stay connected (repeatable)")
      ->type_name("ROLE")
      ->allow_extra_args(false);
}

void add_timeout(CLI::App* command, Options& options) {
  command->add_option("--timeout", options.timeout, "Give up after this long")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.0, 1e9));
}

using AddCommand = std::function<CLI::App*(CLI::App&, const char*, const char*, Command*)>;

void add_service(CLI::App& app, Options& options, const AddCommand& command) {
  CLI::App* serving =
      command(app, "serve", "Run the manager, the receiver of paths, the REST API, metrics and the console", serve);
  serving->add_option("--listen", options.listen, "Any but loopback has TLS (default: mgr.prm, else 127.0.0.1:7809)")
      ->type_name("HOST:PORT");
  serving->add_flag("--tls", options.tls, "Use TLS on loopback too");
  serving->add_flag("--json-logs", options.json, "Log one JSON object per line");
  serving->add_flag("--quiet", options.quiet, "Write to the report file only");

  CLI::App* users = app.add_subcommand("user", "Add, remove or list the service's users")->require_subcommand(1);
  CLI::App* adding = command(*users, "add", "Add a user, or give one a new password and role", add_user);
  adding->add_option("name", options.name, "The user's name")->required();
  adding->add_option("--role", options.role, "The default is read-only")
      ->check(CLI::IsMember({"read-only", "operator"}));
  for (const auto& [name, trails, summary] :
       {std::tuple{"--reads", &options.reads, "It can only pull this trail (repeatable)"},
        {"--writes", &options.writes, "It can only send this trail (repeatable)"}}) {
    adding->add_option(name, *trails, summary)->type_name("TRAIL")->allow_extra_args(false)->excludes("--role");
  }
  adding->add_flag("--password-stdin", options.reads_password, "Read the password, in place of making one");
  command(*users, "remove", "Remove a user, which ends its tokens and paths", remove_user)
      ->add_option("name", options.name, "The user's name")
      ->required();
  command(*users, "list", "List the users and their roles", list_users);

  CLI::App* issuing =
      command(app, "token", "Print a token for the service, or an address that opens the console", token);
  issuing->add_option("user", options.name, "The default is \"local\", an operator without a password");
  issuing->add_flag("--link", options.link, "Print the console's address, with the token");
  issuing->add_option("--minutes", options.minutes, "How long it is valid")
      ->default_val(service::kUsualTokenMinutes)
      ->check(CLI::Range(1, service::kMostTokenMinutes));

  // The service's own.
  command(app, "answer", "", answer)->group("");
  command(app, "restart", "", restart)->group("")->add_option("name", options.name)->required();
}

// The words for the audit log, or none for a command that changes nothing. The shell keeps its own account.
std::vector<std::string> change_in(const CLI::App& app, const Options& options) {
  std::vector<std::string> words{"cairn"};
  for (const CLI::App* level = &app; !level->get_subcommands().empty();)
    words.push_back((level = level->get_subcommands().front())->get_name());
  const bool changes =
      contains(std::array{"start", "stop", "reload", "cutover", "rollback", "remove", "add", "token"}, words.back());
  if ((!changes && !options.repair && !options.retry && !options.forget) || options.switching.dry_run) return {};
  if (!options.name.empty() && options.name.find_first_of("@=") == std::string::npos) words.push_back(options.name);
  return words;
}

int main(int argc, char** argv) {
  CLI::App app("Cairn migrates and replicates a live database through a trail, exactly once.", "cairn");
  Options options;
  Command* chosen = nullptr;
  const AddCommand add_command = [&](CLI::App& parent, const char* name, const char* summary, Command* handler) {
    return parent.add_subcommand(name, summary)->callback([&chosen, handler] { chosen = handler; });
  };
  const auto command = std::bind_front(add_command, std::ref(app));
  const auto flow_command = [&](const char* name, const char* summary, Command* handler) {
    CLI::App* added = command(name, summary, handler);
    added->add_option("name", options.name, "The flow's name")->required(handler != status);
    return added;
  };
  app.require_subcommand(0, 1);
  app.add_option("--home", options.home, "The deployment (default: CAIRN_HOME, else $XDG_STATE_HOME/cairn)")
      ->type_name("DIR");

  add_flow(command("check", "List what stands in a flow's way, and what it would not carry", check), options, true);

  CLI::App* starting =
      flow_command("start", "Create a flow: copy schema and rows, then follow changes. Or start it again", start);
  add_flow(starting, options, false);
  starting->add_flag("--foreground", options.foreground, "Stay until a signal or an abend, for systemd and containers");

  CLI::App* verifying = flow_command("verify", "Compare source and target exactly, while writes go on", verify);
  verifying->add_flag("--repair", options.repair, "Mend the rows that differ");
  verifying->add_flag("--counts", options.counts, "Compare only the numbers of rows")->excludes("--repair");
  verifying->add_flag("--json", options.json, "Print one JSON object");
  add_patterns(verifying, "--tables", options.tables, "Tables to compare (repeatable; default: all)");
  add_effort(verifying, options, "Connections that read each database at once (default: 4)");

  CLI::App* cutting =
      flow_command("cutover", "Fence the source, drain the flow, and open the target for writes", cutover);
  cutting->add_flag("--reverse", options.switching.reverse,
                    "Run a flow back to the source, so that rollback loses nothing");
  add_switch(cutting, options.switching);

  CLI::App* returning =
      flow_command("rollback", "Move the writer back to the source, or undo an interrupted cutover", rollback);
  add_switch(returning, options.switching);
  returning
      ->add_flag("--force", options.force,
                 "Do without the target: apply what has been captured, and lift the source's fence")
      ->excludes("--dry-run");

  CLI::App* reloading = flow_command("reload", "Copy tables again, or add them to a flow", reload);
  reloading->add_option("table", options.tables, "Tables, such as orders or 'shop.*'");
  reloading->add_flag("--all", options.all, "Begin anew, with a new slot and trail, when changes are missing for good")
      ->excludes("table");
  add_effort(reloading, options, "Connections that load at once (default: 4)");
  add_load(reloading, options);

  CLI::App* discarding =
      flow_command("discards", "List the changes that REPERROR has discarded, or settle them", discards);
  discarding->add_flag("--json", options.json, "Print one JSON object per line, with whole rows");
  discarding->add_flag("--retry", options.retry, "Copy their rows as they now are on the source")->excludes("--json");
  discarding->add_flag("--forget", options.forget, "Delete them unapplied")->excludes("--json", "--retry");

  CLI::App* showing = flow_command("status", "Show state, lag, rates, load progress and errors", status);
  showing->add_flag("--json", options.json, "Print one JSON object");
  showing->add_flag("--watch", options.watch, "Print it again every second");
  add_timeout(flow_command("wait", "Wait until the target has all that the source has committed", wait), options);
  CLI::App* tracing = flow_command("trace", "Send a tracer, and print its time at each stage", trace);
  tracing->add_flag("--json", options.json, "Print one JSON object");
  add_timeout(tracing, options);
  flow_command("stop", "Stop a flow; the source keeps its log meanwhile", stop);
  CLI::App* removing =
      flow_command("remove", "Remove a flow and all it put in either database, never your data", remove);
  removing->add_option("source", options.source, "For a flow whose deployment is lost: its source");
  removing->add_option("target", options.target, "And its target");
  removing->add_option("--slot", options.slot, "Its slot, where several could be")->needs("source");
  removing->add_flag("--force", options.force,
                     "Stop it first, drop unapplied changes, and go on without a lost database");

  flow_command("snapshot", "Hold a snapshot of a flow's or an Extract's source, to load by your own means", snapshot)
      ->add_option("command", options.commands, "After --, run this with CAIRN_SNAPSHOT and CAIRN_CSN set");

  add_service(app, options, add_command);

  CLI::App* scripting = command("shell", "Open the admin shell, or run its commands", shell);
  scripting->add_option("-c,--command", options.commands, "Run this command (repeatable)")->allow_extra_args(false);
  scripting->add_flag("-k,--keep-going", options.keep_going, "Go on after a failed command, and exit 1 at the end");
  scripting->add_option("file", options.file, "Run this script");
  command("checkprm", "Check a parameter file without any database", check_parameters)
      ->add_option("file", options.file, "The parameter file")
      ->required();

  command("errors", "Explain an error code, or all of them", explain_errors)
      ->add_option("code", options.name, "Such as CAIRN-2003");

  return run_command_line(app, argc, argv, [&] {
    hide_passwords(argc, argv);
    if (chosen == nullptr && ::isatty(STDIN_FILENO) == 0) throw CLI::RequiredError("A command");
    const Deployment deployment(options.home);
    int exit_status = 0;
    const auto run = [&] { exit_status = (chosen != nullptr ? chosen : shell)(deployment, options); };
    const auto words = change_in(app, options);
    words.empty() ? run() : admin::audited(deployment, {}, words, words.size(), run);
    return exit_status;
  });
}

}  // namespace
}  // namespace cairn::cli

int main(int argc, char** argv) { return cairn::cli::main(argc, argv); }
