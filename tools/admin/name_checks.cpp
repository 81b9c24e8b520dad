#include "tools/admin/name_checks.h"

#include "common/log.h"
#include "common/mapping/clauses.h"
#include "common/mapping/guards.h"
#include "common/text.h"

namespace cairn::admin {
namespace {

// It may be for a table that is yet to be created.
void check_unmatched(const Parameters& parameters, const TableStatement& statement, std::span<const TableDef> tables) {
  if (statement.source.has_wildcard()) return;
  const TableName named = statement.source.resolve({});
  for (const TableDef& table : tables) {
    const TableStatement* taker = mapping::governing(parameters, table);
    if (taker == nullptr || taker->clauses) continue;
    if (std::ranges::none_of(table.names(),
                             [&](const TableName& name) { return is_near(lower(name.table), lower(named.table)); }))
      continue;
    throw Error(kMappingFailed,
                fmt::format("{}: there is no table {}, and {} takes {} without these clauses", statement.place,
                            named.text(), taker->place, table.name.text()),
                "",
                "Correct the name: one with capitals needs double quotes. For a table that is yet to come, end the "
                "name with *.");
  }
  log::notice("{}: the source has no table {}", statement.place, named.text());
}

void check_columns(const TableStatement& statement, std::span<const TableDef> tables) {
  std::vector<std::string> names = statement.clauses->kept;
  names.insert(names.end(), statement.clauses->dropped.begin(), statement.clauses->dropped.end());
  for (const mapping::Assignment& assignment : statement.clauses->columns) names.push_back(assignment.name);
  for (const TableDef& table : tables) {
    if (statement.source.matches(table))
      std::erase_if(names,
                    [&](const std::string& name) { return mapping::find_column(table.columns, name).has_value(); });
  }
  if (names.empty()) return;
  throw Error(kMappingFailed,
              fmt::format("{}: no table that matches {} has a column {}", statement.place, statement.source.text(),
                          display_name(names.front())),
              "",
              "Correct the name. To exclude a new column, stop Extract, add the column, and then name it here. To add "
              "a value, use TOKENS or the MAP's COLMAP.");
}

}  // namespace

void check_names(const Parameters& parameters, std::span<const extract::SourceTable> tables,
                 std::span<const CapturedTable> registered) {
  std::vector<TableDef> known(tables.size());
  std::ranges::transform(tables, known.begin(), &extract::SourceTable::def);
  for (const CapturedTable& table : registered) known.push_back(table.as_def());
  for (const TableStatement& statement : parameters.statements) {
    if (!statement.clauses) continue;
    if (std::ranges::none_of(known, [&](const TableDef& table) { return statement.source.matches(table); })) {
      check_unmatched(parameters, statement, known);
    } else if (parameters.kind == GroupKind::extract) {
      check_columns(statement, known);
    }
  }
  for (const extract::SourceTable& table : tables) {
    for (const TableName& parent : table.inherits)
      mapping::require_same_clauses(parameters, {.name = parent}, table.def);
  }
}

}  // namespace cairn::admin
