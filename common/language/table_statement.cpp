#include "common/language/table_statement.h"

#include "common/language/foreign.h"
#include "common/mapping/clauses.h"
#include "common/text.h"

namespace cairn {
namespace {

// A target has a container of its own, which nothing is told apart by.
NamePattern take_table(Statement& statement, Parameters& parameters, bool is_source = true) {
  std::string container;
  NamePattern pattern =
      statement.parsed(is_source ? "the table's name" : "the target table's name", [&](std::string written) {
        container = take_container(written);
        return NamePattern::parse(written);
      });
  if (is_source) use_container(statement, parameters, container);
  return pattern;
}

bool has_word(Statement rest, std::string_view word) {
  while (!rest.done() && rest.peek() != word) rest.accept(rest.peek());
  return !rest.done();
}

class TableParser {
 public:
  TableParser(Statement& statement, Parameters& parameters, TableStatement& table, bool is_for_exceptions)
      : statement_(statement),
        parameters_(parameters),
        table_(table),
        context_{parameters.kind, parameters.group, parameters.home, {}, is_for_exceptions} {}

  void run() {
    if (is_map()) {
      statement_.expect("TARGET");
      table_.target = take_table(statement_, parameters_, false);
    }
    bool has_clauses = false;
    while (!statement_.done() && statement_.peek() != ")") {
      if (mapping::take_mapping_clause(statement_, clauses_, context_)) {
        has_clauses = true;
      } else if (!is_map() && statement_.accept("GETBEFORECOLS")) {
        mapping::take_clause(statement_);
        table_.switches.logs_whole_rows = true;
      } else if (!is_map() || !take_map_clause()) {
        take_key();
      }
    }
    if (has_clauses) table_.clauses = std::make_shared<mapping::Clauses>(std::move(clauses_));
    parameters_.uses_csn |= context_.uses_csn;
    if (!context_.is_for_exceptions) return;
    table_.switches = {.inserts_all = true};
    table_.errors = {};
  }

 private:
  bool is_map() const { return parameters_.kind == GroupKind::replicat; }

  bool take_map_clause() {
    const std::string word = statement_.peek();
    if (statement_.accept("REPERROR")) {
      parse_error_rule(statement_, table_.errors);
    } else if (statement_.accept("HANDLECOLLISIONS") || statement_.accept("NOHANDLECOLLISIONS")) {
      table_.errors.handles_collisions = !word.starts_with("NO");
    } else if (statement_.accept("INSERTALLRECORDS") || statement_.accept("NOINSERTALLRECORDS")) {
      table_.switches.inserts_all = !word.starts_with("NO");
    } else if (!context_.is_for_exceptions && statement_.accept("MAPEXCEPTION")) {
      statement_.expect("(");
      table_.exceptions = std::make_shared<TableStatement>(TableStatement{table_.source, {}, {}, statement_.place()});
      TableParser(statement_, parameters_, *table_.exceptions, true).run();
      statement_.expect(")");
    } else {
      return statement_.accept("EXCEPTIONSONLY");
    }
    return true;
  }

  void take_key() {
    refuse_foreign(statement_, "TABLE");
    std::vector<std::string_view> clauses;
    for (const Parameter& parameter : parameter_table()) {
      if (parameter.parse == refuse_stray_clause) {
        if (parameter.only_for.value_or(parameters_.kind) == parameters_.kind) clauses.push_back(parameter.name);
      } else if (parameter.name == statement_.peek()) {
        throw statement_.error(fmt::format("the statement that starts at {} has no end", table_.place),
                               "End it with a semicolon.");
      }
    }
    if (statement_.choose(clauses, "a clause") != "KEYCOLS")
      throw statement_.error("a mapping of exceptions cannot have one of its own", "Remove it.");
    statement_.expect("(");
    do {
      table_.key_columns.push_back(statement_.parsed("a column or \")\"", parse_identifier));
    } while (!statement_.accept(")"));
  }

  Statement& statement_;
  Parameters& parameters_;
  TableStatement& table_;
  mapping::ExpressionContext context_;
  mapping::Clauses clauses_;
};

}  // namespace

void use_container(const Statement& statement, Parameters& parameters, const std::string& container) {
  if (container.empty() || container == parameters.container) return;
  if (!parameters.container.empty()) {
    throw statement.error(
        fmt::format("{} is a second container, after {}", display_name(container), display_name(parameters.container)),
        "A group is for one database. Add groups for the other.");
  }
  parameters.container = container;
  parameters.note(statement, fmt::format("container {} has no effect. The login says which database it is.",
                                         display_name(container)));
}

void parse_table_statement(Statement& statement, Parameters& parameters) {
  const std::string place = statement.place();
  TableStatement table{take_table(statement, parameters), {}, {}, place, parameters.switches, parameters.errors};
  parameters.idle_switch.clear();
  const bool is_for_exceptions = has_word(statement, "EXCEPTIONSONLY");
  TableParser(statement, parameters, table, is_for_exceptions).run();
  if (!is_for_exceptions) {
    parameters.tables.included.push_back(table.source);
    return parameters.statements.push_back(std::move(table));
  }
  TableStatement* last = parameters.statements.empty() ? nullptr : &parameters.statements.back();
  if (last == nullptr || last->exceptions || last->source.text() != table.source.text()) {
    throw statement.error(fmt::format("EXCEPTIONSONLY does not follow the usual MAP of {}", table.source.text()),
                          "Put it right after that, with the same source.");
  }
  last->exceptions = std::make_shared<TableStatement>(std::move(table));
}

void parse_exclusion(Statement& statement, Parameters& parameters) {
  parameters.tables.excluded.push_back(take_table(statement, parameters));
}

void refuse_stray_clause(Statement& statement, Parameters&) {
  throw statement.error("this is a clause of TABLE or MAP", "Put it before that statement's semicolon.");
}

bool TableStatement::mirrors() const {
  return !switches.alter_changes() &&
         (!clauses || (std::ranges::all_of(clauses->filters, &mapping::Filter::selects_rows) && !clauses->has_range()));
}

Error TableStatement::unknown_key_column(const std::string& column, const TableName& table) const {
  return {kSyntax,
          fmt::format("{}: KEYCOLS names {}, which {} does not have", place, display_name(column), table.text()), "",
          "Correct the name, and quote it if it has capitals."};
}

}  // namespace cairn
