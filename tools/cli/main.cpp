// cairn: the everyday commands, and the way into the shell.
#include <unistd.h>

#include <csignal>
#include <thread>

#include "common/command_line.h"
#include "common/language/parameters.h"
#include "common/language/scanner.h"
#include "common/text.h"
#include "tools/admin/flows.h"
#include "tools/admin/processes.h"
#include "tools/admin/wait.h"
#include "tools/cli/status.h"
#include "tools/shell/prompt.h"

namespace cairn::cli {
namespace {

struct Options {
  std::string home;
  std::string name;
  std::string source;
  std::string target;
  std::vector<std::string> tables;
  std::vector<std::string> excluded;
  std::optional<unsigned> workers;
  std::optional<double> timeout;
  std::vector<std::string> commands;
  std::string file;
  bool no_load = false;
  bool foreground = false;
  bool json = false;
  bool watch = false;
  bool force = false;
};

admin::FlowRequest flow_request(const Options& options) {
  admin::FlowRequest request{admin::parse_flow_name(options.name)};
  if (options.target.empty()) throw Error(kUsage, "the target is missing", "", "Run: cairn start NAME SOURCE TARGET");
  if (!options.no_load) {
    throw Error(kUsage, "this version of Cairn does not copy existing rows", "",
                "While the source is quiet, copy it (pg_dump SOURCE | psql TARGET), then add --no-load.");
  }
  request.source = parse_endpoint(options.source);
  request.target = parse_endpoint(options.target);
  for (const auto& pattern : options.tables) request.tables.included.push_back(NamePattern::parse_loosely(pattern));
  for (const auto& pattern : options.excluded) request.tables.excluded.push_back(NamePattern::parse_loosely(pattern));
  request.workers = options.workers;
  return request;
}

int start(const Deployment& deployment, const Options& options) {
  const auto request = options.source.empty() ? std::nullopt : std::optional(flow_request(options));
  if (!request && (!options.tables.empty() || !options.excluded.empty() || options.workers)) {
    throw Error(kUsage, "--tables, --exclude and --workers are for a new flow", "",
                "To change a flow, edit its files in dirprm/, then stop and start it.");
  }
  const std::string name = parse_group_name(options.name);
  std::optional<File> lock = deployment.lock();
  const auto tables = request ? admin::create_flow(deployment, *request) : std::nullopt;
  const admin::Flow flow = admin::load_flow(deployment, name);
  if (options.foreground) {
    lock.reset();
    return admin::run_in_foreground(deployment, flow.groups()) ? 0 : 1;
  }
  try {
    const bool started = !admin::start_groups(deployment, flow.groups()).empty();
    fmt::print("Flow {} is running{}{}.\n", name, started ? "" : " already",
               tables ? ", with " + counted(*tables, "table") : "");
  } catch (const Error&) {
    if (tables) admin::remove_flow(deployment, name, true);
    throw;
  }
  return 0;
}

int status(const Deployment& deployment, const Options& options) {
  const std::string name = options.name.empty() ? "" : parse_group_name(options.name);
  const bool terminal = ::isatty(STDOUT_FILENO) != 0 && !options.json;
  const bool colour = terminal && std::getenv("NO_COLOR") == nullptr;
  while (true) {
    const std::string text = options.json ? status_json(deployment, name) : status_text(deployment, name, colour);
    fmt::print("{}{}", options.watch && terminal ? "\x1b[H\x1b[2J" : "", text);
    if (!options.watch || std::fflush(stdout) != 0) return 0;
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
}

int wait(const Deployment& deployment, const Options& options) {
  const admin::Flow flow = admin::load_flow(deployment, parse_group_name(options.name));
  fmt::print("Flow {} has caught up to CSN {}.\n", flow.name,
             format_csn(admin::wait_for_flow(deployment, flow, options.timeout)));
  return 0;
}

int stop(const Deployment& deployment, const Options& options) {
  const admin::Flow flow = admin::load_flow(deployment, parse_group_name(options.name));
  const File lock = deployment.lock();
  admin::stop_groups(deployment, flow.groups());
  fmt::print("Flow {} is stopped.\n", flow.name);
  return 0;
}

int remove(const Deployment& deployment, const Options& options) {
  const std::string name = parse_group_name(options.name);
  const File lock = deployment.lock();
  admin::remove_flow(deployment, name, options.force);
  fmt::print("Flow {} is removed.\n", name);
  return 0;
}

int shell(const Deployment& deployment, const Options& options) {
  shell::Shell shell(deployment);
  for (const std::string& command : options.commands) shell.run(scan_text("", command));
  if (!options.file.empty()) shell.run(scan_file(options.file));
  if (options.commands.empty() && options.file.empty()) shell::read_commands(shell);
  return 0;
}

int check_parameters(const Deployment&, const Options& options) {
  const Parameters parameters = parse_parameters(options.file, scan_file(options.file));
  fmt::print("{} is a valid parameter file for {} {}.\n", options.file, kind_title(parameters.kind), parameters.group);
  return 0;
}

// Other users of the machine can read a process's arguments for as long as it runs.
void hide_passwords(int argc, char** argv) {
  for (char* argument : std::span(argv, argc)) {
    const std::string text = lower(argument);
    if (contains(text, '@') || text.find("password") != std::string::npos) std::fill_n(argument, text.size(), 'x');
  }
}

int main(int argc, char** argv) {
  CLI::App app("Cairn replicates a database's changes through a trail, exactly once.", "cairn");
  Options options;
  int (*chosen)(const Deployment&, const Options&) = nullptr;
  const auto command = [&](const char* name, const char* summary, decltype(chosen) handler) {
    return app.add_subcommand(name, summary)->callback([&chosen, handler] { chosen = handler; });
  };
  const auto flow_command = [&](const char* name, const char* summary, decltype(chosen) handler) {
    CLI::App* added = command(name, summary, handler);
    added->add_option("name", options.name, "The flow's name")->required(handler != status);
    return added;
  };
  app.require_subcommand(0, 1);
  app.add_option("--home", options.home, "The deployment (default: CAIRN_HOME, else $XDG_STATE_HOME/cairn)")
      ->type_name("DIR");

  CLI::App* starting = flow_command("start", "Create a flow and start it, or start it again", start);
  starting->add_option("source", options.source, "postgresql://USER@HOST:PORT/DATABASE, or a libpq connection string");
  starting->add_option("target", options.target, "The same, for the target");
  starting->add_flag("--no-load", options.no_load, "The target equals the source already, and the source is quiet");
  starting->add_option("--tables", options.tables, "Tables to replicate, such as 'shop.*' (repeatable; default: all)")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
  starting->add_option("--exclude", options.excluded, "Tables to leave out (repeatable)")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
  starting->add_option("--workers", options.workers, "Target connections that apply at once (default: 4)")
      ->check(CLI::Range(1U, kMaxWorkers));
  starting->add_flag("--foreground", options.foreground, "Stay until a signal or an abend, for systemd and containers");

  CLI::App* showing = flow_command("status", "Show state, lag, rates and errors", status);
  showing->add_flag("--json", options.json, "Print one JSON object");
  showing->add_flag("--watch", options.watch, "Print it again every second");
  flow_command("wait", "Wait until the target has all that the source has committed", wait)
      ->add_option("--timeout", options.timeout, "Give up after this long")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.0, 1e9));
  flow_command("stop", "Stop a flow; the source keeps its log meanwhile", stop);
  flow_command("remove", "Remove a flow and all it put in either database, never your data", remove)
      ->add_flag("--force", options.force, "Stop it first, drop unapplied changes, and go on without a lost database");

  CLI::App* scripting = command("shell", "Open the admin shell, or run its commands", shell);
  scripting->add_option("-c,--command", options.commands, "Run this command (repeatable)")->allow_extra_args(false);
  scripting->add_option("file", options.file, "Run this script");
  command("checkprm", "Check a parameter file without any database", check_parameters)
      ->add_option("file", options.file, "The parameter file")
      ->required();

  return run_command_line(app, argc, argv, [&] {
    hide_passwords(argc, argv);
    if (chosen == nullptr && ::isatty(STDIN_FILENO) == 0) throw CLI::RequiredError("A command");
    return (chosen != nullptr ? chosen : shell)(Deployment(options.home), options);
  });
}

}  // namespace
}  // namespace cairn::cli

int main(int argc, char** argv) { return cairn::cli::main(argc, argv); }
