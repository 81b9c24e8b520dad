// cairn verify.
#include "tools/admin/verify.h"

#include <boost/json.hpp>
#include <set>

#include "common/log.h"
#include "common/text.h"
#include "common/value_text.h"
#include "tools/admin/loads.h"
#include "tools/admin/sources.h"
#include "tools/admin/wait.h"
#include "tools/cli/options.h"

namespace cairn::cli {
namespace {

namespace json = boost::json;
using admin::RowDifference;
using admin::TableReport;
using admin::Verification;

constexpr std::size_t kShownRows = 100;
constexpr std::size_t kShownValueBytes = 60;
constexpr std::string_view kKindNames[] = {"missing", "extra", "different"};

std::string_view kind_of(const RowDifference& row) { return kKindNames[static_cast<int>(row.kind)]; }

std::uint64_t count_of(const TableReport& table, std::string_view kind) {
  std::uint64_t count = 0;
  for (const RowDifference& row : table.rows) count += kind_of(row) == kind ? row.copies : 0;
  return count;
}

void print_table(const TableReport& table) {
  fmt::print("{} differs: {} on the source, {} on the target", table.name.text(), counted(table.source_rows, "row"),
             with_commas(table.target_rows));
  for (const std::string_view kind : kKindNames) {
    if (const auto count = count_of(table, kind); count > 0 && table.all_named)
      fmt::print("; {} {}", with_commas(count), kind);
  }
  fmt::print("{}\n", table.all_named || table.rows.empty() ? "" : "; too many to name, for example");
  for (const RowDifference& row : std::span(table.rows).first(std::min(table.rows.size(), kShownRows))) {
    std::vector<std::string> values;
    values.reserve(table.key.size());
    for (std::size_t i = 0; i < table.key.size(); ++i) {
      values.push_back(display_name(table.key[i].name) + '=' +
                       display_value(table.key[i], row.key[i] ? Value::of(*row.key[i]) : Value{}, kShownValueBytes));
    }
    fmt::print("  {:<9} ({}){}\n", kind_of(row), fmt::join(values, ", "),
               row.copies > 1 ? fmt::format(" {} times", row.copies) : "");
  }
  if (table.rows.size() > kShownRows)
    fmt::print("  and {} more, which --json lists\n", with_commas(table.rows.size() - kShownRows));
}

void print_text(const Verification& result, bool counts_only) {
  std::uint64_t rows = 0;
  std::size_t differing = 0;
  for (const TableReport& table : result.tables) {
    rows += table.source_rows;
    differing += table.equal ? 0 : 1;
    if (!table.equal) print_table(table);
  }
  for (const TableReport& table : result.tables) {
    if (!table.uncompared.empty())
      fmt::print("Not compared in {}, since the source's rows do not decide them: {}\n", table.name.text(),
                 listed(table.uncompared));
  }
  if (!result.histories.empty())
    fmt::print("Not compared, being no copies of the source's rows: {}\n",
               admin::list_tables({result.histories.begin(), result.histories.end()}));
  if (!result.unlogged.empty()) fmt::print("Not compared, being unlogged: {}\n", admin::list_tables(result.unlogged));
  fmt::print("{} of {} with {}: {}.\n", counts_only ? "Counts" : "Contents", counted(result.tables.size(), "table"),
             counted(rows, "row"),
             differing == 0 ? "equal" : fmt::format("{} {}", differing, differing == 1 ? "differs" : "differ"));
  std::fflush(stdout);
}

json::object table_json(const TableReport& table) {
  json::array rows;
  for (const RowDifference& row : table.rows) {
    json::object key;
    for (std::size_t i = 0; i < table.key.size(); ++i)
      key[table.key[i].name] = row.key[i] ? json::value(*row.key[i]) : json::value();
    rows.push_back({{"kind", kind_of(row)}, {"key", key}, {"copies", row.copies}});
  }
  return {{"table", table.name.text()},
          {"equal", table.equal},
          {"source_rows", table.source_rows},
          {"target_rows", table.target_rows},
          {"all_named", table.all_named},
          {"differences", rows},
          {"uncompared_columns", json::value_from(table.uncompared)}};
}

void print_json(const Verification& result, std::optional<bool> repaired) {
  json::array tables;
  for (const TableReport& table : result.tables) tables.push_back(table_json(table));
  json::array unlogged;
  for (const TableName& table : result.unlogged) unlogged.emplace_back(table.text());
  json::array histories;
  for (const TableName& table : result.histories) histories.emplace_back(table.text());
  json::object object{
      {"equal", result.equal()}, {"tables", tables}, {"unlogged_tables", unlogged}, {"uncompared_tables", histories}};
  if (repaired) object["repaired"] = *repaired;
  fmt::print("{}\n", json::serialize(object));
}

// Returns the comparison of the mended tables.
Verification repair(const Deployment& deployment, const admin::Flow& flow, const Verification& found,
                    const Options& options) {
  admin::require_live(flow);
  auto repairs = admin::repairs_for(found);
  std::set<TableId> mended;
  for (const trail::LoadTable& table : repairs) mended.insert(table.id);
  {
    const File lock = deployment.lock();
    admin::request_repair(deployment, flow, std::move(repairs), options.effort());
  }
  return admin::verify_flow(deployment, flow,
                            [&](const extract::SourceTable& table) { return mended.contains(table.def.id); },
                            {options.effort()});
}

}  // namespace

int verify(const Deployment& deployment, const Options& options) {
  const admin::Flow flow = admin::load_flow(deployment, parse_group_name(options.name));
  if (flow.name == admin::flow_back(parse_group_name(options.name))) {
    log::notice("this compares flow {}, whose source is the new database and whose target is the old", flow.name);
  }
  const TableSelection only{parse_patterns(options.tables), {}};
  const auto chosen = [&](const extract::SourceTable& table) {
    return only.included.empty() || only.contains(table.def);
  };
  const Verification found = admin::verify_flow(deployment, flow, chosen, {options.effort(), options.counts});
  if (!only.included.empty() && found.tables.empty() && found.unlogged.empty() && found.histories.empty()) {
    throw Error(kNotFound, fmt::format("no table of flow {} matches --tables", flow.name), "",
                "Check the spelling. A name with capitals needs double quotes.");
  }
  if (!options.json) print_text(found, options.counts);
  std::optional<bool> repaired;
  if (options.repair && !found.equal()) {
    const Verification after = repair(deployment, flow, found, options);
    repaired = after.equal();
    if (!options.json) fmt::print("Repaired, and compared again:\n");
    if (!options.json) print_text(after, false);
  }
  if (options.json) print_json(found, repaired);
  return repaired.value_or(found.equal()) ? 0 : 1;
}

}  // namespace cairn::cli
