#include "common/mapping/guards.h"

#include "common/mapping/clauses.h"
#include "common/text.h"

namespace cairn::mapping {
namespace {

constexpr const char* kIfMeant = "If it is meant so, name all its columns in COLS, and add WHERE (TRUE).";

// Whether `shadowed` would keep something of this table out, and `winner` does not speak of that.
bool cancels(const TableStatement& winner, const Clauses& shadowed, const TableDef& table) {
  const auto lets_through = [&](const Column& column) {
    return !shadowed.carries(column.name) &&
           (!winner.clauses || (winner.clauses->carries(column.name) && winner.clauses->kept.empty()));
  };
  const auto lacks = [&](const Expression& part) {
    return part.kind == Expression::Kind::column && !find_column(table.columns, part.name);
  };
  const auto would_apply = [&](const Filter& filter) { return !filter.test.any(lacks); };
  return std::ranges::any_of(table.columns, lets_through) ||
         ((!winner.clauses || winner.clauses->filters.empty()) && std::ranges::any_of(shadowed.filters, would_apply));
}

}  // namespace

const TableStatement* governing(const Parameters& parameters, const TableDef& table) {
  const auto statements = parameters.statements_for(table);
  const auto found =
      std::ranges::find_if(statements, [](const TableStatement* statement) { return statement->clauses != nullptr; });
  if (found != statements.end()) return *found;
  return statements.empty() ? nullptr : statements.front();
}

void refuse_shadowing(const Parameters& parameters, const TableStatement& winner, const TableDef& table) {
  for (const TableStatement& other : parameters.statements) {
    if (&other == &winner || !other.clauses || !other.source.matches(table) || !cancels(winner, *other.clauses, table))
      continue;
    throw Error(kMappingFailed,
                fmt::format("{}: this wins for {}, and would let through what {} keeps out", winner.place,
                            table.name.text(), other.place),
                "", std::string("Repeat those clauses here. ") + kIfMeant);
  }
}

void require_same_clauses(const Parameters& parameters, const TableDef& table, const TableDef& heir) {
  const TableStatement* was = governing(parameters, table);
  const TableStatement* is = governing(parameters, heir);
  if (was == nullptr || !was->clauses || is == nullptr || is == was || !cancels(*is, *was->clauses, heir)) return;
  const std::string kinship = table.id != heir.id       ? "inherits from " + table.name.text()
                              : table.name != heir.name ? "was " + table.name.text()
                                                        : "was a partition";
  throw Error(kMappingFailed,
              fmt::format("{}: {} {}, and {} would let through what this keeps out", was->place, heir.name.text(),
                          kinship, is->place),
              "",
              fmt::format("Keep this statement, repeat it for {}, and start {} again. {}", heir.name.text(),
                          kind_title(parameters.kind), kIfMeant));
}

std::optional<std::string> require_same_clauses(const Parameters& parameters, const TableChange& change) {
  if (!change.after) return std::nullopt;
  const TableDef after = change.after->as_def(change.id);
  for (const TableName& parent : change.after->inherits) require_same_clauses(parameters, {.name = parent}, after);
  if (!change.before) return std::nullopt;
  const TableDef before = change.before->as_def(change.id);
  require_same_clauses(parameters, before, after);
  const TableStatement* was = governing(parameters, before);
  const TableStatement* is = governing(parameters, after);
  if (change.recopied || was == nullptr || is == nullptr || was->clauses || !is->clauses) return std::nullopt;
  return fmt::format("the mapping at {} for the rows that {} had before, which a reload brings,", is->place,
                     after.name.text());
}

void refuse_renamed_column(const Parameters& parameters, const TableDef& before, const TableDef& after) {
  const TableStatement* statement = governing(parameters, after);
  if (statement == nullptr || !statement->clauses) return;
  const auto only_in = [&](const TableDef& one, const TableDef& other, bool carried) {
    return std::ranges::find_if(one.columns, [&](const Column& column) {
      return statement->clauses->carries(column.name) == carried && !find_column(other.columns, column.name);
    });
  };
  const auto gone = only_in(before, after, false);
  const auto added = only_in(after, before, true);
  if (gone == before.columns.end() || added == after.columns.end()) return;
  throw Error(kMappingFailed,
              fmt::format("{}: {} of {} may have been renamed to {}, which would get into the trail", statement->place,
                          display_name(gone->name), after.name.text(), display_name(added->name)),
              "", "If so, name both. If not, remove the first from the statement. Then start Extract again.");
}

}  // namespace cairn::mapping
