// GoldenGate's resources for Extracts, Replicats and paths. Those that change one run the shell's commands.
#include "tools/admin/groups.h"

#include <cmath>

#include "common/deployment/record.h"
#include "common/language/parameter_file.h"
#include "common/text.h"
#include "tools/admin/overview.h"
#include "tools/admin/paths.h"
#include "tools/admin/remote_parameters.h"
#include "tools/service/route.h"

namespace cairn::service {
namespace {

using admin::time_json;
using Commands = std::vector<std::vector<std::string>>;

// A pump is both an Extract and a path.
bool is_in(const Call& call, const Group& group) {
  return admin::collection_of(group) == call.collection || (group.is_pump && call.collection == "extracts");
}

std::optional<trail::Peer> peer_of(const Call& call, const std::string& name) {
  const auto peer = trail::find_peer(call.deployment, name);
  return peer && call.collection == (peer->sends ? "sources" : "targets") ? peer : std::nullopt;
}

Group group_of(const Call& call) {
  Group group = load_group(call.deployment, call.name());
  if (is_in(call, group)) return group;
  throw Error(kNotFound, fmt::format("{} is among the {}", group.title(), admin::collection_of(group)));
}

std::string config_of(const Call& call) {
  if (call.find("/config") == nullptr) call.text("/config");  // which throws
  return fmt::format("{}\n", fmt::join(call.texts("/config"), "\n"));
}

json::object position_json(const Group& group, const ProcessStatus& status) {
  return {{"name", group.trail},
          {"sequence", status.segment},
          {"offset", status.offset},
          {"transaction", status.last.transaction},
          {"csn", format_csn(status.last.csn)},
          {"timestamp", time_json(status.last.time)}};
}

// "file:line: text", where the file may be an included one.
json::object finding_json(const Path& file, const std::string& text, const std::string& hint) {
  const std::string prefix = file.string() + ':';
  if (!text.starts_with(prefix)) return {{"line", 0}, {"message", text}, {"hint", hint}};
  const std::size_t end = std::max(text.find(": ", prefix.size() - 1), prefix.size() - 1);
  const auto line = parse_number<int>(std::string_view(text).substr(prefix.size(), end - std::min(end, prefix.size())));
  return {{"line", line.value_or(0)}, {"message", text.substr(std::min(end + 2, text.size()))}, {"hint", hint}};
}

void add_status(const Call& call, Commands& commands) {
  if (!call.text("/status", "").empty())
    commands.push_back({call.wants_running() ? "START" : "STOP", "ER", call.name()});
}

void add_description(const Call& call, std::vector<std::string>& command) {
  if (const std::string text = call.text("/description", ""); !text.empty())
    command.insert(command.end(), {"DESC", quoted_word(text)});
}

Parameters checked_config(const Call& call, const Group& group) {
  admin::require_free_name(call.deployment, group.name);
  Parameters parameters = admin::parse_remote_parameters(call.deployment, group, config_of(call));
  const Alias named{lower(call.text("/credentials/alias", "")),
                    lower(call.text("/credentials/domain", Alias{}.domain))};
  if (named.name.empty() || parameters.login == named) return parameters;
  throw Error(kUsage, "\"credentials\" is not the USERIDALIAS of \"config\"", "",
              "Make them the same, or leave the first out.");
}

// After a failure nothing is left, unless it is only the start that has failed.
json::value create(const Call& call, const Commands& commands) {
  Commands starting;
  add_status(call, starting);
  const Path file = call.deployment.parameter_file(call.name());
  const bool was_registered = find_registration(call.deployment, call.name()).has_value();
  if (call.find("/config") != nullptr) {
    const File lock = call.deployment.lock();
    replace_file(file, config_of(call));
  }
  try {
    run_commands(call, commands);
  } catch (const Error& error) {
    if (error.code == kAlreadyExists && commands.size() == 1) throw;
    if (find_group(call.deployment, call.name())) run_commands(call, {{"DELETE", "ER", call.name(), "!"}});
    if (!was_registered && find_registration(call.deployment, call.name()))
      run_commands(call, {{"UNREGISTER", "EXTRACT", call.name()}});
    take_printed();
    throw;
  }
  if (call.text("/status", "") == "running") run_commands(call, starting);
  return printed_lines();
}

}  // namespace

json::value list_groups(const Call& call) {
  json::array items;
  for (const Group& group : load_groups(call.deployment)) {
    if (is_in(call, group))
      items.push_back({{"name", group.name}, {"status", state_name(read_status(call.deployment, group.name).state)}});
  }
  for (const std::string& name : call.deployment.defined_names("peer")) {
    if (peer_of(call, name))
      items.push_back({{"name", name},
                       {"status", trail::read_link_state(call.deployment, name).connected() ? "running" : "stopped"}});
  }
  return json::object{{"items", items}};
}

json::value show_group(const Call& call) {
  if (const auto peer = peer_of(call, call.name())) {
    const trail::LinkState link = trail::read_link_state(call.deployment, peer->name);
    return {{"name", peer->name},
            {"status", link.connected() ? "running" : "stopped"},
            {"trail", peer->trail},
            {"remote", link.remote},
            {"transaction", link.received}};
  }
  const Group group = group_of(call);
  return {{"name", group.name},
          {"status", state_name(read_status(call.deployment, group.name).state)},
          {"description", group.description},
          {"trail", group.trail},
          {"config", lines_of(admin::shown_parameters(call.deployment.parameter_file(group.name)))}};
}

json::value group_status(const Call& call) {
  const admin::GroupHealth health = admin::group_health(call.deployment, group_of(call));
  const ProcessStatus& status = health.status;
  return {{"status", state_name(status.state)},
          {"processId", status.pid != 0 ? json::value(status.pid) : json::value()},
          {"lastStarted", time_json(status.started)},
          {"lag", std::llround(health.lag_seconds)},
          {"sinceLagReported", 0},
          {"position", position_json(health.group, status)},
          {"error", admin::problem_json(status.problem)}};
}

json::value checkpoints(const Call& call) {
  const Group group = group_of(call);
  const ProcessStatus status = read_status(call.deployment, group.name);
  return {
      {"current", position_json(group, status)},
      {"durable_transaction", group.kind == GroupKind::extract ? status.last.transaction : status.durable_transaction},
      {"updated", time_json(status.checkpointed)}};
}

json::value statistics(const Call& call) {
  const ProcessStatus status = read_status(call.deployment, group_of(call).name, true);
  json::array tables;
  for (const auto& [source, target, counts, before] : status.tables) {
    tables.push_back({{"source", source.text()},
                      {"target", target.text()},
                      {"inserts", counts.inserts},
                      {"updates", counts.updates},
                      {"deletes", counts.deletes},
                      {"truncates", counts.truncates},
                      {"discards", counts.discards}});
  }
  return {{"since", time_json(status.started)}, {"tables", tables}};
}

json::value check_parameters(const Call& call) {
  const Group group = load_group(call.deployment, parse_group_name(call.text("/name")));
  const Path file = call.deployment.parameter_file(group.name);
  const std::string text = config_of(call);
  json::array errors;
  json::array notices;
  try {
    for (const std::string& notice : admin::parse_remote_parameters(call.deployment, group, text).notices)
      notices.emplace_back(finding_json(file, notice, ""));
  } catch (const Mistakes& mistakes) {
    for (const Error& mistake : mistakes.each) errors.emplace_back(finding_json(file, mistake.what(), mistake.hint));
  } catch (const Error& mistake) {
    errors.emplace_back(finding_json(file, mistake.what(), mistake.hint));
  }
  return {{"errors", errors}, {"notices", notices}};
}

json::value change_group(const Call& call) {
  const Group group = group_of(call);
  Commands commands;
  add_status(call, commands);
  if (call.find("/config") != nullptr) {
    const File lock = call.deployment.lock();
    admin::parse_remote_parameters(call.deployment, group, config_of(call));
    replace_file(weakly_canonical(call.deployment.parameter_file(group.name)), config_of(call));
  }
  run_commands(call, commands);
  return printed_lines();
}

json::value delete_group(const Call& call) {
  Commands commands{
      {"DELETE", peer_of(call, call.name()) ? "DISTPATH" : std::string(group_of(call).keyword()), call.name()}};
  if (call.values.contains("force")) commands.front().emplace_back("!");
  run_commands(call, commands);
  return printed_lines();
}

json::value create_extract(const Call& call) {
  const std::string name = call.name();
  const bool is_pump = call.find("/source/name") != nullptr;
  const std::string source = is_pump ? "" : call.text("/source", "tranlogs");
  if (!is_pump && source != "tranlogs" && source != "tables")
    throw Error(kUsage, R"("source" must be "tranlogs", "tables" or a trail)");
  const Parameters parameters =
      checked_config(call, {.name = name, .kind = is_pump ? GroupKind::path : GroupKind::extract, .is_pump = is_pump});
  Commands commands;
  const json::value* registration = call.find("/registration");
  if (source == "tranlogs" && !find_registration(call.deployment, name) &&
      (registration == nullptr || *registration != "none")) {
    commands = {{"DBLOGIN", "USERIDALIAS", quoted_word(parameters.login->name), "DOMAIN",
                 quoted_word(parameters.login->domain)},
                {"REGISTER", "EXTRACT", name}};
  }
  auto& adding = commands.emplace_back(std::vector<std::string>{"ADD", "EXTRACT", name});
  adding.emplace_back(is_pump ? "EXTTRAILSOURCE" : source == "tables" ? "SOURCEISTABLE" : "TRANLOG");
  if (is_pump) adding.push_back(call.text("/source/name"));
  if (call.find("/begin") != nullptr && source == "tranlogs")
    adding.insert(adding.end(), {"BEGIN", call.text("/begin")});
  add_description(call, adding);
  if (call.find("/targets/1") != nullptr) throw Error(kUsage, "an Extract has one trail");
  if (source == "tranlogs") {
    commands.push_back({"ADD", "EXTTRAIL", call.text("/targets/0/name", parameters.trail), "EXTRACT", name, "MEGABYTES",
                        call.text("/targets/0/sizeMB", std::to_string(Group{}.segment_megabytes))});
    if (!parameters.remote_trail.empty())
      commands.push_back({"ADD", "RMTTRAIL", parameters.remote_trail, "EXTRACT", name});
  }
  return create(call, commands);
}

json::value create_replicat(const Call& call) {
  checked_config(call, {call.name(), GroupKind::replicat});
  std::vector<std::string> adding{"ADD", "REPLICAT", call.name()};
  const auto add = [&](const char* keyword, const char* pointer) {
    if (call.find(pointer) != nullptr) adding.insert(adding.end(), {keyword, call.text(pointer)});
  };
  if (call.find("/source") != nullptr && *call.find("/source") == "tables") {
    adding.emplace_back("SPECIALRUN");
  } else {
    adding.insert(adding.end(), {"EXTTRAIL", call.text("/source/name")});
    add("CHECKPOINTTABLE", "/checkpoint/table");
    add("EXTSEQNO", "/begin/sequence");
    add("EXTRBA", "/begin/offset");
    if (call.find("/begin/sequence") == nullptr) add("BEGIN", "/begin");
  }
  add_description(call, adding);
  return create(call, {adding});
}

json::value create_path(const Call& call) {
  admin::require_free_name(call.deployment, call.name());
  std::vector<std::string> adding{"ADD",
                                  "DISTPATH",
                                  call.name(),
                                  "SOURCE",
                                  quoted_word(call.text("/source/uri")),
                                  "TARGET",
                                  quoted_word(call.text("/target/uri"))};
  for (const std::string end : {"/source", "/target"}) {
    if (call.find(end + "/authenticationMethod") == nullptr) continue;
    adding.insert(adding.end(),
                  {"AUTHENTICATION", "USERIDALIAS", quoted_word(call.text(end + "/authenticationMethod/alias")),
                   "DOMAIN", quoted_word(call.text(end + "/authenticationMethod/domain", Alias{}.domain))});
  }
  for (const std::string& pattern : call.texts("/tables"))
    adding.insert(adding.end(), {"TABLE", NamePattern::parse_loosely(pattern).text()});
  return create(call, {adding});
}

}  // namespace cairn::service
