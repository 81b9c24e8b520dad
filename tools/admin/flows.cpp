#include "tools/admin/flows.h"

#include <fmt/format.h>

#include "common/language/scanner.h"
#include "common/log.h"
#include "common/text.h"
#include "replicat/mapping.h"
#include "tools/admin/groups.h"
#include "tools/admin/processes.h"
#include "tools/admin/sources.h"
#include "trail/retention.h"

namespace cairn::admin {
namespace {

constexpr std::size_t kProblemsListed = 10;

struct Names {
  explicit Names(const std::string& flow)
      : trail(flow),
        extract(flow + "_ex"),
        replicat(flow + "_rp"),
        source{flow + "_source"},
        target{flow + "_target"} {}

  std::string trail;
  std::string extract;
  std::string replicat;
  Alias source;
  Alias target;
};

std::string extract_parameters(const FlowRequest& request) {
  const Names names(request.name);
  std::string text =
      fmt::format("EXTRACT {}\nUSERIDALIAS {}\nEXTTRAIL {}\n", names.extract, names.source.name, names.trail);
  for (const NamePattern& pattern : request.tables.excluded) text += fmt::format("TABLEEXCLUDE {}\n", pattern.text());
  for (const NamePattern& pattern : request.tables.included) text += fmt::format("TABLE {};\n", pattern.text());
  return request.tables.included.empty() ? text + "TABLE *.*;\n" : text;
}

std::string replicat_parameters(const FlowRequest& request) {
  const Names names(request.name);
  return fmt::format("REPLICAT {}\nUSERIDALIAS {}\n{}MAP *.*, TARGET *.*;\n", names.replicat, names.target.name,
                     request.workers ? fmt::format("APPLY_PARALLELISM {}\n", *request.workers) : "");
}

Parameters parsed(const std::string& name, const std::string& text) {
  return parse_parameters(name + ".prm", scan_text(name + ".prm", text));
}

// Resolves every table as Replicat will, so that all mismatches are reported now and together.
void check_tables(const FlowRequest& request, extract::SourceSetup& source, replicat::Target& target) {
  for (const NamePattern& pattern : request.tables.included) matching_tables(source, pattern);
  const Names names(request.name);
  const Parameters capture = parsed(names.extract, extract_parameters(request));
  const Parameters apply = parsed(names.replicat, replicat_parameters(request));
  Monitor unused;
  replicat::Mapping mapping(apply, target, unused);
  const auto tables = source.tables();
  std::vector<Error> problems;
  std::vector<TableName> unlogged;
  std::size_t chosen = 0;
  for (const auto& table : tables) {
    if (!capture.tables.contains(table.def)) continue;
    ++chosen;
    if (!table.in_log) {
      unlogged.push_back(table.def.name);
      continue;
    }
    try {
      mapping.routes(table.def);
    } catch (const Error& error) {
      if (error.transient()) throw;
      problems.push_back(error);
    }
  }
  if (chosen == 0) {
    throw Error(kNotFound, "the source has no table to replicate", "", "Check the database's name, and any --exclude.");
  }
  if (!unlogged.empty()) log::warning("unlogged tables cannot be replicated: {}", list_tables(unlogged));
  if (problems.empty()) return;

  std::vector<std::string> lines;
  for (std::size_t i = 0; i < std::min(problems.size(), kProblemsListed); ++i) lines.emplace_back(problems[i].what());
  if (problems.size() > lines.size()) lines.push_back(fmt::format("and {} more", problems.size() - lines.size()));
  const Error& first = problems.front();
  throw Error(first.code, fmt::format("the target cannot take {}", counted(problems.size(), "table")),
              fmt::format("{}", fmt::join(lines, ";\n")),
              first.code == kPrivilege ? first.hint
                                       : "With --no-load the target must equal the source already. Copy the schema and "
                                         "rows (pg_dump SOURCE | psql TARGET), or leave tables out with --exclude.");
}

bool exists_already(const Deployment& deployment, const FlowRequest& request) {
  const Names names(request.name);
  if (!find_group(deployment, names.extract) || !find_group(deployment, names.replicat)) return false;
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

bool has_parts(const Deployment& deployment, const Names& names) {
  return find_group(deployment, names.extract) || find_group(deployment, names.replicat) ||
         find_registration(deployment, names.extract) || CredentialStore(deployment).has(names.source);
}

Error no_such_flow(const Deployment& deployment, const std::string& name) {
  std::vector<std::string> known;
  for (const Flow& flow : load_flows(deployment)) known.push_back(flow.name);
  return {kNotFound, fmt::format("there is no flow \"{}\" in {}", name, deployment.home().string()),
          known.empty() ? "" : fmt::format("Its flows: {}.", fmt::join(known, ", ")),
          fmt::format("Create it with: cairn start {} SOURCE TARGET", name)};
}

void require_drained(const Deployment& deployment, const std::string& name, const std::vector<Group>& groups) {
  for (const Group& group : groups) {
    if (running_pid(deployment, group.name)) {
      throw Error(kWrongState, fmt::format("flow {} is running", name), "",
                  fmt::format("Run \"cairn wait {0}\" and \"cairn stop {0}\" first, or add --force.", name));
    }
    if (group.kind != GroupKind::replicat) continue;
    const std::uint64_t captured = trail_named(deployment, group.trail).mark().last_transaction;
    const std::uint64_t applied = read_status(deployment, group.name).last.transaction;
    if (applied < captured) {
      throw Error(kWrongState,
                  fmt::format("flow {} has not applied {}", name, counted(captured - applied, "transaction")), "",
                  fmt::format("Run \"cairn start {0}\" and \"cairn wait {0}\", or add --force to drop them.", name));
    }
  }
}

}  // namespace

std::string parse_flow_name(const std::string& written) {
  std::string name = parse_group_name(written);
  if (name.size() + 3 > kMaxNameLength) {
    throw Error(kUsage, "the flow's name is too long", "", fmt::format("Use up to {} characters.", kMaxNameLength - 3));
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
          {Names(replicat.trail).replicat == replicat.name ? replicat.trail : replicat.name, extract, replicat});
    }
  }
  return flows;
}

Flow load_flow(const Deployment& deployment, const std::string& name) {
  for (const Flow& flow : load_flows(deployment)) {
    if (flow.name == name || flow.replicat.name == name) return flow;
  }
  throw no_such_flow(deployment, name);
}

std::optional<std::size_t> create_flow(const Deployment& deployment, const FlowRequest& request) {
  if (exists_already(deployment, request)) return std::nullopt;
  const Names names(request.name);
  if (has_parts(deployment, names) || CredentialStore(deployment).has(names.target) ||
      trail_named(deployment, names.trail).exists()) {
    throw Error(kAlreadyExists, fmt::format("parts of a flow {} exist already", request.name),
                "An earlier start was interrupted, or the shell has used one of its names.",
                fmt::format("Choose another name, or run: cairn remove {} --force", request.name));
  }
  const auto source = open_source(request.source);
  const auto target = open_target(request.target);
  if (source->instance() == target->instance()) {
    throw Error(kUsage, "the source and the target are the same database", "", "Correct one of the two addresses.");
  }
  source->check_capture();
  target->check_apply();
  check_tables(request, *source, *target);

  try {
    CredentialStore store(deployment);
    store.put({names.source, request.source});
    store.put({names.target, request.target});
    replace_file(deployment.parameter_file(names.extract), extract_parameters(request));
    replace_file(deployment.parameter_file(names.replicat), replicat_parameters(request));
    const std::size_t tables = register_extract(deployment, names.extract, names.source);
    add_extract(deployment, names.extract, false);
    add_trail(deployment, names.trail, names.extract, std::nullopt);
    add_replicat(deployment, names.replicat, names.trail, std::nullopt);
    return tables;
  } catch (const std::exception&) {
    remove_flow(deployment, request.name, true);
    throw;
  }
}

void remove_flow(const Deployment& deployment, const std::string& name, bool force) {
  const Names names(name);
  if (!has_parts(deployment, names)) throw no_such_flow(deployment, name);
  std::vector<Group> groups;
  for (const Group& group : load_groups(deployment)) {
    if (group.name == names.extract || group.name == names.replicat) {
      groups.push_back(group);
    } else if (group.trail == names.trail) {
      throw Error(kWrongState, fmt::format("{} uses the flow's trail too", group.title()), "",
                  fmt::format("First run, in the shell: DELETE {} {}", kind_keyword(group.kind), group.name));
    }
  }
  if (!force) require_drained(deployment, name, groups);
  stop_groups(deployment, groups);

  unregister_extract(deployment, names.extract, force);
  for (const Group& group : groups) delete_group(deployment, group, force);
  trail_named(deployment, names.trail).destroy();
  for (const std::string& group : {names.extract, names.replicat}) {
    remove(deployment.parameter_file(group));
    remove(deployment.report_file(group));
  }
  CredentialStore store(deployment);
  store.remove(names.target);
  store.remove(names.source);
}

}  // namespace cairn::admin
