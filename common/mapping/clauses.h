// The clauses of TABLE and MAP that choose rows and make columns, as they are written.
#pragma once

#include "common/mapping/expression_parser.h"

namespace cairn::mapping {

struct Assignment {
  std::string name;
  Expression value;
};

struct Filter {
  Expression test;
  std::vector<Operation> exempt;
  std::string raises;  // RAISEERROR's number

  // Then rows enter and leave it. Any other judges each change by itself.
  bool selects_rows() const { return exempt.empty() && raises.empty() && test.is_pure(); }
};

// SQLEXEC.
struct Query {
  enum class OnError { raise, fatal, report, ignore };

  std::string id;
  std::string text;  // or a routine's name
  bool is_routine = false;
  std::vector<Assignment> parameters;
  bool before_filter = false;
  OnError on_error = OnError::raise;
};

struct Clauses {
  std::vector<std::string> kept;     // COLS
  std::vector<std::string> dropped;  // COLSEXCEPT
  bool has_colmap = false;
  bool uses_defaults = false;
  std::vector<Assignment> columns;
  std::vector<Assignment> tokens;
  std::vector<Filter> filters;
  std::vector<Query> queries;

  bool excludes(const std::string& column) const;
  // What COLMAP gives it, if anything.
  const Expression* assigned(const std::string& column) const;
  bool assigns(const std::string& column) const { return assigned(column) != nullptr; }
  // Whether the column goes to its namesake as it is.
  bool carries(const std::string& column) const;
  // Those that COLSEXCEPT names, or COLMAP gives other values.
  std::vector<std::string> replaced() const;
  // Whether it takes one of several ranges of the table.
  bool has_range() const;
};

// Returns false if the next word begins none of them.
bool take_mapping_clause(Statement& statement, Clauses& clauses, ExpressionContext& context);

}  // namespace cairn::mapping
