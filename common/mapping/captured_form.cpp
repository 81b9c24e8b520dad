#include "common/mapping/captured_form.h"

#include "common/text.h"

namespace cairn::mapping {

namespace {

// Without schema changes in the trail, a rename looks like one column gone and another new.
void refuse_renamed_column(const TableStatement& statement, const TableDef& before, const TableDef& after) {
  const auto only_in = [&](const TableDef& one, const TableDef& other, bool carried) {
    return std::ranges::find_if(one.columns, [&](const Column& column) {
      return statement.clauses->carries(column.name) == carried && !find_column(other.columns, column.name);
    });
  };
  const auto gone = only_in(before, after, false);
  const auto added = only_in(after, before, true);
  if (gone == before.columns.end() || added == after.columns.end()) return;
  throw Error(kMappingFailed,
              fmt::format("{}: {} of {} may have been renamed to {}, which would get into the trail", statement.place,
                          display_name(gone->name), after.name.text(), display_name(added->name)),
              "", "If so, name both. If not, remove the first from the statement. Then start Extract again.");
}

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

void refuse_shadowing(const Parameters& parameters, const TableStatement& winner, const TableDef& table) {
  for (const TableStatement& other : parameters.statements) {
    if (&other == &winner || !other.clauses || !other.source.matches(table) || !cancels(winner, *other.clauses, table))
      continue;
    throw Error(kMappingFailed,
                fmt::format("{}: this wins for {}, and would let through what {} keeps out", winner.place,
                            table.name.text(), other.place),
                "", "Repeat those clauses here. If it is meant so, name all its columns in COLS, or add WHERE (TRUE).");
  }
}

}  // namespace

CapturedForm::CapturedForm(const Parameters& parameters, TableDef source)
    : statement(capture_statement(parameters, source)), def(std::move(source)) {
  if (statement == nullptr) return;
  refuse_shadowing(parameters, *statement, def);
  for (const std::string& name : statement->key_columns) {
    const auto column = find_column(def.columns, name);
    if (!column) throw statement->unknown_key_column(name, def.name);
    def.columns[*column].declared_key = true;
  }
  if (!Reshape::is_needed(*statement, def)) return;
  reshape = std::make_shared<Reshape>(*statement, def);
  reshape->require_key();
  def = reshape->output();
}

std::function<void(Row)> CapturedForm::copying(std::function<void(Row)> sink) const {
  if (!reshape) return sink;
  return [this, take = std::move(sink), header = Header{now()}, workspace = Workspace()](Row row) mutable {
    for (const Change& kept : reshape->apply({Operation::insert, {}, row}, header, workspace)) take(kept.after);
  };
}

const TableStatement* capture_statement(const Parameters& parameters, const TableDef& table) {
  const TableStatement* chosen = nullptr;
  for (const TableStatement* statement : parameters.statements_for(table)) {
    if (chosen != nullptr && chosen->clauses && statement->clauses) {
      throw Error(kMappingFailed,
                  fmt::format("{}: {} has clauses here and at {}", statement->place, table.name.text(), chosen->place),
                  "", "A table is in a trail once. Give it one TABLE by its own name, which wins over wildcards.");
    }
    if (chosen == nullptr || statement->clauses) chosen = statement;
  }
  return chosen;
}

void require_clauses_after_rename(const Parameters& parameters, const TableDef& before, const TableDef& after) {
  const TableStatement* was = capture_statement(parameters, before);
  const TableStatement* is = capture_statement(parameters, after);
  if (was == nullptr || !was->clauses || parameters.tables.excludes(after)) return;
  if (is == was || (is != nullptr && is->clauses && !is->source.has_wildcard()))
    return refuse_renamed_column(*is, before, after);
  throw Error(kMappingFailed,
              fmt::format("{}: {} is now {}, for which these clauses do not hold", was->place, before.name.text(),
                          after.name.text()),
              "What they keep out of the trail would get in.",
              "Repeat the statement for the new name, keep the old one, and start Extract again.");
}

}  // namespace cairn::mapping
