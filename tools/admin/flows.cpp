#include "tools/admin/flows.h"

#include <map>

#include "common/log.h"
#include "common/net/address.h"
#include "common/text.h"
#include "tools/admin/cutover_record.h"
#include "tools/admin/discards.h"
#include "tools/admin/groups.h"
#include "tools/admin/loads.h"
#include "tools/admin/paths.h"
#include "tools/admin/processes.h"
#include "tools/admin/sources.h"

namespace cairn::admin {
namespace {

constexpr int kMostAttempts = 5;

std::string extract_parameters(const FlowRequest& request) {
  const FlowNames names(request.name);
  std::string text =
      fmt::format("EXTRACT {}\nUSERIDALIAS {}\nEXTTRAIL {}\n", names.extract, names.source.name, names.trail);
  if (request.encrypts) text += "ENCRYPTTRAIL\n";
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

std::string path_parameters(const FlowRequest& request, const Endpoint& peer) {
  const FlowNames names(request.name);
  const bool pulls = request.source.is_peer();
  const std::string trail = net::parse_address(peer.address).trail;
  return fmt::format("DISTPATH {}\nUSERIDALIAS {}\nRMTTRAIL {}\n{}", names.path,
                     (pulls ? names.source : names.target).name, trail.empty() ? names.trail : parse_trail_name(trail),
                     request.encrypts ? "ENCRYPTTRAIL\n" : "");
}

// By group.
std::map<std::string, std::string> parameter_files(const FlowRequest& request) {
  const FlowNames names(request.name);
  std::map<std::string, std::string> files;
  if (!request.source.is_peer()) files[names.extract] = extract_parameters(request);
  if (!request.target.is_peer()) files[names.replicat] = replicat_parameters(request);
  for (const Endpoint* end : {&request.source, &request.target}) {
    if (end->is_peer() && !end->address.empty()) files[names.path] = path_parameters(request, *end);
  }
  return files;
}

void add_link(const Deployment& deployment, const FlowRequest& request) {
  const FlowNames names(request.name);
  const bool sends = request.target.is_peer();
  const trail::Trail trail = trail_named(deployment, names.trail);
  if (!sends && request.load) replace_file(trail.load_demand(), "");
  if (!(sends ? request.target : request.source).address.empty())
    return add_path(deployment, {.name = names.path, .trail = names.trail, .pulls = !sends});
  sends ? add_peer(deployment, {names.path, names.trail, true})
        : void(expect_trail(deployment, names.trail, names.path));
}

// An operator's path makes the trail if it connects first.
bool is_arriving(const Deployment& deployment, const FlowRequest& request) {
  const trail::Trail trail = trail_named(deployment, request.name);
  if (!request.source.is_peer() || !request.source.address.empty() || !writing_peer(deployment, request.name))
    return false;
  const auto loads = trail::Load::all(trail);
  const bool has_first_load = !loads.empty() && loads.front().request().value_or(trail::LoadRequest{}).is_first;
  return !request.load || trail.segments().empty() || has_first_load;
}

Parameters parsed(const std::string& name, const std::string& text) { return parse_parameters(name + ".prm", text); }

bool exists_already(const Deployment& deployment, const FlowRequest& request) {
  const FlowNames names(request.name);
  const bool whole = std::ranges::count(load_flows(deployment), request.name, &Flow::name) > 0;
  if (!whole && !find_cutover(deployment, request.name)) return false;
  CredentialStore store(deployment);
  const auto same = [&](const Alias& alias, const Endpoint& endpoint) {
    return store.has(alias) && store.find(alias).address == endpoint.address;
  };
  if (!same(names.source, request.source) || !same(names.target, request.target)) {
    throw Error(kAlreadyExists, fmt::format("flow {} exists already, between other databases", request.name), "",
                fmt::format("Choose another name, or run: cairn remove {}\nIf only an address has changed, use ALTER "
                            "CREDENTIALSTORE REPLACE USER for alias {} or {}.",
                            request.name, names.source.name, names.target.name));
  }
  const auto differs = [&](const auto& file) {
    return read_file(deployment.parameter_file(file.first)) != file.second;
  };
  if (std::ranges::any_of(parameter_files(request), differs)) {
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

Error shared_with(const Group& group) {
  return {kWrongState, fmt::format("{} uses the flow's trail too", group.title()), "",
          fmt::format("First run, in the shell: DELETE {} {}", group.keyword(), group.name)};
}

std::vector<Group> own_groups(const Deployment& deployment, const std::string& name) {
  const FlowNames names(name);
  std::vector<Group> groups;
  for (const Group& group : load_groups(deployment)) {
    if (group.name == names.extract || group.name == names.path || group.name == names.replicat) {
      groups.push_back(group);
    } else if (group.trail == names.trail) {
      throw shared_with(group);
    }
  }
  for (const trail::Peer& peer : trail::load_peers(deployment)) {
    if (peer.trail == names.trail && peer.sends && peer.name != names.path)
      throw shared_with({peer.name, GroupKind::path});
  }
  return groups;
}

void require_drained(const Deployment& deployment, const std::string& name, const Flow& flow) {
  const std::uint64_t captured = trail_named(deployment, flow.trail()).mark().last_transaction;
  const std::uint64_t done = flow.sends() ? trail::read_link_state(deployment, flow.link).received
                                          : read_status(deployment, flow.replicat.name).last.transaction;
  const bool loading = !pending_loads(deployment, flow).empty();
  if (done >= captured && !loading) return;
  throw Error(kWrongState,
              fmt::format("flow {} has not {} {}", name, flow.sends() ? "sent" : "applied",
                          loading ? "its load" : counted(captured - done, "transaction")),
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

std::vector<Group> Flow::groups() const {
  std::vector<Group> all{extract, path.value_or(Group{}), replicat};
  std::erase_if(all, [&](const Group& group) { return ended || group.name.empty(); });
  return all;
}

void Flow::require_both_ends() const {
  if (!sends() && !receives()) return;
  throw Error(
      kWrongState,
      fmt::format("this needs both databases, and the {} of flow {} is in another deployment",
                  sends() ? "target" : "source", name),
      "",
      fmt::format(
          "Tables can be copied again at the sender, with: cairn reload NAME TABLE --replace\nIf changes are lost: {}",
          trail::kBeginAnew));
}

std::vector<Flow> load_flows(const Deployment& deployment) {
  std::map<std::string, Flow> beginnings;  // by trail
  std::vector<Group> readers;
  for (const trail::Peer& peer : trail::load_peers(deployment)) {
    if (peer.sends) readers.push_back({.name = peer.name, .kind = GroupKind::path, .trail = peer.trail});
    if (!peer.sends) beginnings[peer.trail].link = peer.name;
  }
  for (const Group& group : load_groups(deployment)) {
    if (group.kind == GroupKind::extract) beginnings[group.trail] = {.extract = group};
    if (group.pulls) beginnings[group.trail] = {.link = group.name, .path = group};
    if (!group.writes_trail()) readers.push_back(group);
  }
  std::ranges::stable_sort(readers, std::greater(), &Group::kind);
  std::vector<Flow> flows;
  for (const Group& reader : readers) {
    if (!beginnings.contains(reader.trail)) continue;
    Flow flow = beginnings.at(reader.trail);
    flow.name = std::ranges::count(flows, reader.flow(), &Flow::name) == 0 ? reader.flow() : reader.name;
    if (reader.kind == GroupKind::replicat) {
      flow.replicat = reader;
    } else {
      if (flow.receives()) continue;
      flow.link = reader.name;
      flow.path = find_group(deployment, reader.name);
    }
    flows.push_back(std::move(flow));
  }
  return flows;
}

Flow load_flow(const Deployment& deployment, const std::string& name) {
  const auto cutover = find_cutover(deployment, name);
  const std::string current = cutover && cutover->writer == kTarget ? flow_back(name) : name;
  for (const Flow& flow : load_flows(deployment)) {
    if (flow.name == current || (flow.sends() ? flow.link : flow.replicat.name) == current) return flow;
  }
  if (!cutover) throw no_such_flow(deployment, name);
  const FlowNames names(name);
  return {name, {names.extract, GroupKind::extract}, {names.replicat, GroupKind::replicat}, true};
}

FlowEnds flow_ends(const Deployment& deployment, const Flow& flow) {
  flow.require_both_ends();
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
  if (request.source.is_peer() && request.target.is_peer())
    throw Error(kUsage, "a flow needs a database at one end", "", "To pass a trail on, use ADD DISTPATH in the shell.");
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
      (trail_named(deployment, names.trail).exists() && !is_arriving(deployment, request))) {
    throw Error(kAlreadyExists, fmt::format("parts of a flow {} exist already", request.name),
                "An earlier start was interrupted, or the shell has used one of its names.",
                fmt::format("Choose another name, or run: cairn remove {} --force", request.name));
  }
  for (int attempt = 1;; ++attempt) {
    Survey found = check_flow(deployment, request, true);
    found.findings.throw_obstacles("flow " + request.name);
    try {
      write_flow_files(deployment, request);
      // Without its reader there is no flow, so an interruption cannot leave one that lacks its load.
      assemble_flow(deployment, request, found.described, [&] {
        if (!request.load) return;
        request_load(trail_named(deployment, names.trail), request.target.is_peer() ? names.path : names.replicat,
                     request.target, found, *request.load);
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
    if (force || !running_pid(deployment, group.name)) continue;
    throw Error(kWrongState, fmt::format("flow {} is running", name), "",
                fmt::format("Run \"cairn wait {0}\" and \"cairn stop {0}\" first, or add --force.", name));
  }
  for (const Flow& flow : load_flows(deployment)) {
    if (flow.trail() != FlowNames(name).trail) continue;
    if (!force) require_drained(deployment, name, flow);
    if (flow.sends() || pending_loads(deployment, flow).empty()) continue;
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
  for (const auto& [group, text] : parameter_files(request)) replace_file(deployment.parameter_file(group), text);
}

void assemble_flow(const Deployment& deployment, const FlowRequest& request,
                   const std::optional<std::string>& described, const std::function<void()>& before_reader) {
  const FlowNames names(request.name);
  if (!request.source.is_peer()) {
    register_extract(deployment, names.extract, names.source, described);
    add_extract(deployment, names.extract, false, true);
    add_trail(deployment, names.trail, names.extract, std::nullopt);
    if (before_reader) before_reader();
  }
  if (request.source.is_peer() || request.target.is_peer()) add_link(deployment, request);
  if (!request.target.is_peer()) add_replicat(deployment, names.replicat, names.trail, std::nullopt);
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
  for (const trail::Peer& peer : trail::load_peers(deployment)) {
    if (peer.trail == names.trail) delete_peer(deployment, peer);
  }
  trail_named(deployment, names.trail).destroy();
}

void erase_flow_files(const Deployment& deployment, const std::string& name) {
  const FlowNames names(name);
  for (const std::string& group : {names.extract, names.path, names.replicat}) {
    remove(deployment.parameter_file(group));
    remove(deployment.report_file(group));
  }
  CredentialStore store(deployment);
  store.remove(names.target);
  store.remove(names.source);
}

void require_own_trail(const Deployment& deployment, const std::string& name) {
  own_groups(deployment, name);
  require_no_paths(deployment, FlowNames(name).trail, "would end");
}

bool has_parts(const Deployment& deployment, const std::string& name) {
  const FlowNames names(name);
  return find_group(deployment, names.extract) || find_group(deployment, names.replicat) ||
         find_registration(deployment, names.extract) || CredentialStore(deployment).has(names.source);
}

}  // namespace cairn::admin
