// The commands that lead up to a load.
#include <unistd.h>

#include "common/log.h"
#include "common/postgres/snapshot.h"
#include "common/process/spawn.h"
#include "common/text.h"
#include "tools/admin/connections.h"
#include "tools/admin/health.h"
#include "tools/admin/loads.h"
#include "tools/admin/manager.h"
#include "tools/admin/processes.h"
#include "tools/admin/recovery.h"
#include "tools/admin/wait.h"
#include "tools/cli/options.h"
#include "tools/cli/status.h"

namespace cairn::cli {
namespace {

constexpr auto kSnapshotPatience = std::chrono::seconds(120);

admin::LoadOptions load_options(const Options& options) { return {options.replace, options.owner, options.effort()}; }

Endpoint endpoint_of(const Deployment& deployment, const std::string& written) {
  return lower(written) == "peer" ? Endpoint{std::string(kPeerEngine)} : admin::resolve_endpoint(deployment, written);
}

void require_own_options(const admin::FlowRequest& request, const Options& options) {
  const auto refuse = [](bool is_given, std::string_view option, std::string_view half) {
    if (is_given)
      throw Error(kUsage, fmt::format("{} belongs to the {} half of a flow over a path", option, half), "",
                  "Give it in the other deployment.");
  };
  if (request.target.is_peer()) refuse(options.owner.has_value(), "--owner", "receiving");
  if (!request.source.is_peer()) return;
  refuse(!options.tables.empty() || !options.excluded.empty(), "the choice of tables", "sending");
  refuse(options.replace, "--replace", "sending");
  refuse(options.rate != 0, "--rate", "sending");
  refuse(options.no_ddl, "--no-ddl", "sending");
  refuse(options.encrypt && request.source.address.empty(), "--encrypt", "connecting");
}

void report_notices(const admin::Survey& survey) {
  for (const Error& notice : survey.findings.notices) log::notice("{}", admin::describe_finding(notice));
}

// Ctrl-C ends the showing only.
void show_load(const Deployment& deployment, const admin::Flow& flow) {
  if (admin::pending_loads(deployment, flow).empty()) return;
  if (::isatty(STDOUT_FILENO) == 0) {
    return fmt::print("It is loading. Follow it with \"cairn status {0}\", or wait with \"cairn wait {0}\".\n",
                      flow.name);
  }
  const Timestamp began = now();
  Timestamp shown{};
  const auto show = [&] {
    if (seconds_between(shown, now()) < 0.2) return;
    shown = now();
    if (const auto load = admin::load_health(deployment, flow)) fmt::print("\r\x1b[KLoad {}", describe_load(*load));
    std::fflush(stdout);
  };
  fmt::print("Ctrl-C leaves the load running.\n");
  try {
    admin::wait_for_loads(deployment, flow, {.meanwhile = show});
  } catch (const Error&) {
    fmt::print("\n");
    throw;
  }
  fmt::print("\r\x1b[KLoaded in {}. Changes follow from here.\n", format_seconds(seconds_between(began, now())));
}

}  // namespace

admin::FlowRequest flow_request(const Deployment& deployment, const std::string& name, const Options& options) {
  admin::FlowRequest request{admin::parse_flow_name(name)};
  if (options.target.empty()) throw Error(kUsage, "the target is missing", "", "Run: cairn start NAME SOURCE TARGET");
  request.source = endpoint_of(deployment, options.source);
  request.target = endpoint_of(deployment, options.target);
  require_own_options(request, options);
  request.tables = {parse_patterns(options.tables), parse_patterns(options.excluded)};
  request.workers = options.workers;
  request.ddl = !options.no_ddl;
  request.encrypts = options.encrypt;
  if (!options.no_load) request.load = load_options(options);
  return request;
}

std::vector<NamePattern> parse_patterns(const std::vector<std::string>& written) {
  std::vector<NamePattern> patterns;
  patterns.reserve(written.size());
  for (const std::string& pattern : written) patterns.push_back(NamePattern::parse_loosely(pattern));
  return patterns;
}

int check(const Deployment& deployment, const Options& options) {
  const admin::Findings findings = admin::check_flow(deployment, flow_request(deployment, "flow", options)).findings;
  for (const std::string& fact : findings.facts) fmt::print("{}\n", fact);
  for (const Error& notice : findings.notices) fmt::print("\nNOTICE: {}\n", admin::describe_finding(notice));
  for (const Error& obstacle : findings.obstacles) fmt::print("\nOBSTACLE: {}\n", admin::describe_finding(obstacle));
  fmt::print(
      "\n{}, with {}.\n",
      findings.obstacles.empty() ? "Ready to start" : "Not ready: " + counted(findings.obstacles.size(), "obstacle"),
      counted(findings.notices.size(), "notice"));
  return findings.obstacles.empty() ? 0 : 1;
}

int start(const Deployment& deployment, const Options& options) {
  const auto request =
      options.source.empty() ? std::nullopt : std::optional(flow_request(deployment, options.name, options));
  if (!request && (!options.tables.empty() || !options.excluded.empty() || options.workers || options.rate != 0 ||
                   options.owner || options.replace || options.no_ddl || options.encrypt)) {
    throw Error(
        kUsage, "these options are for a new flow", "",
        "To change a flow, edit its files in dirprm/, then stop and start it. To add tables, use cairn reload.");
  }
  const std::string name = parse_group_name(options.name);
  std::optional<File> lock = deployment.lock();
  const auto created = request ? admin::create_flow(deployment, *request) : std::nullopt;
  if (created) report_notices(*created);
  const admin::Flow flow = admin::load_flow(deployment, name);
  admin::require_live(flow);
  if (options.foreground) {
    lock.reset();
    return admin::run_in_foreground(deployment, flow.groups()) ? 0 : 1;
  }
  try {
    const bool started = !admin::start_groups(deployment, flow.groups()).empty();
    fmt::print("Flow {} is running{}{}.\n", flow.name, started ? "" : " already",
               created && !flow.receives() ? ", with " + counted(created->tables.size(), "table") : "");
  } catch (const Error&) {
    // A flow that has created tables stays, since only its load can give them their indexes.
    if (created && (!created->schema || flow.sends())) admin::remove_flow(deployment, name, true);
    throw;
  }
  lock.reset();
  if (!flow.link.empty() && !flow.path && !admin::find_service(deployment))
    log::notice(
        "the other deployment connects to this one's service, which is not running. Run: cairn serve --listen "
        "HOST:PORT");
  show_load(deployment, flow);
  return 0;
}

int stop(const Deployment& deployment, const Options& options) {
  const admin::Flow flow = admin::load_flow(deployment, parse_group_name(options.name));
  const File lock = deployment.lock();
  admin::stop_groups(deployment, flow.groups());
  fmt::print("Flow {} is stopped.\n", flow.name);
  return 0;
}

int reload(const Deployment& deployment, const Options& options) {
  if (options.tables.empty() && !options.all)
    throw Error(kUsage, "there is nothing to reload", "", "Name tables, or add --all.");
  const auto patterns = parse_patterns(options.tables);
  std::optional<File> lock = deployment.lock();
  const admin::Flow flow = admin::load_flow(deployment, parse_group_name(options.name));
  const admin::Survey survey = options.all ? admin::reload_all(deployment, flow, load_options(options))
                                           : admin::reload_tables(deployment, flow, patterns, load_options(options));
  lock.reset();
  report_notices(survey);
  fmt::print("Flow {} copies {}.\n", flow.name, counted(survey.load.size(), "table"));
  show_load(deployment, flow);
  return 0;
}

int snapshot(const Deployment& deployment, const Options& options) {
  std::string extract = parse_group_name(options.name);
  if (!find_registration(deployment, extract)) extract = admin::load_flow(deployment, extract).extract.name;
  const Endpoint source = CredentialStore(deployment).find(load_registration(deployment, extract).login);
  const postgres::ExportedSnapshot exported(source, kSnapshotPatience, {});
  fmt::print("snapshot {}\ncsn {}\n", exported.name(), format_csn(exported.csn()));
  std::fflush(stdout);
  if (!options.commands.empty()) {
    const SpawnOptions with{
        .environment = {"CAIRN_SNAPSHOT=" + exported.name(), "CAIRN_CSN=" + format_csn(exported.csn())}};
    return wait_for_exit(spawn(options.commands, with)) == 0 ? 0 : 1;
  }
  log::notice("it can be imported until you press Ctrl-D or Ctrl-C");
  while (std::getchar() != EOF) {
  }
  return 0;
}

}  // namespace cairn::cli
