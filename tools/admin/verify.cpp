#include "tools/admin/verify.h"

#include <unistd.h>

#include <set>

#include "common/log.h"
#include "common/postgres/sql.h"
#include "common/process/control.h"
#include "common/text.h"
#include "common/threads.h"
#include "extract/gate.h"
#include "extract/postgres/catalog.h"
#include "replicat/mapping.h"
#include "replicat/postgres/catalog.h"
#include "replicat/postgres/checkpoint.h"
#include "tools/admin/groups.h"
#include "tools/admin/loads.h"
#include "tools/admin/sources.h"
#include "tools/admin/wait.h"

namespace cairn::admin {
namespace {

using namespace std::chrono_literals;

constexpr int kMostRounds = 10;
constexpr auto kPauseBetweenRounds = 300ms;

struct Snapshots {
  std::optional<postgres::Snapshot> source;
  std::optional<postgres::Snapshot> target;
};

// Extract's gate, from outside.
class Hold {
 public:
  Hold(const Deployment& deployment, const Flow& flow) : socket_(deployment.process_file(flow.extract.name, "socket")) {
    ask("hold");
  }
  Hold(const Hold&) = delete;
  ~Hold() { ask_process(socket_, fmt::format("release {}", ::getpid())); }

  // Returns the trail's last transaction.
  std::uint64_t advance_to(Csn csn) {
    return parse_number<std::uint64_t>(ask("advance", static_cast<std::uint64_t>(csn))).value();
  }

 private:
  std::string ask(std::string_view verb, std::uint64_t csn = 0) {
    for (const auto deadline = SteadyClock::now() + extract::Gate::kLongestHold; SteadyClock::now() < deadline;) {
      std::string reply = ask_process(socket_, fmt::format("{} {} {}", verb, ::getpid(), csn)).value_or("lost\n");
      reply.pop_back();
      if (reply == "lost") break;
      if (reply != "busy") return reply;
      std::this_thread::sleep_for(2ms);
    }
    throw Error(kServerBusy, "Extract could not be held at the snapshot", "It was restarted, or is too far behind.",
                "Try again when the flow has caught up.");
  }

  Path socket_;
};

void open_matching(const Deployment& deployment, const Flow& flow, const FlowEnds& ends,
                   std::chrono::milliseconds patience, Snapshots& snapshots) {
  wait_for_flow(deployment, flow, {});  // so that the hold is short
  Hold hold(deployment, flow);
  Csn csn{};
  {
    const postgres::ExportedSnapshot exported(ends.source, patience, {});
    snapshots.source.emplace(ends.source, exported.name());
    csn = exported.csn();
  }
  const std::uint64_t transaction = hold.advance_to(csn);
  // The source keeps its log during the hold, which is not to last through an outage of the target.
  const auto require_target = [&] {
    const auto problem = read_status(deployment, flow.replicat.name).problem;
    if (problem && problem->code == kUnreachable) throw problem->error();
  };
  wait_for_transaction(
      deployment, flow, transaction,
      {.seconds = std::chrono::duration<double>(extract::Gate::kLongestHold).count(), .meanwhile = require_target});
  snapshots.target.emplace(ends.target);
  // The hold can end by itself, so only the target's own checkpoint proves where its snapshot is.
  if (replicat::visible_transaction(snapshots.target->leader(), replicat::checkpoint_key(flow.replicat)) !=
          transaction ||
      !pending_loads(deployment, flow.replicat).empty()) {
    throw Error(kServerBusy, "the flow went on before the target's snapshot was open", "", "Try again.");
  }
}

// Where partitions are compared one by one, nothing else would show one that the source has dropped.
void refuse_stray_partitions(postgres::Connection& target, replicat::TargetCatalog& catalog,
                             const std::vector<extract::SourceTable>& tables,
                             const std::map<TableName, TablePair>& by_target, const std::set<TableName>& chosen) {
  std::set<std::string> roots;
  for (const TableName& name : chosen) {
    const auto& parents = by_target.at(name).route().target->parents;
    if (!parents.empty() && !by_target.contains(parents.back())) roots.insert(postgres::identifier(parents.back()));
  }
  if (roots.empty()) return;
  std::set<std::string> on_source;
  for (const extract::SourceTable& table : tables) on_source.insert(table.def.name.table);

  for (const auto row : target.execute(fmt::format(R"(
      select nspname, relname
      from unnest({}) root, pg_partition_tree(root::regclass) t, pg_class c, pg_namespace n
      where isleaf and c.oid = t.relid and n.oid = relnamespace)",
                                                   postgres::text_array(std::vector(roots.begin(), roots.end()))))) {
    const TableName leaf{row.text(0), row.text(1)};

    if (by_target.contains(leaf) || on_source.contains(leaf.table)) continue;
    if (target.execute("select from " + postgres::identifier(leaf) + " limit 1").empty()) continue;
    const auto parents = catalog.describe(leaf)->parents;
    if (std::ranges::any_of(parents, [&](const TableName& parent) { return by_target.contains(parent); })) continue;
    throw Error(kTableMismatch,
                fmt::format("the target has rows in partition {}, which the source does not have", leaf.text()), "",
                "Drop or detach it on the target too.");
  }
}

// Compares those that have no report yet, and throws what kept any from getting one.
void compare_rest(const FlowEnds& ends, const TableChoice& choice, bool quiet, const CompareOptions& options,
                  const std::function<void(Snapshots&)>& open, Verification& result, const std::stop_token& stop) {
  std::set<TableName> reported;
  for (const TableReport& report : result.tables) reported.insert(report.name);
  // The tables are those of the snapshots, since the schema can change too.
  Snapshots snapshots;
  open(snapshots);
  std::vector<extract::SourceTable> tables;
  for (extract::CatalogTable& table : extract::read_tables(snapshots.source->leader()))
    tables.push_back(std::move(table.table));
  replicat::PostgresCatalog catalog(snapshots.target->leader());
  Monitor unused;
  std::deque<mapping::CapturedForm> forms;
  replicat::Mapping mapping(ends.apply, catalog, unused, false);
  std::map<TableName, TablePair> by_target;
  std::set<TableName> chosen;
  result.unlogged.clear();
  for (const extract::SourceTable& table : tables) {
    if (!ends.capture.tables.contains(table.def)) continue;
    if (!table.in_log && !quiet && choice(table)) result.unlogged.push_back(table.def.name);
    // A table that was not chosen is needed only if it shares its target with one that was.
    if ((!table.in_log && !quiet) ||
        (!choice(table) && table.def.parents.empty() &&
         std::ranges::none_of(replicat::destinations(ends.apply, table.def), &replicat::Destination::is_shared)))
      continue;
    const mapping::CapturedForm& form = forms.emplace_back(ends.capture, table.def);
    const auto routes = mapping.routes(form.def);
    for (const replicat::Route& route : routes) {
      // Clearing another target that is shared would lose the rows of tables that are not being repaired.
      const auto is_spared = [&](const Feed& feed) {
        return !feed.mirrors() || (feed.route->shares_target && feed.route->target->id != route.target->id);
      };
      const TableName& name = route.target->name;
      by_target[name].feeds.push_back({&table, &form, &route});
      by_target[name].sources.push_back(load_table(table, form, routes, is_spared));
      if (choice(table) && !reported.contains(name)) chosen.insert(name);
    }
  }
  std::erase_if(chosen, [&](const TableName& name) {
    if (std::ranges::all_of(by_target[name].feeds, &Feed::mirrors)) return false;
    result.histories.insert(name);
    return true;
  });
  std::vector<TablePair> pairs;
  pairs.reserve(chosen.size());
  for (const TableName& name : chosen) pairs.push_back(by_target[name]);
  if (pairs.empty()) return;
  refuse_stray_partitions(snapshots.target->leader(), catalog, tables, by_target, chosen);
  Comparison comparison = compare_tables(*snapshots.source, *snapshots.target, pairs, options, stop);
  std::ranges::move(comparison.reports, std::back_inserter(result.tables));
  std::ranges::sort(result.tables, {}, &TableReport::name);
  if (comparison.disturbance) throw Error(*comparison.disturbance);
}

Verification verify_in_rounds(const FlowEnds& ends, const TableChoice& choice, bool quiet,
                              const CompareOptions& options, const std::function<void(Snapshots&)>& open,
                              const std::stop_token& stop) {
  Verification result;
  for (int round = 1;; ++round) {
    try {
      compare_rest(ends, choice, quiet, options, open, result, stop);
      return result;
    } catch (const Error& error) {
      if (!error.transient() || error.code == kUnreachable || round == kMostRounds) throw;
      log::notice("will try again after: {}. {}", error.what(), error.detail);
      if (!sleep_unless_stopped(round * kPauseBetweenRounds, stop)) throw;
    }
  }
}

}  // namespace

Verification verify_flow(const Deployment& deployment, const Flow& flow, const TableChoice& choice,
                         const CompareOptions& options) {
  const FlowEnds ends = flow_ends(deployment, flow);
  if (flow.ended) return verify_quiet(ends, choice, options, {});

  auto patience = extract::kFirstSnapshotPatience;
  const auto open = [&](Snapshots& snapshots) {
    open_matching(deployment, flow, ends, std::exchange(patience, extract::next_snapshot_patience(patience)),
                  snapshots);
  };
  return verify_in_rounds(ends, choice, false, options, open, {});
}

Verification verify_quiet(const FlowEnds& ends, const TableChoice& choice, const CompareOptions& options,
                          const std::stop_token& stop) {
  const auto open = [&](Snapshots& snapshots) {
    snapshots.source.emplace(ends.source);
    snapshots.target.emplace(ends.target);
  };
  return verify_in_rounds(ends, choice, true, options, open, stop);
}

std::vector<trail::LoadTable> repairs_for(const Verification& verification) {
  // A table that feeds several targets is repaired in all of them at once.
  std::map<TableId, trail::LoadTable> repairs;
  std::set<TableId> whole;
  for (const TableReport& report : verification.tables) {
    if (report.equal) continue;
    for (const trail::LoadTable& source : report.sources) {
      trail::LoadTable& repair = repairs.try_emplace(source.id, source).first->second;
      std::erase(repair.spared, report.name);
      if (!contains(repair.targets, report.name)) repair.targets.push_back(report.name);
      if (!report.all_named || !report.keys_agree || !source.by_key) whole.insert(source.id);
      for (const RowDifference& row : report.rows) {
        repair.keys.push_back(row.key);
        if (report.key_is_wider && row.kind == RowDifference::Kind::extra) whole.insert(source.id);
      }
    }
  }
  // Tables that feed one target are cleared together.
  for (std::size_t before = 0; std::exchange(before, whole.size()) != whole.size();) {
    for (const TableReport& report : verification.tables) {
      if (report.equal ||
          std::ranges::none_of(report.sources, [&](const auto& source) { return whole.contains(source.id); }))
        continue;
      for (const trail::LoadTable& source : report.sources) whole.insert(source.id);
    }
  }
  std::vector<trail::LoadTable> tables;
  for (auto& [id, repair] : repairs) {
    if (whole.contains(id)) repair.keys.clear();
    tables.push_back(std::move(repair));
  }
  return tables;
}

}  // namespace cairn::admin
