// A group's parameter file. One table of parameters drives parsing, help and the reference page.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/deployment/credentials.h"
#include "common/deployment/group.h"
#include "common/language/error_rules.h"
#include "common/language/name_pattern.h"
#include "common/language/statement.h"
#include "common/language/switches.h"
#include "common/log.h"

namespace cairn {

namespace mapping {
struct Clauses;
}

// A TABLE or MAP statement.
struct TableStatement {
  NamePattern source;
  std::optional<NamePattern> target;
  std::vector<std::string> key_columns;
  std::string place;
  Switches switches;
  ErrorRules errors;
  std::shared_ptr<const mapping::Clauses> clauses;  // null without any
  std::shared_ptr<TableStatement> exceptions;       // maps the changes that fail

  // Whether the target is to hold what the source's rows give as they now are. Only then can it be compared or
  // reloaded.
  bool mirrors() const;
  bool reshapes() const { return clauses || switches.alter_changes(); }
  Error unknown_key_column(const std::string& column, const TableName& table) const;
};

struct Retention {
  std::chrono::hours age{0};
  std::uint32_t segments = 0;
  Path archive;  // where they are copied first, if anywhere
};

// One of the first two is set.
struct ReportInterval {
  double seconds = 0;
  std::uint64_t rows = 0;
  bool with_rate = false;
};

struct DiscardFile {
  Path path;  // by default, beside the report
  bool appends = false;
  std::uint64_t most_bytes = 50 << 20;
};

inline constexpr unsigned kMaxWorkers = 64;

struct Parameters {
  GroupKind kind{};
  std::string group;
  Path home;  // the deployment, as far as the file's path tells
  std::optional<Alias> login;
  std::string trail;
  std::vector<TableStatement> statements;
  TableSelection tables;
  // For the statements that follow.
  Switches switches;
  ErrorRules errors;
  std::string idle_switch;  // a notice, for the last of those if no statement follows it

  bool ddl = false;  // Extract captures schema changes
  std::optional<std::string> ddl_owner;
  std::optional<Retention> retention;
  bool encrypts = false;
  std::string remote_host;  // as a URL
  std::string remote_trail;
  unsigned workers = 4;
  unsigned batch_rows = 20'000;
  std::optional<unsigned> split_rows;
  bool uses_csn = false;  // in an expression
  DiscardFile discard_file;
  std::string load_replicat;  // of a load task
  bool is_load_task = false;
  std::optional<ReportInterval> report_count;
  std::vector<std::pair<std::string, std::optional<std::string>>> environment;  // to set, or without a value to report
  std::string container;
  std::vector<std::string> notices;

  void note(const Statement& statement, std::string_view text) { notices.emplace_back(statement.error(text).what()); }
  // The statements that apply to a table, in file order. Explicit names shut out wildcards,
  // and a table's own name shuts out those of the tables it is a partition of.
  std::vector<const TableStatement*> statements_for(const TableDef& table) const;
};

struct Parameter {
  std::string_view name;
  std::string_view arguments;
  std::string_view summary;
  std::optional<GroupKind> only_for;
  void (*parse)(Statement&, Parameters&);
};

std::span<const Parameter> parameter_table();
// What a clause has in place of a parser.
void refuse_stray_clause(Statement& statement, Parameters& parameters);

// The options of PURGEOLDEXTRACTS.
Retention take_retention(Statement& statement);
// "alias [DOMAIN domain]"
Alias parse_alias(Statement& statement);

// Throws one error that lists all mistakes.
Parameters parse_parameters(const Path& file, std::string_view text);
// An Extract's trail, which its file and ADD EXTTRAIL must agree on.
const std::string& written_trail(const Group& group, const Parameters& parameters);
// Those of the text, checked to be this group's.
Parameters parse_group_parameters(const Deployment& deployment, const Group& group, std::string_view text);
Parameters read_parameters(const Deployment& deployment, const Group& group);

// The file GLOBALS, which need not exist.
struct Globals {
  std::optional<TableName> checkpoint_table;
  log::Format log_format = log::Format::text;
  std::vector<std::string> notices;
};

Globals read_globals(const Path& file);

}  // namespace cairn
