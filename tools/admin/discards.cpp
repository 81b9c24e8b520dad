#include "tools/admin/discards.h"

#include <boost/json/parse.hpp>
#include <set>

#include "common/text.h"
#include "tools/admin/groups.h"
#include "tools/admin/loads.h"
#include "tools/admin/processes.h"

#include "tools/admin/verify.h"

namespace cairn::admin {
namespace {

using replicat::Discard;

std::optional<trail::Key> key_in(const std::string& image, const std::vector<Column>& columns) {
  const boost::json::value values = boost::json::parse(image);
  trail::Key key;
  for (const Column& column : columns) {
    const auto* value = values.is_object() ? values.as_object().if_contains(column.name) : nullptr;
    if (value == nullptr) return std::nullopt;
    key.push_back(value->is_null() ? std::nullopt : std::optional(std::string(value->as_string())));
  }
  return key;
}

Error cannot_single_out(const Flow& flow, const std::string& table) {
  return {kWrongState, fmt::format("the discarded rows of {} cannot be singled out", table),
          "Its name or key has changed since, or too many of its rows differ.",
          fmt::format("Run \"cairn verify {0} --repair\", and then \"cairn discards {0} --forget\".", flow.name)};
}

// Only what was discarded is mended: the target may differ elsewhere on purpose.
std::vector<trail::LoadTable> repairs_among(const Deployment& deployment, const Flow& flow, Verification found,
                                            std::int64_t through, bool trusts_comparison) {
  std::map<std::string, const TableReport*> reports;
  for (const TableReport& report : found.tables) reports[report.name.text()] = &report;

  std::map<const TableReport*, std::set<trail::Key>> discarded;
  read_discards(deployment, flow.replicat, [&](const Discard& discard) {
    if (discard.number > through) return;
    const TableReport* report = reports[discard.target];
    if (report != nullptr && report->equal && (trusts_comparison || report->uncompared.empty())) return;
    if (report == nullptr || !report->all_named) throw cannot_single_out(flow, discard.target);
    const auto before = key_in(discard.before, report->key);
    const auto after = key_in(discard.after, report->key);
    if (!before && !after) throw cannot_single_out(flow, discard.target);
    if (before) discarded[report].insert(*before);
    if (after) discarded[report].insert(*after);
  });
  for (TableReport& report : found.tables) {
    std::erase_if(report.rows, [&](const RowDifference& row) { return !discarded[&report].contains(row.key); });
    // They may differ in just those columns.
    for (const trail::Key& key : discarded[&report]) {
      if (!trusts_comparison && !report.uncompared.empty())
        report.rows.push_back({RowDifference::Kind::different, key});
    }
    report.equal = report.rows.empty();
  }
  auto repairs = repairs_for(found);
  for (const trail::LoadTable& table : repairs) {
    if (table.keys.empty()) throw cannot_single_out(flow, table.name.text());
  }
  return repairs;
}

// Returns the tables that differ afterwards.
std::vector<TableName> copy_discarded_rows(const Deployment& deployment, const Flow& flow,
                                           const std::set<std::string>& sources, std::int64_t through) {
  require_live(flow);
  const auto chosen = [&](const extract::SourceTable& table) { return sources.contains(table.def.name.text()); };
  Verification found = verify_flow(deployment, flow, chosen, {});
  if (auto repairs = repairs_among(deployment, flow, found, through, false); !repairs.empty()) {
    {
      const File lock = deployment.lock();
      request_repair(deployment, flow, std::move(repairs), {});
    }
    found = verify_flow(deployment, flow, chosen, {});
    bool discarded_anew = false;
    read_discards(deployment, flow.replicat,
                  [&](const Discard& discard) { discarded_anew |= discard.number > through; });
    if (!discarded_anew && !repairs_among(deployment, flow, found, through, true).empty()) {
      throw Error(kDiscardsLeft, "some rows still differ, so the discards are kept",
                  "REPERROR may have ignored them this time.",
                  fmt::format("\"cairn verify {}\" names them. Mend the cause, and try again.", flow.name));
    }
  }
  std::vector<TableName> differing;
  for (const TableReport& report : found.tables) {
    if (!report.equal) differing.push_back(report.name);
  }
  return differing;
}

}  // namespace

void read_discards(const Deployment& deployment, const Group& replicat,
                   const std::function<void(const Discard&)>& take) {
  open_target(deployment, replicat)->read_discards(replicat::checkpoint_key(replicat), 0, take);
}

void require_no_discards(const Deployment& deployment, const Group& replicat, std::string_view action) {
  std::uint64_t count = 0;
  try {
    count = open_target(deployment, replicat)->count_discards(replicat::checkpoint_key(replicat));
  } catch (const Error&) {
    count = read_status(deployment, replicat.name).discards;  // the caller meets that error itself, if it matters
  }

  if (count == 0) return;
  throw Error(kDiscardsLeft,
              fmt::format("{} has {}, which {}", replicat.title(), counted(count, "discarded change"), action), "",
              fmt::format("See them with \"cairn discards {}\", and then add --retry or --forget.", replicat.name));
}

Settled settle_discards(const Deployment& deployment, const Flow& flow, bool retry) {
  const Group& replicat = flow.replicat;
  // Its lanes commit their discards in any order.
  if (!pending_loads(deployment, replicat).empty())
    throw Error(kWrongState, "a load is under way", "", "Let it finish first.");
  Settled settled;

  std::int64_t through = 0;
  std::set<std::string> sources;
  read_discards(deployment, replicat, [&](const Discard& discard) {
    ++settled.forgotten;
    through = discard.number;
    sources.insert(discard.source);
  });
  if (settled.forgotten == 0 && read_status(deployment, replicat.name).discards == 0) return settled;
  if (retry && !sources.empty()) settled.differing = copy_discarded_rows(deployment, flow, sources, through);

  // A Replicat counts them when it connects.
  const File lock = deployment.lock();
  const auto target = open_target(deployment, replicat);
  if (settled.forgotten > 0) target->forget_discards(replicat::checkpoint_key(replicat), through);
  const auto stopped = stop_groups(deployment, {replicat});
  ProcessStatus status = read_status(deployment, replicat.name, true);
  settled.left = status.discards = target->count_discards(replicat::checkpoint_key(replicat));
  save_status(deployment, replicat.name, status);
  start_groups(deployment, stopped);
  return settled;
}

}  // namespace cairn::admin
