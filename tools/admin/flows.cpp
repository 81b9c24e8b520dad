#include "tools/admin/flows.h"

#include "common/log.h"
#include "common/text.h"
#include "tools/admin/cutover_record.h"
#include "tools/admin/discards.h"
#include "tools/admin/groups.h"
#include "tools/admin/loads.h"
#include "tools/admin/processes.h"
#include "tools/admin/sources.h"

namespace cairn::admin {
namespace {

constexpr int kMostAttempts = 5;

std::string extract_parameters(const FlowRequest& request) {
  const FlowNames names(request.name);
  std::string text =
      fmt::format("EXTRACT {}\nUSERIDALIAS {}\nEXTTRAIL {}\n", names.extract, names.source.name, names.trail);
  if (request.ddl) text += "DDL INCLUDE MAPPED\n";
  for (const NamePattern& pattern : request.tables.excluded) text += fmt::format("TABLEEXCLUDE {}\n", pattern.text());
  for (const NamePattern& pattern : request.tables.included) text += fmt::format("TABLE {};\n", pattern.text());
  return request.tables.included.empty() ? text + "TABLE *.*;\n" : text;
}

std::string replicat_parameters(const FlowRequest& request) {
  const FlowNames names(request.name);
  std::string text = fmt::format("REPLICAT {}\nUSERIDALIAS {}\n", names.replicat, names.target.name);
  if (request.workers) text += fmt::format("APPLY_PARALLELISM {}\n", *request.workers);
  if (request.load && request.load->owner) text += fmt::format("DDLOWNER {}\n", display_name(*request.load->owner));
  return text + "MAP *.*, TARGET *.*;\n";
}

Parameters parsed(const std::string& name, const std::string& text) { return parse_parameters(name + ".prm", text); }

bool exists_already(const Deployment& deployment, const FlowRequest& request) {
  const FlowNames names(request.name);
  const bool whole = find_group(deployment, names.extract) && find_group(deployment, names.replicat);
  if (!whole && !find_cutover(deployment, request.name)) return false;
  CredentialStore store(deployment);
  const auto same = [&](const Alias& alias, const Endpoint& endpoint) {
    return store.has(alias) && store.find(alias).address == endpoint.address;
  };
  if (!same(names.source, request.source) || !same(names.target, request.target)) {
    throw Error(kAlreadyExists, fmt::format("flow {} exists already, between other databases", request.name), "",
                fmt::format("Choose another name, or run: cairn remove {}", request.name));
  }
  if (read_file(deployment.parameter_file(names.extract)) != extract_parameters(request) ||
      read_file(deployment.parameter_file(names.replicat)) != replicat_parameters(request)) {
    log::warning("flow {} exists already, and its parameter files count, not these options", request.name);
  }
  return true;
}

Error no_such_flow(const Deployment& deployment, const std::string& name) {
  std::vector<std::string> known = flows_cut_over(deployment);
  for (const Flow& flow : load_flows(deployment)) {
    if (!contains(known, flow.name)) known.push_back(flow.name);
  }
  return {kNotFound, fmt::format("there is no flow \"{}\" in {}", name, deployment.home().string()),
          known.empty() ? "" : fmt::format("Its flows: {}.", fmt::join(known, ", ")),
          fmt::format("Create it with: cairn start {0} SOURCE TARGET\nIf its deployment is lost, first free the "
                      "source's log with: cairn remove {0} SOURCE TARGET",
                      name)};
}

std::vector<Group> own_groups(const Deployment& deployment, const std::string& name) {
  const FlowNames names(name);
  std::vector<Group> groups;
  for (const Group& group : load_groups(deployment)) {
    if (group.name == names.extract || group.name == names.replicat) {
      groups.push_back(group);
    } else if (group.trail == names.trail) {
      throw Error(kWrongState, fmt::format("{} uses the flow's trail too", group.title()), "",
                  fmt::format("First run, in the shell: DELETE {} {}", kind_keyword(group.kind), group.name));
    }
  }
  return groups;
}

void require_drained(const Deployment& deployment, const std::string& name, const Group& group) {
  if (running_pid(deployment, group.name)) {
    throw Error(kWrongState, fmt::format("flow {} is running", name), "",
                fmt::format("Run \"cairn wait {0}\" and \"cairn stop {0}\" first, or add --force.", name));
  }
  if (group.kind != GroupKind::replicat) return;
  const std::uint64_t captured = trail_named(deployment, group.trail).mark().last_transaction;
  const std::uint64_t applied = read_status(deployment, group.name).last.transaction;
  const bool loading = !pending_loads(deployment, group).empty();
  if (applied >= captured && !loading) return;
  throw Error(kWrongState,
              fmt::format("flow {} has not applied {}", name,
                          loading ? "its load" : counted(captured - applied, "transaction")),
              "",
              fmt::format("Run \"cairn start {0}\" and \"cairn wait {0}\", or add --force to drop the rest.", name));
}

}  // namespace

std::string parse_flow_name(const std::string& written) {
  std::string name = parse_group_name(written);
  const std::size_t most = kMaxNameLength - FlowNames(flow_back("")).extract.size();
  if (name.size() > most) {
    throw Error(kUsage, "the flow's name is too long", "", fmt::format("Use up to {} characters.", most));
  }
  return name;
}

std::vector<Flow> load_flows(const Deployment& deployment) {
  const auto groups = load_groups(deployment);
  std::vector<Flow> flows;
  for (const Group& replicat : groups) {
    for (const Group& extract : groups) {
      if (replicat.kind != GroupKind::replicat || extract.kind != GroupKind::extract ||
          extract.trail != replicat.trail) {
        continue;
      }
      flows.push_back(
          {FlowNames(replicat.trail).replicat == replicat.name ? replicat.trail : replicat.name, extract, replicat});
    }
  }
  return flows;
}

Flow load_flow(const Deployment& deployment, const std::string& name) {
  const auto cutover = find_cutover(deployment, name);
  const std::string current = cutover && cutover->writer == kTarget ? flow_back(name) : name;
  for (const Flow& flow : load_flows(deployment)) {
    if (flow.name == current || flow.replicat.name == current) return flow;
  }
  if (!cutover) throw no_such_flow(deployment, name);
  const FlowNames names(name);
  return {name, {names.extract, GroupKind::extract}, {names.replicat, GroupKind::replicat}, true};
}

FlowEnds flow_ends(const Deployment& deployment, const Flow& flow) {
  Parameters capture = read_parameters(deployment, flow.extract);
  Parameters apply = read_parameters(deployment, flow.replicat);
  const CredentialStore store(deployment);
  return {store.find(*capture.login), store.find(*apply.login), std::move(capture), std::move(apply)};
}

void require_live(const Flow& flow) {
  if (!flow.ended) return;
  throw Error(kWrongState, fmt::format("flow {} has ended with its cutover", flow.name), "",
              "What is left of it goes with: cairn remove " + flow.name);
}

Survey check_flow(const Deployment& deployment, const FlowRequest& request, bool describes) {
  const FlowNames names(request.name);
  return survey({.ends = {request.source, request.target, parsed(names.extract, extract_parameters(request)),
                          parsed(names.replicat, replicat_parameters(request))},
                 .load = request.load,
                 .home = deployment.home(),
                 .describes = describes});
}

std::optional<Survey> create_flow(const Deployment& deployment, const FlowRequest& request) {
  if (exists_already(deployment, request)) return std::nullopt;
  const FlowNames names(request.name);
  if (has_parts(deployment, request.name) || CredentialStore(deployment).has(names.target) ||
      trail_named(deployment, names.trail).exists()) {
    throw Error(kAlreadyExists, fmt::format("parts of a flow {} exist already", request.name),
                "An earlier start was interrupted, or the shell has used one of its names.",
                fmt::format("Choose another name, or run: cairn remove {} --force", request.name));
  }
  for (int attempt = 1;; ++attempt) {
    Survey found = check_flow(deployment, request, true);
    found.findings.throw_obstacles("flow " + request.name);
    try {
      write_flow_files(deployment, request);
      // Without its Replicat the flow is not whole, so an interruption cannot leave one that lacks its load.
      assemble_flow(deployment, request.name, found.described, [&] {
        if (request.load)
          request_load(trail_named(deployment, names.trail), names.replicat, request.target, found, *request.load);
      });
      return found;
    } catch (const std::exception&) {
      remove_flow(deployment, request.name, true);
      if (current_error().code != kSchemaMoved || attempt == kMostAttempts) throw;
    }
  }
}

void remove_flow(const Deployment& deployment, const std::string& name, bool force) {
  if (!has_parts(deployment, name)) throw no_such_flow(deployment, name);
  for (const Group& group : own_groups(deployment, name)) {
    if (!force) require_drained(deployment, name, group);
    if (group.kind != GroupKind::replicat || pending_loads(deployment, group).empty()) continue;
    log::warning(
        "the load was not finished: the target's tables may lack rows, indexes and constraints. "
        "Drop them before you load again.");
  }
  dismantle_flow(deployment, name, force);
  erase_flow_files(deployment, name);
}

void write_flow_files(const Deployment& deployment, const FlowRequest& request) {
  const FlowNames names(request.name);
  CredentialStore store(deployment);
  store.put({names.source, request.source});
  store.put({names.target, request.target});
  replace_file(deployment.parameter_file(names.extract), extract_parameters(request));
  replace_file(deployment.parameter_file(names.replicat), replicat_parameters(request));
}

void assemble_flow(const Deployment& deployment, const std::string& name, const std::optional<std::string>& described,
                   const std::function<void()>& before_replicat) {
  const FlowNames names(name);
  register_extract(deployment, names.extract, names.source, described);
  add_extract(deployment, names.extract, false);
  add_trail(deployment, names.trail, names.extract, std::nullopt);
  if (before_replicat) before_replicat();
  add_replicat(deployment, names.replicat, names.trail, std::nullopt);
}

// One database is cleaned even if the other is gone.
void dismantle_flow(const Deployment& deployment, const std::string& name, bool force) {
  const FlowNames names(name);
  const auto groups = own_groups(deployment, name);
  stop_groups(deployment, groups);
  for (const Group& group : groups) {
    if (!force && group.kind == GroupKind::replicat) require_no_discards(deployment, group, "would be lost");
  }
  std::optional<Error> failure;
  const auto clean = [&](const std::function<void()>& step) {
    try {
      step();
    } catch (const Error& error) {
      failure = failure.value_or(error);
    }
  };
  clean([&] { unregister_extract(deployment, names.extract, force); });
  for (const Group& group : groups) {
    if (group.kind == GroupKind::replicat || !failure) clean([&] { delete_group(deployment, group, force); });
  }
  if (failure) {
    failure->hint +=
        "\nThe other database has been cleaned. If this one is gone for good, remove the flow with --force.";
    throw Error(*failure);
  }
  trail_named(deployment, names.trail).destroy();
}

void erase_flow_files(const Deployment& deployment, const std::string& name) {
  const FlowNames names(name);
  for (const std::string& group : {names.extract, names.replicat}) {
    remove(deployment.parameter_file(group));
    remove(deployment.report_file(group));
  }
  CredentialStore store(deployment);
  store.remove(names.target);
  store.remove(names.source);
}

void require_own_trail(const Deployment& deployment, const std::string& name) { own_groups(deployment, name); }

bool has_parts(const Deployment& deployment, const std::string& name) {
  const FlowNames names(name);
  return find_group(deployment, names.extract) || find_group(deployment, names.replicat) ||
         find_registration(deployment, names.extract) || CredentialStore(deployment).has(names.source);
}

}  // namespace cairn::admin
