#include "common/language/parameters.h"

#include <fmt/core.h>

#include "common/language/scanner.h"
#include "common/text.h"

namespace cairn {
namespace {

void parse_group(Statement& statement, Parameters& parameters) {
  if (!parameters.group.empty()) throw statement.error("the group is named twice", "Keep the first line only.");
  parameters.group = statement.parsed("the group's name", parse_group_name);
}

void parse_login(Statement& statement, Parameters& parameters) { parameters.login = parse_alias(statement); }

// The alias says where the database is, so the data source name adds nothing.
void parse_database(Statement& statement, Parameters& parameters) {
  if (statement.peek() != "USERIDALIAS") statement.word("the database");
  if (statement.done()) return;
  statement.expect("USERIDALIAS");
  parse_login(statement, parameters);
}

void parse_trail(Statement& statement, Parameters& parameters) {
  if (!parameters.trail.empty()) throw statement.error("an Extract writes one trail", "Keep one EXTTRAIL line.");
  parameters.trail = statement.parsed("the trail's name", parse_trail_name);
}

void parse_table_statement(Statement& statement, Parameters& parameters) {
  const std::string place = statement.place();
  TableStatement table{statement.parsed("the table's name", NamePattern::parse), {}, {}, place, parameters.truncates};
  if (parameters.kind == GroupKind::replicat) {
    statement.expect("TARGET");
    table.target = statement.parsed("the target table's name", NamePattern::parse);
  }
  while (!statement.done()) {
    if (std::ranges::count(parameter_table(), statement.peek(), &Parameter::name) > 0) {
      throw statement.error(fmt::format("the statement that starts at {} has no end", place),
                            "End it with a semicolon.");
    }
    statement.expect("KEYCOLS");
    statement.expect("(");
    do {
      table.key_columns.push_back(statement.parsed("a column or \")\"", parse_identifier));
    } while (!statement.accept(")"));
  }
  parameters.tables.included.push_back(table.source);
  parameters.statements.push_back(std::move(table));
}

void parse_exclusion(Statement& statement, Parameters& parameters) {
  parameters.tables.excluded.push_back(statement.parsed("the table's name", NamePattern::parse));
}

void parse_retention(Statement& statement, Parameters& parameters) {
  while (!statement.done()) {
    const auto rule = statement.choose({"MINKEEPHOURS", "MINKEEPDAYS", "MINKEEPFILES", "USECHECKPOINTS"});
    if (rule == "USECHECKPOINTS") continue;
    const auto amount = statement.number(rule, 0, 100'000);
    if (rule == "MINKEEPFILES") {
      parameters.retention.segments = amount;
    } else {
      parameters.retention.age = std::chrono::hours(rule == "MINKEEPDAYS" ? 24 * amount : amount);
    }
  }
}

void parse_workers(Statement& statement, Parameters& parameters) {
  parameters.workers = statement.number("APPLY_PARALLELISM", 1, kMaxWorkers);
}

void parse_batch_rows(Statement& statement, Parameters& parameters) {
  parameters.batch_rows = statement.number("GROUPTRANSOPS", 1, 1'000'000);
}

void parse_ddl(Statement& statement, Parameters& parameters) {
  parameters.ddl = true;
  if (statement.done()) return;
  statement.expect("INCLUDE");
  if (!statement.done()) statement.expect("MAPPED");
}

void parse_ddl_owner(Statement& statement, Parameters& parameters) {
  parameters.ddl_owner = statement.parsed("the role", parse_identifier);
}

constexpr auto kExtract = GroupKind::extract;
constexpr auto kReplicat = GroupKind::replicat;

constexpr Parameter kParameters[] = {
    {"EXTRACT", "name", "Names the group. It comes first.", kExtract, parse_group},
    {"REPLICAT", "name", "Names the group. It comes first.", kReplicat, parse_group},
    {"USERIDALIAS", "alias [DOMAIN domain]", "The stored login to use.", std::nullopt, parse_login},
    {"SOURCEDB", "[name] [USERIDALIAS alias]", "The same login. The alias alone says where the database is.", kExtract,
     parse_database},
    {"TARGETDB", "[name] [USERIDALIAS alias]", "The same login. The alias alone says where the database is.", kReplicat,
     parse_database},
    {"EXTTRAIL", "trail", "The trail to write, as given to ADD EXTTRAIL.", kExtract, parse_trail},
    {"TABLE", "schema.table [, KEYCOLS (column, ...)];",
     "Captures matching tables and their partitions. KEYCOLS sets the key for a MAP that gives none.", kExtract,
     parse_table_statement},
    {"TABLEEXCLUDE", "schema.table", "Leaves matching tables out of the trail.", kExtract, parse_exclusion},
    {"DDL", "[INCLUDE [MAPPED]]",
     "Extract captures the schema changes of its tables. Replicat applies those of its own in any case.", std::nullopt,
     parse_ddl},
    {"DDLOWNER", "role", "Gives what schema changes create to this role, without the source's grants.", kReplicat,
     parse_ddl_owner},
    {"PURGEOLDEXTRACTS", "[MINKEEPHOURS n] [MINKEEPDAYS n] [MINKEEPFILES n]",
     "Keeps segments that every Replicat has passed. By default they are deleted at once.", kExtract, parse_retention},
    {"MAP", "schema.table, TARGET schema.table [, KEYCOLS (column, ...)];",
     "Applies matching tables to a target, where * is the source's name. An explicit name wins over a wildcard.",
     kReplicat, parse_table_statement},
    {"MAPEXCLUDE", "schema.table", "Leaves matching tables unapplied.", kReplicat, parse_exclusion},
    {"IGNORETRUNCATES", "", "The MAP statements that follow do not apply TRUNCATE. The report notes each one.",
     kReplicat, [](Statement&, Parameters& parameters) { parameters.truncates = false; }},
    {"GETTRUNCATES", "", "The MAP statements that follow apply TRUNCATE, as they do by default.", kReplicat,
     [](Statement&, Parameters& parameters) { parameters.truncates = true; }},
    {"APPLY_PARALLELISM", "n", "Target connections that apply at once: 1 to 64, by default 4.", kReplicat,
     parse_workers},
    {"GROUPTRANSOPS", "n", "Rows at which a batch is cut: 1 to 1000000, by default 20000.", kReplicat,
     parse_batch_rows},
};

void parse_statement(Statement& statement, Parameters& parameters) {
  std::vector<std::string_view> names;
  for (const Parameter& parameter : kParameters) {
    const bool allowed = parameter.only_for.value_or(parameters.kind) == parameters.kind;
    if (allowed) names.push_back(parameter.name);
    if (!allowed && statement.peek() == parameter.name) {
      throw statement.error(fmt::format("{} is no parameter of {}", parameter.name, kind_title(parameters.kind)),
                            fmt::format("Move it to the {}'s file.", kind_title(*parameter.only_for)));
    }
  }
  std::ranges::find(kParameters, statement.choose(names, "a parameter"), &Parameter::name)
      ->parse(statement, parameters);
  statement.finish();
}

}  // namespace

std::span<const Parameter> parameter_table() { return kParameters; }

Error TableStatement::unknown_key_column(const std::string& column, const TableName& table) const {
  return {kSyntax,
          fmt::format("{}: KEYCOLS names {}, which {} does not have", place, display_name(column), table.text()), "",
          "Correct the name, and quote it if it has capitals."};
}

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

Parameters parse_parameters(const std::string& file, std::vector<Statement> statements) {
  const auto require = [&](bool present, std::string_view name) {
    if (present) return;
    throw Error(
        kSyntax, fmt::format("{}: {} is missing", file, name), "",
        fmt::format("Add the line: {} {}", name, std::ranges::find(kParameters, name, &Parameter::name)->arguments));
  };
  require(!statements.empty(), "EXTRACT");
  Parameters parameters;
  const bool extract = Statement(statements.front()).choose({"EXTRACT", "REPLICAT"}) == "EXTRACT";
  parameters.kind = extract ? kExtract : kReplicat;
  for (Statement& statement : statements) parse_statement(statement, parameters);
  require(parameters.login.has_value(), "USERIDALIAS");
  require(!extract || !parameters.trail.empty(), "EXTTRAIL");
  require(!parameters.statements.empty(), extract ? "TABLE" : "MAP");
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
  const Path path = deployment.parameter_file(group.name);
  if (!exists(path)) {
    throw Error(kNotFound, fmt::format("{} has no parameter file", group.title()), "",
                fmt::format("Write {}, or use EDIT PARAMS {}.", path.string(), group.name));
  }
  Parameters parameters = parse_parameters(path.string(), scan_file(path));
  if (parameters.kind != group.kind || parameters.group != group.name) {
    throw Error(kSyntax, fmt::format("{} is for {} {}", path.string(), kind_title(parameters.kind), parameters.group),
                "", fmt::format("Start the file with: {} {}", kind_keyword(group.kind), group.name));
  }
  return parameters;
}

}  // namespace cairn
