// Reads expressions from a TABLE or MAP statement.
#pragma once

#include "common/deployment/group.h"
#include "common/language/statement.h"
#include "common/mapping/expression.h"

namespace cairn::mapping {

inline constexpr int kDeepestExpression = 64;
inline constexpr int kMostTerms = 2000;

// What an expression may refer to where it stands.
struct ExpressionContext {
  GroupKind kind{};
  std::string group;
  Path home;
  std::vector<std::string> queries;  // the statement's SQLEXEC clauses so far
  bool is_for_exceptions = false;
  bool uses_csn = false;  // a result of parsing
};

// Takes what stands between the next brackets, with operators as words of their own.
Statement take_clause(Statement& statement);

Expression parse_expression(Statement& clause, ExpressionContext& context);

// Tokens are columns of the trail, under a name that no column has.
std::string token_column(const std::string& token);

}  // namespace cairn::mapping
