#include "common/language/parameters.h"

#include <fmt/core.h>

#include <set>

#include "common/language/foreign.h"
#include "common/language/parameter_file.h"
#include "common/language/scanner.h"
#include "common/mapping/clauses.h"
#include "common/text.h"

namespace cairn {
namespace {

constexpr auto kExtract = GroupKind::extract;

// A pump's file is an Extract's, so a path's is read as one.
bool is_for(GroupKind own, GroupKind file) { return own == file || (own == kExtract && file == GroupKind::path); }

// Until the group is named, a parameter is taken for that of its own kind.
void parse_statement(Statement& statement, Parameters& parameters, std::optional<GroupKind>& kind) {
  const auto notices = take_foreign_parameter(statement);
  parameters.notices.insert(parameters.notices.end(), notices.begin(), notices.end());
  if (!notices.empty()) return statement.finish();
  std::vector<std::string_view> names;
  for (const Parameter& parameter : parameter_table()) {
    const bool allowed = !kind || is_for(parameter.only_for.value_or(*kind), *kind);
    if (allowed) names.push_back(parameter.name);
    if (!allowed && statement.peek() == parameter.name) {
      throw statement.error(fmt::format("{} is no parameter of {}", parameter.name, kind_title(*kind)),
                            fmt::format("Move it to the {}'s file.", kind_title(*parameter.only_for)));
    }
  }
  const Parameter& parameter =
      *std::ranges::find(parameter_table(), statement.choose(names, "a parameter"), &Parameter::name);
  if (parameter.parse == nullptr)
    throw statement.error(fmt::format("{} cannot stand here", parameter.name),
                          "Give it a line of its own, outside any macro.");
  if (!kind) kind = parameter.only_for;
  parameters.kind = kind.value_or(kExtract);
  parameter.parse(statement, parameters);
  statement.finish();
}

bool is_raised(const Parameters& parameters, const std::string& number) {
  return std::ranges::any_of(parameters.statements, [&](const TableStatement& map) {
    return map.clauses && std::ranges::count(map.clauses->filters, number, &mapping::Filter::raises) > 0;
  });
}

// Those that only the whole file shows.
void check_error_rules(const Parameters& parameters, std::vector<Error>& mistakes) {
  std::set<std::string> places;
  for (const TableStatement& map : parameters.statements) {
    for (const std::string& number : map.errors.raised_numbers()) {
      const std::string& place = map.errors.rules.at(number).place;
      if (!is_raised(parameters, number) && places.insert(place).second)
        mistakes.push_back(unknown_error(place, number));
    }
    const bool takes_whole =
        map.errors.has(ErrorAction::discard_transaction) || map.errors.has(ErrorAction::except_transaction);
    if (takes_whole && parameters.split_rows && places.insert("").second) {
      mistakes.emplace_back(kSyntax,
                            fmt::format("{}: a transaction that is split cannot be set aside whole", map.place), "",
                            "Remove SPLIT_TRANS_RECS, or use DISCARD or EXCEPTION.");
    }
  }
}

void check_path(const Path& file, const Parameters& parameters) {
  if (parameters.remote_trail.empty())
    throw Error(kSyntax, fmt::format("{}: RMTTRAIL is missing", file.string()), "", "Add the line: RMTTRAIL trail");
  for (const TableStatement& table : parameters.statements) {
    if (!table.reshapes() && table.key_columns.empty() && table.switches.takes_truncates()) continue;
    throw Error(kSyntax, fmt::format("{}: a path or a pump can only choose whole tables", table.place), "",
                "Move the clauses and switches to the Extract that reads the source, or to the Replicat.");
  }
}

}  // namespace

std::vector<const TableStatement*> Parameters::statements_for(const TableDef& table) const {
  if (tables.excludes(table)) return {};
  std::vector<const TableStatement*> found;
  for (const bool wildcard : {false, true}) {
    for (const TableName& name : table.names()) {
      for (const TableStatement& statement : statements) {
        if (statement.source.has_wildcard() == wildcard && statement.source.matches(name)) found.push_back(&statement);
      }
      if (!found.empty()) return found;
    }
  }
  return found;
}

Alias parse_alias(Statement& statement) {
  Alias alias{lower(statement.text("the alias"))};
  if (statement.accept("DOMAIN")) alias.domain = lower(statement.text("the domain"));
  return alias;
}

Parameters parse_parameters(const Path& file, std::string_view text) {
  Parameters parameters{.home = absolute(file).lexically_normal().parent_path().parent_path()};
  std::optional<GroupKind> kind;
  std::optional<Statement> remote_host;
  std::set<std::string> tried;  // a parameter with a mistake is not called missing too
  const auto take = [&](Statement& statement) {
    tried.insert(statement.peek());
    if (statement.peek() == "RMTHOST") remote_host = statement;
    parse_statement(statement, parameters, kind);
  };
  read_parameter_file(file, text, take, [&] {
    const bool extract = parameters.kind == kExtract;
    std::vector<Error> lacks;
    const auto require = [&](bool present, std::string_view name) {
      if (present || tried.contains(std::string(name))) return;
      lacks.emplace_back(kSyntax, fmt::format("{}: {} is missing", file.string(), name), "",
                         fmt::format("Add the line: {} {}", name,
                                     std::ranges::find(parameter_table(), name, &Parameter::name)->arguments));
    };
    require(!parameters.group.empty(), kind_keyword(parameters.kind));
    const bool path = parameters.kind == GroupKind::path;
    const bool remote = !parameters.remote_trail.empty();
    require(parameters.login || (remote && remote_host), "USERIDALIAS");
    require(!extract || parameters.is_load_task || remote || !parameters.trail.empty(), "EXTTRAIL");
    require(remote || (!path && (!remote_host || parameters.is_load_task)), "RMTTRAIL");
    require(!extract || !remote || remote_host, "RMTHOST");
    require(!extract || !parameters.is_load_task || !parameters.load_replicat.empty(), "RMTTASK");
    require(path || !parameters.statements.empty(), extract ? "TABLE" : "MAP");
    check_error_rules(parameters, lacks);
    return lacks;
  });
  if (parameters.trail.empty()) parameters.trail = parameters.remote_trail;
  if (remote_host && parameters.is_load_task)
    parameters.note(*remote_host, "RMTHOST has no effect. The Replicat's login says where the rows go.");
  if (!parameters.idle_switch.empty()) parameters.notices.push_back(parameters.idle_switch);
  return parameters;
}

const std::string& written_trail(const Group& group, const Parameters& parameters) {
  if (group.trail == parameters.trail) return group.trail;
  throw Error(
      kWrongState,
      fmt::format("the parameter file of {} names trail {}, which is not its trail", group.title(), parameters.trail),
      "",
      group.trail.empty() ? fmt::format("Run: ADD EXTTRAIL {}, EXTRACT {}", parameters.trail, group.name)
                          : fmt::format("Change the line to: EXTTRAIL {}", group.trail));
}

Parameters read_parameters(const Deployment& deployment, const Group& group) {
  if (!group.owner.empty()) {
    const Parameters extract = read_parameters(deployment, {group.owner, kExtract});
    return {.kind = group.kind,
            .group = group.name,
            .encrypts = extract.encrypts,
            .remote_host = extract.remote_host,
            .remote_trail = extract.remote_trail};
  }
  const Path path = deployment.parameter_file(group.name);
  if (!exists(path)) {
    throw Error(kNotFound, fmt::format("{} has no parameter file", group.title()), "",
                fmt::format("Write {}, or use EDIT PARAMS {}.", path.string(), group.name));
  }
  return parse_group_parameters(deployment, group, read_script(path));
}

Parameters parse_group_parameters(const Deployment& deployment, const Group& group, std::string_view text) {
  const Path path = deployment.parameter_file(group.name);
  Parameters parameters = parse_parameters(path, text);
  if (!is_for(parameters.kind, group.kind) || parameters.group != group.name) {
    throw Error(kSyntax, fmt::format("{} is for {} {}", path.string(), kind_title(parameters.kind), parameters.group),
                "", fmt::format("Start the file with: {} {}", group.keyword(), group.name));
  }
  parameters.kind = group.kind;
  if (group.kind == GroupKind::path) check_path(path, parameters);
  if (group.kind == kExtract && !parameters.login) {
    throw Error(kSyntax, fmt::format("{}: USERIDALIAS is missing", path.string()), "",
                "Add the line: USERIDALIAS alias");
  }
  if (parameters.retention && !parameters.retention->archive.empty())
    parameters.retention->archive = deployment.home() / parameters.retention->archive;
  Path& discards = parameters.discard_file.path;
  discards =
      discards.empty() ? deployment.report_file(group.name).replace_extension("dsc") : deployment.home() / discards;
  return parameters;
}

Globals read_globals(const Path& file) {
  Globals globals;
  const auto take = [&](Statement& statement) {
    if (const auto notice = take_foreign_option(statement, "GLOBALS")) {
      globals.notices.push_back(*notice);
    } else if (statement.choose({"CHECKPOINTTABLE", "LOGFORMAT"}) == "LOGFORMAT") {
      globals.log_format = statement.choose({"TEXT", "JSON"}) == "JSON" ? log::Format::json : log::Format::text;
    } else {
      globals.checkpoint_table = statement.parsed("the table", parse_table_name);
    }
    statement.finish();
  };
  if (exists(file)) read_parameter_file(file, read_script(file), take, [] { return std::vector<Error>(); });
  return globals;
}

}  // namespace cairn
