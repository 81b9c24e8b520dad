#include "common/mapping/expression_parser.h"

#include "common/language/name_pattern.h"
#include "common/mapping/decimal.h"
#include "common/mapping/functions.h"
#include "common/text.h"

namespace cairn::mapping {
namespace {

using Kind = Expression::Kind;

constexpr std::string_view kOperatorMarks = "+-*/\\=<>!|";
constexpr std::string_view kPairs[] = {"<=", ">=", "<>", "!=", "||", "--"};
// From the loosest binding to the tightest.
const std::vector<std::string_view> kLevels[] = {
    {"OR"}, {"AND"}, {"=", "<>", "!=", "<", "<=", ">", ">="}, {"+", "-"}, {"*", "/", "\\"}};
constexpr std::size_t kComparisons = 2;

std::size_t piece_size(std::string_view word) {
  if (contains(kOperatorMarks, word[0])) return contains(kPairs, word.substr(0, 2)) ? 2 : 1;
  std::size_t at = 0;
  for (; at < word.size() && !contains(kOperatorMarks, word[at]); ++at) {
    if (word[at] == '\'' || word[at] == '"') at = std::min(word.find(word[at], at + 1), word.size() - 1);
  }
  return at;
}

Expression constant(Datum datum) { return {.constant = std::move(datum)}; }

Expression call(std::string_view name, Expression left, Expression right) {
  Expression made{.kind = Kind::call, .function = &function_named(name)};
  made.arguments.push_back(std::move(left));
  made.arguments.push_back(std::move(right));
  return made;
}

Expression negation(Expression test) { return call("NOT", std::move(test), {}); }

class Parser {
 public:
  Parser(Statement& words, ExpressionContext& context) : words_(words), context_(context) {}

  Expression expression() {
    if (++depth_ > kDeepestExpression) throw too_large();
    Expression whole = chain(0);
    --depth_;
    return whole;
  }

 private:
  Error too_large() const {
    return words_.error(fmt::format("an expression has more than {} terms, or nests more than {} deep",
                                    with_commas(kMostTerms), kDeepestExpression),
                        "Simplify it. @VALONEOF and @CASE take lists of any length.");
  }

  void count_term() {
    if (++terms_ > kMostTerms) throw too_large();
  }

  Expression chain(std::size_t level) {
    if (level == std::size(kLevels)) return term();
    if (level == kComparisons && words_.accept("NOT")) {
      count_term();
      return negation(chain(level));
    }
    Expression left = chain(level + 1);
    while (!words_.after_comma() && contains(kLevels[level], words_.peek())) {
      count_term();
      const std::string written = upper(words_.word("the operator"));
      const std::string name = written == "!=" ? "<>" : written;
      if ((name == "=" || name == "<>") && contains(std::array{"@NULL", "@PRESENT", "@ABSENT"}, words_.peek())) {
        left = state_test(std::move(left), name == "=");
      } else {
        left = call(name, std::move(left), chain(level + 1));
      }
    }
    if (!words_.after_comma() && contains(std::array{"||", "IS", "IN", "LIKE", "BETWEEN"}, words_.peek())) {
      throw words_.error(fmt::format("{} is SQL, and no operator here", words_.peek()),
                         "Use @STRCAT, = @NULL, @VALONEOF, @STRFIND or two comparisons.");
    }
    return left;
  }

  Expression state_test(Expression value, bool equals) {
    const std::string state = upper(words_.word("the state"));
    Expression test = call("@COLTEST", std::move(value), constant(Datum::of(state == "@NULL" ? "NULL" : "MISSING")));
    return equals == (state == "@PRESENT") ? negation(std::move(test)) : test;
  }

  Expression term() {
    if (words_.accept("(")) {
      Expression inner = expression();
      close();
      return inner;
    }
    if (words_.peek() == "-" || words_.peek() == "+") {
      count_term();
      const std::string sign = words_.word("the sign");
      return call(sign, constant(Datum::number(0)), term());
    }
    const std::string next = words_.peek();
    if (next.starts_with('\'') && next.ends_with('\'')) return constant(Datum::of(words_.text("a value")));
    const std::string word = words_.word("a value");
    if (next == "@NULL" || next == "NULL") {
      throw words_.error("NULL cannot stand here",
                         "Test for it with column = @NULL, and give it with @COLSTAT (NULL).");
    }
    if (next == "TRUE" || next == "FALSE") return constant(Datum::of(next == "TRUE" ? "t" : "f", TypeKind::boolean));
    if (word[0] == '@') return function_call(next);
    if (contains(kOperatorMarks, word[0])) throw words_.error(fmt::format("a value is missing before {}", word));
    if ((word[0] >= '0' && word[0] <= '9') || word[0] == '.') return number(word);
    return reference(word);
  }

  Expression number(const std::string& word) {
    const auto digits = calculate(word, '+', "0");
    if (!digits)
      throw words_.error(fmt::format("{} is no number", word),
                         "Put text in single quotes, and such a column in double quotes.");
    return constant(Datum::of(*digits, contains(*digits, '.') ? TypeKind::decimal : TypeKind::integer));
  }

  Expression reference(const std::string& word) {
    const std::size_t dot = word[0] == '"' ? std::string::npos : word.find('.');
    const auto name = [&](const std::string& written) {
      return words_.at_place([&] { return parse_identifier(written); });
    };
    if (dot == std::string::npos) return {.kind = Kind::column, .name = name(word)};
    const std::string qualifier = lower(word.substr(0, dot));
    const std::size_t query = std::ranges::find(context_.queries, qualifier) - context_.queries.begin();
    if (query < context_.queries.size())
      return {.kind = Kind::result, .name = name(word.substr(dot + 1)), .place = query};
    if (qualifier == "before") return {.kind = Kind::before, .name = name(word.substr(dot + 1))};
    throw words_.error(fmt::format("no SQLEXEC before this has the ID {}", qualifier),
                       "Name a column without its table, and put a SQLEXEC before its use.");
  }

  Expression function_call(const std::string& name) {
    const auto functions = function_table();
    const auto found = std::ranges::find(functions, name, &Function::name);
    if (found == functions.end()) {
      std::vector<std::string_view> names(functions.size());
      std::ranges::transform(functions, names.begin(), &Function::name);
      throw words_.error(fmt::format("there is no function {}", name.substr(0, 64)),
                         fmt::format("The nearest is {}.", nearest(name, names)));
    }
    Expression made{.kind = Kind::call, .function = &*found};
    words_.expect("(");
    while (!words_.done() && words_.peek() != ")") {
      made.arguments.push_back(found->takes_word(made.arguments.size()) ? constant(Datum::of(words_.text("a word")))
                                                                        : expression());
    }
    close();
    if (!found->takes(made.arguments.size())) {
      throw words_.error(fmt::format("{} cannot take {}", name, counted(made.arguments.size(), "value")),
                         fmt::format("Write: {} {}", name, found->arguments));
    }
    if (found->prepare != nullptr) words_.at_place([&] { found->prepare(made, context_); });
    return made;
  }

  void close() {
    if (!words_.accept(")"))
      throw words_.error("an operator or \")\" is missing", "Use + - * / \\, a comparison, AND, OR or a function.");
  }

  Statement& words_;
  ExpressionContext& context_;
  int depth_ = 0;
  int terms_ = 0;
};

}  // namespace

Statement take_clause(Statement& statement) { return statement.bracketed(piece_size); }

Expression parse_expression(Statement& clause, ExpressionContext& context) {
  return Parser(clause, context).expression();
}

std::string token_column(const std::string& token) { return '@' + upper(token); }

}  // namespace cairn::mapping
