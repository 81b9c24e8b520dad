#include "tools/admin/check.h"

#include <boost/algorithm/string/replace.hpp>
#include <map>
#include <set>

#include "common/text.h"
#include "replicat/mapping.h"
#include "tools/admin/feed.h"
#include "tools/admin/groups.h"
#include "tools/admin/postgres/checks.h"
#include "tools/admin/postgres/notices.h"
#include "tools/admin/sources.h"

namespace cairn::admin {
namespace {

using extract::SourceTable;

constexpr std::size_t kMismatchesListed = 20;

bool keeps_shape(const TableStatement& statement) {
  const auto& clauses = statement.clauses;
  return !statement.switches.inserts_changes() &&
         (!clauses || (clauses->kept.empty() && clauses->dropped.empty() && !clauses->has_colmap));
}

class Surveyor {
 public:
  explicit Surveyor(const CheckRequest& request) : request_(request), ends_(request.ends) {}

  Survey run() {
    survey_.is_of_new_flow = is_new_flow();
    if (ends_.source.is_peer()) return run_on_target();
    attempt([&] { source_ = open_source(ends_.source); });
    if (!is_far_) attempt([&] { target_ = open_target(ends_.target); });
    if (!findings_.obstacles.empty()) return std::move(survey_);
    if (!is_far_ && source_->instance() == target_->instance()) {
      throw Error(kUsage, "the source and the target are the same database", "", "Correct one of the two addresses.");
    }
    if (request_.describes && ends_.capture.ddl) survey_.described = source_->describe_schema();
    choose_tables();
    is_far_ ? plan_far_load() : resolve_tables();
    std::vector<TableId> ids;
    ids.reserve(survey_.tables.size());
    for (const SourceTable& table : survey_.tables) ids.push_back(table.def.id);
    for (const Error& error : source_->obstacles(ids, is_new_flow(), request_.load.has_value()))
      findings_.obstacles.push_back(error);
    if (!is_far_) attempt([&] { target_->check_apply(); });

    Databases both{{ends_.source, "cairn"}, {is_far_ ? ends_.source : ends_.target, "cairn"}, is_far_};
    for (postgres::Connection* side : {&both.source, &both.target}) side->execute("set lock_timeout = '30s'");
    const std::size_t before = findings_.obstacles.size();
    check_source_access(both, ids, findings_);
    const bool can_dump = findings_.obstacles.size() == before;
    check_sequences(both, ends_, findings_);
    if (!is_far_) check_target_room(both.target, findings_);
    if (request_.load && !is_far_)
      check_target_is_empty(both, foreign_targets(), carries_all() && !request_.load->replaces, findings_);
    // So it is after an interrupted start, or when only pg_dump's pre-data has been restored.
    const bool adopts = all_bare_ && !without_key_.empty() && release_of(both.source) <= release_of(both.target);
    if (request_.load && (adopts || !missing_.empty())) {
      const TableSelection others = is_new_flow() ? ends_.capture.tables : TableSelection{};
      const SchemaRequest schema{both,
                                 ends_.source,
                                 adopts ? ids : missing_,
                                 others,
                                 adopts,
                                 carries_all() && missing_.size() == ids.size(),
                                 request_.load->owner};
      survey_.builds_all_parts = adopts || missing_.size() == ids.size();
      if (can_dump) survey_.schema = plan_schema(schema, findings_);
    } else if (is_new_flow() && !is_far_) {
      note_missing_objects(both, ends_, findings_);
    }
    note_keyless(request_.load && adopts);
    if (!is_new_flow()) return std::move(survey_);
    if (findings_.obstacles.empty() || !ends_.source.reads_standby) note_idle_slots();
    if (const auto risk = source_->failover_risk(std::nullopt)) findings_.notices.push_back(*risk);
    if (!is_far_) note_differences(both, findings_);
    note_outside_log(both, ends_, ids, findings_);
    if (!is_far_) note_cutover_needs(both, ends_, findings_);
    if (ends_.capture.ddl && !request_.describes && !is_superuser(both.source)) {
      findings_.notice(
          "schema changes are replicated only if the source's login may create event triggers",
          "That takes a superuser, or a managed service's administrator role. Otherwise Replicat stops at a change "
          "that it can see, and names the ALTER for the target.",
          "See whether start says so.");
    }
    estimate(both, ids, request_.load.has_value(), request_.home, findings_);
    return std::move(survey_);
  }

 private:
  bool is_new_flow() const { return request_.only.empty(); }
  bool carries_all() const { return is_new_flow() && ends_.is_whole_database(); }

  void attempt(const std::function<void()>& check) {
    try {
      check();
    } catch (const Error& error) {
      findings_.obstacles.push_back(error);
    }
  }

  // Which tables come is known only when they do.
  Survey run_on_target() {
    attempt([&] {
      open_target(ends_.target)->check_apply();
      postgres::Connection target(ends_.target, "cairn");
      check_target_room(target, findings_);
    });
    return std::move(survey_);
  }

  // The far Replicat finds the targets. Its mapping is unknown here, so single rows cannot be replaced by their key.
  void plan_far_load() {
    if (!request_.load) return;
    for (const SourceTable& table : survey_.tables) {
      survey_.load.push_back({.id = table.def.id,
                              .name = table.def.name,
                              .targets = {table.def.name},
                              .by_key = false,
                              .parents = table.def.parents});
      if (is_captured_whole(table.def)) missing_.push_back(table.def.id);
    }
  }

  bool is_captured_whole(const TableDef& table) const {
    return std::ranges::all_of(ends_.capture.statements_for(table),
                               [](const auto* statement) { return keeps_shape(*statement); });
  }

  void choose_tables() {
    all_ = source_->tables();
    for (const NamePattern& pattern : is_new_flow() ? ends_.capture.tables.included : request_.only) {
      if (pattern.text() != "*.*") attempt([&] { matching_tables(all_, pattern); });
    }
    for (const NamePattern& pattern : ends_.capture.tables.excluded) {
      const auto matches = [&](const SourceTable& table) { return pattern.matches(table.def); };
      if (!is_new_flow() || std::ranges::any_of(all_, matches)) continue;
      findings_.notice(fmt::format("--exclude {} matches no table", pattern.text()), "",
                       "Check the spelling. A name with capitals needs double quotes.");
    }
    const TableSelection only{request_.only, {}};
    for (const SourceTable& table : all_) {
      if (ends_.capture.tables.contains(table.def) && (is_new_flow() || only.contains(table.def))) {
        survey_.tables.push_back(table);
      }
    }
    if (!survey_.tables.empty() || !findings_.obstacles.empty()) return;
    findings_.obstacles.emplace_back(kNotFound, "the source has no table to replicate", "",
                                     "Check the database's name, and any --exclude or TABLEEXCLUDE.");
  }

  // A partition is created too if the target has its parent, but is laid out like the source.
  bool can_be_created(const TableDef& table) {
    if (replicat::mapped_name(ends_.apply, table.name).value_or(table.name) != table.name) return false;
    const auto targets = replicat::destinations(ends_.apply, table);
    if (targets.size() != 1 || target_->catalog().describe(table.name)) return false;
    if (!keeps_shape(*targets.front().statement) || !is_captured_whole(table)) return false;
    const auto exists = [&](const TableName& name) { return target_->catalog().describe(name) != nullptr; };
    if (std::ranges::none_of(table.parents, exists)) return true;
    const auto [known, added] = same_layout_.try_emplace(table.parents.back());
    if (!added) return known->second;
    return known->second = std::ranges::any_of(all_, [&](const SourceTable& other) {
             return contains(other.def.parents, table.parents.back()) && exists(other.def.name);
           });
  }

  // Resolves every table as Replicat will, so that all mismatches are reported now and together.
  void resolve_tables() {
    std::vector<Error> mismatches;
    for (const SourceTable& table : survey_.tables) {
      trail::LoadTable load{table.def.id, table.def.name};
      if (request_.load && can_be_created(table.def)) {
        missing_.push_back(table.def.id);
        load.targets = {table.def.name};
      } else if (table.in_log || request_.load) {
        try {
          const mapping::CapturedForm& form = forms_.emplace_back(ends_.capture, table.def);
          const auto routes = mapping().routes(form.def);
          load = load_table(table, form, routes, [&](const Feed& feed) { return is_spared(feed); });
          if (load.targets.empty() && !load.spared.empty()) ++survey_.spared_tables;
          for (const replicat::Route& route : routes) {
            all_bare_ &= !form.reshape && !route.reshape;
            if (!route.key_is_unique && !table.def.full_images && !route.is_history)
              without_key_.push_back(route.target->name.text());
            all_bare_ &= route.target->unique_constraints == 0 && route.target->name == table.def.name &&
                         (is_new_flow() || !contains(request_.captured, table.def.id));
            if (route.shares_target) shared_.insert(route.target->name);
          }
        } catch (const Error& error) {
          if (error.transient()) throw;
          const auto same_fix = [&](const Error& other) { return other.hint == error.hint; };
          if (error.code != kPrivilege || std::ranges::none_of(mismatches, same_fix)) mismatches.push_back(error);
        }
      }
      if (!load.targets.empty()) survey_.load.push_back(std::move(load));
    }
    report(std::move(mismatches));
    if (!is_new_flow() && !shared_.empty()) require_whole_groups();
  }

  // A load would take away the rows that only the target still has, or those of other ranges.
  bool is_spared(const Feed& feed) {
    if (!request_.load || feed.mirrors()) return false;
    const bool is_range = feed.route->source->is_range;
    if (!is_range && !target_->catalog().has_rows(*feed.route->target)) return false;
    findings_.notice(fmt::format("{} on the target is not loaded", feed.route->target->name.text()),
                     is_range ? "It may hold other ranges' rows."
                              : "It is no copy of the source's rows, so a load could not bring back those that it has.",
                     is_range ? "Load it without @RANGE, or with a load task." : "To have it loaded, empty it first.");
    return true;
  }

  void report(std::vector<Error> mismatches) {
    for (std::size_t i = 0; i < std::min(mismatches.size(), kMismatchesListed); ++i) {
      if (mismatches[i].code == kTableMismatch && !mismatches[i].hint.ends_with(';')) {
        mismatches[i].hint = request_.load
                                 ? "Make the target's table like the source's, or leave it out with --exclude. Cairn "
                                   "creates a missing one "
                                   "only if it keeps its name and columns, and is the only target."
                                 : "With --no-load the target must equal the source already. Leave that option out, "
                                   "or the table with --exclude.";
      }
      boost::replace_first(mismatches[i].hint, ", then start Replicat again", "");
      findings_.obstacles.push_back(mismatches[i]);
    }
    if (mismatches.size() <= kMismatchesListed) return;
    findings_.obstacles.emplace_back(
        kTableMismatch,
        fmt::format("the target cannot take {} more", counted(mismatches.size() - kMismatchesListed, "table")));
  }

  // Clearing a target table removes the rows of every source table that feeds it.
  void require_whole_groups() {
    for (const SourceTable& table : all_) {
      if (!ends_.capture.tables.contains(table.def) ||
          std::ranges::count(survey_.load, table.def.id, &trail::LoadTable::id) > 0) {
        continue;
      }
      try {
        for (const replicat::Route& route : mapping().routes(forms_.emplace_back(ends_.capture, table.def).def)) {
          if (shared_.erase(route.target->name) == 0) continue;
          findings_.obstacles.emplace_back(
              kTableMismatch,
              fmt::format("{} on the target also holds the rows of {}", route.target->name.text(),
                          table.def.name.text()),
              "", "Reload all the tables that feed it together. A partitioned table stands for its partitions.");
        }
      } catch (const Error& error) {
        if (error.transient()) throw;  // otherwise it feeds nothing
      }
    }
  }

  // Those that exist and whose rows are not the flow's to replace.
  std::vector<TableName> foreign_targets() const {
    if (request_.load->replaces) return {};
    std::set<TableId> exempt(missing_.begin(), missing_.end());
    exempt.insert(request_.captured.begin(), request_.captured.end());
    std::set<TableName> targets;
    for (const trail::LoadTable& table : survey_.load) {
      if (!exempt.contains(table.id)) targets.insert(table.targets.begin(), table.targets.end());
    }
    return {targets.begin(), targets.end()};
  }

  void note_keyless(bool adopts) {
    if (adopts) {
      findings_.notice("none of the target's tables has a key",
                       "They get the source's keys, indexes, constraints and triggers after their rows.",
                       "To have other indexes, create at least the keys yourself.");
    } else if (!without_key_.empty()) {
      findings_.notice("these tables exist on the target without the source's key: " + listed(without_key_),
                       "Cairn adds nothing to tables that you have made, and would find each row by scanning.",
                       "Add the keys and indexes, or drop the tables so that Cairn creates them.");
    }
    std::vector<TableName> keyless;
    for (const SourceTable& table : survey_.tables) {
      if (table.in_log && table.needs_preparing && table.def.full_images) keyless.push_back(table.def.name);
    }
    if (keyless.empty()) return;
    findings_.notice("these tables have no usable key: " + list_tables(keyless),
                     "They get REPLICA IDENTITY FULL until the flow is removed, and their updates and deletes scan "
                     "the target's table.",
                     "Give a primary key to those that are large and often updated.");
  }

  void note_idle_slots() {
    std::vector<std::string> slots;
    for (const extract::FoundSlot& slot : foreign_slots(Deployment(request_.home), *source_)) {
      if (slot.present && !slot.active) slots.push_back(slot.name);
    }
    if (slots.empty()) return;
    findings_.notice("the source keeps its log for flows of other deployments that are not running: " + listed(slots),
                     "A slot is named after its flow's Extract.",
                     "If such a deployment is lost, run: cairn remove FLOW SOURCE TARGET");
  }

  replicat::Mapping& mapping() {
    if (!mapping_) mapping_.emplace(ends_.apply, target_->catalog(), unused_, false);
    return *mapping_;
  }

  const CheckRequest& request_;
  const FlowEnds& ends_;
  bool is_far_ = ends_.target.is_peer();
  Survey survey_;
  Findings& findings_ = survey_.findings;
  std::unique_ptr<extract::SourceSetup> source_;
  std::unique_ptr<replicat::Target> target_;
  Monitor unused_;
  std::deque<mapping::CapturedForm> forms_;
  std::optional<replicat::Mapping> mapping_;
  std::vector<SourceTable> all_;
  std::vector<TableId> missing_;
  std::map<TableName, bool> same_layout_;
  std::set<TableName> shared_;
  std::vector<std::string> without_key_;
  bool all_bare_ = true;
};

}  // namespace

bool FlowEnds::is_whole_database() const {
  const auto everything = [](const NamePattern& pattern) { return pattern.text() == "*.*"; };
  return std::ranges::any_of(capture.tables.included, everything) &&
         std::ranges::any_of(apply.tables.included, everything);
}

Survey survey(const CheckRequest& request) { return Surveyor(request).run(); }

}  // namespace cairn::admin
