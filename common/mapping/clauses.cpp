#include "common/mapping/clauses.h"

#include "common/language/foreign.h"
#include "common/language/name_pattern.h"
#include "common/mapping/functions.h"
#include "common/text.h"

namespace cairn::mapping {
namespace {

bool has_name(const std::vector<std::string>& names, const std::string& column) {
  return std::ranges::any_of(names, [&](const std::string& name) { return lower(name) == lower(column); });
}

void take_names(Statement& clause, std::vector<std::string>& names) {
  do {
    names.push_back(clause.parsed("a column", parse_identifier));
  } while (!clause.done());
}

void take_assignment(Statement& clause, std::string name, std::vector<Assignment>& earlier,
                     ExpressionContext& context) {
  if (std::ranges::count(earlier, name, &Assignment::name) > 0)
    throw clause.error(fmt::format("{} is given a value twice", name), "Keep one.");
  clause.expect("=");
  earlier.push_back({std::move(name), parse_expression(clause, context)});
}

void take_colmap(Statement& clause, Clauses& clauses, ExpressionContext& context) {
  clauses.has_colmap = true;
  do {
    if (clause.accept("USEDEFAULTS")) {
      clauses.uses_defaults = true;
    } else {
      take_assignment(clause, clause.parsed("a column or USEDEFAULTS", parse_identifier), clauses.columns, context);
    }
  } while (!clause.done());
}

void take_tokens(Statement& clause, Clauses& clauses, ExpressionContext& context) {
  do {
    std::string name = clause.text("the token's name");
    while (clause.accept("-")) name += '-' + clause.word("the token's name");
    take_assignment(clause, token_column(name), clauses.tokens, context);
  } while (!clause.done());
}

void take_filter(Statement& clause, Clauses& clauses, ExpressionContext& context) {
  Filter filter;
  std::vector<Operation> chosen;
  while (clause.peek() == "ON" || clause.peek() == "IGNORE") {
    auto& operations = clause.choose({"ON", "IGNORE"}) == "ON" ? chosen : filter.exempt;
    operations.push_back(*operation_named(lower(std::string(clause.choose({"INSERT", "UPDATE", "DELETE"})))));
  }
  for (const auto operation : {Operation::insert, Operation::update, Operation::remove}) {
    if (!chosen.empty() && !contains(chosen, operation)) filter.exempt.push_back(operation);
  }
  filter.test = parse_expression(clause, context);
  if (context.kind == GroupKind::replicat && clause.accept("RAISEERROR"))
    filter.raises = std::to_string(clause.number("RAISEERROR", 1, 999'999'999));
  clauses.filters.push_back(std::move(filter));
}

void take_parameters(Statement& clause, Query& query, ExpressionContext& context) {
  Statement list = take_clause(clause);
  while (!list.done()) take_assignment(list, lower(list.word("the parameter")), query.parameters, context);
}

void take_query(Statement& clause, Clauses& clauses, ExpressionContext& context) {
  Query query;
  while (!clause.done()) {
    refuse_foreign(clause, "SQLEXEC");
    const auto option =
        clause.choose({"ID", "QUERY", "SPNAME", "PARAMS", "NOPARAMS", "BEFOREFILTER", "AFTERFILTER", "ERROR"});
    if (option == "ID") query.id = lower(clause.word("the ID"));
    if (option == "PARAMS") take_parameters(clause, query, context);
    if (option.ends_with("FILTER")) query.before_filter = option == "BEFOREFILTER";
    if (option == "SPNAME") {
      query.text = clause.word("the routine");
      query.is_routine = true;
    }
    while (option == "QUERY" && (query.text.empty() || clause.peek().find_first_of("'\"") == 0))
      query.text += clause.text("the query") + ' ';
    if (option != "ERROR") continue;
    using enum Query::OnError;
    const auto action = clause.choose({"RAISE", "FINAL", "FATAL", "REPORT", "IGNORE"});
    query.on_error = action == "FATAL" ? fatal : action == "REPORT" ? report : action == "IGNORE" ? ignore : raise;
  }
  if (query.id.empty() && query.is_routine) query.id = lower(query.text.substr(query.text.rfind('.') + 1));
  if (query.id.empty() || query.text.empty() || contains(context.queries, query.id)) {
    throw clause.error("SQLEXEC needs an ID of its own, and QUERY or SPNAME",
                       "Write: SQLEXEC (ID name, QUERY 'sql', PARAMS (p = value))");
  }
  const std::string_view sql = trimmed(query.text);
  const std::string verb = upper(std::string(sql.substr(0, sql.find_first_of(" ;\t"))));
  if (!query.is_routine &&
      contains(std::array{"COMMIT", "END", "ROLLBACK", "ABORT", "PREPARE", "SET", "RESET", "DISCARD"}, verb)) {
    throw clause.error(fmt::format("SQLEXEC cannot run {}", verb),
                       "Replicat's transaction and settings are its own. Remove this clause.");
  }
  context.queries.push_back(query.id);
  clauses.queries.push_back(std::move(query));
}

// A filter cannot wait for a query that waits for the filter.
void check_order(const Statement& clause, const Clauses& clauses) {
  const auto comes_late = [&](const Expression& part) {
    return part.kind == Expression::Kind::result && !clauses.queries[part.place].before_filter;
  };
  const auto uses_late = [&](const Assignment& parameter) { return parameter.value.any(comes_late); };
  if (std::ranges::any_of(clauses.filters, [&](const Filter& filter) { return filter.test.any(comes_late); }) ||
      std::ranges::any_of(clauses.queries, [&](const Query& query) {
        return query.before_filter && std::ranges::any_of(query.parameters, uses_late);
      })) {
    throw clause.error("this needs the result of a SQLEXEC that runs after the filter",
                       "Add BEFOREFILTER to that SQLEXEC.");
  }
}

struct Clause {
  std::string_view name;
  std::optional<GroupKind> only_for;
  void (*take)(Statement&, Clauses&, ExpressionContext&);
};

constexpr Clause kClauses[] = {
    {"COLS", std::nullopt,
     [](Statement& clause, Clauses& clauses, ExpressionContext&) { take_names(clause, clauses.kept); }},
    {"COLSEXCEPT", std::nullopt,
     [](Statement& clause, Clauses& clauses, ExpressionContext&) { take_names(clause, clauses.dropped); }},
    {"COLMAP", std::nullopt, take_colmap},
    {"FILTER", std::nullopt, take_filter},
    {"WHERE", std::nullopt,
     [](Statement& clause, Clauses& clauses, ExpressionContext& context) {
       clauses.filters.push_back({parse_expression(clause, context)});
     }},
    {"TOKENS", GroupKind::extract, take_tokens},
    {"SQLEXEC", GroupKind::replicat, take_query},
};

}  // namespace

bool Clauses::excludes(const std::string& column) const {
  return has_name(dropped, column) || (!kept.empty() && !has_name(kept, column));
}

const Expression* Clauses::assigned(const std::string& column) const {
  const auto found =
      std::ranges::find(columns, lower(column), [](const Assignment& assignment) { return lower(assignment.name); });
  return found == columns.end() ? nullptr : &found->value;
}

bool Clauses::carries(const std::string& column) const {
  return !excludes(column) && !assigns(column) && (!has_colmap || uses_defaults);
}

std::vector<std::string> Clauses::replaced() const {
  std::vector<std::string> names = dropped;
  for (const Assignment& assignment : columns) {
    if (assignment.value.kind != Expression::Kind::column || assignment.value.name != assignment.name)
      names.push_back(assignment.name);
  }
  return names;
}

bool Clauses::has_range() const {
  const auto is_range = [](const Expression& part) { return part.function == &function_named("@RANGE"); };
  return std::ranges::any_of(filters, [&](const Filter& filter) { return filter.test.any(is_range); });
}

bool take_mapping_clause(Statement& statement, Clauses& clauses, ExpressionContext& context) {
  const auto* found = std::ranges::find(kClauses, statement.peek(), &Clause::name);
  if (found == std::end(kClauses)) return false;
  if (found->only_for.value_or(context.kind) != context.kind) {
    throw statement.error(
        fmt::format("{} is no clause of {}", found->name, context.kind == GroupKind::extract ? "TABLE" : "MAP"),
        fmt::format("Move it to the {}'s file.", kind_title(*found->only_for)));
  }
  statement.accept(found->name);
  Statement clause = take_clause(statement);
  found->take(clause, clauses, context);
  clause.finish();
  check_order(clause, clauses);
  return true;
}

}  // namespace cairn::mapping
