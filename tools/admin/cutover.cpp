#include "tools/admin/cutover.h"

#include <set>

#include "common/log.h"
#include "common/text.h"
#include "tools/admin/deadline.h"
#include "tools/admin/discards.h"
#include "tools/admin/groups.h"
#include "tools/admin/loads.h"
#include "tools/admin/postgres/carry.h"
#include "tools/admin/postgres/notices.h"
#include "tools/admin/processes.h"
#include "tools/admin/reverse.h"
#include "tools/admin/sources.h"
#include "tools/admin/verify.h"
#include "tools/admin/wait.h"

namespace cairn::admin {
namespace {

constexpr double kCatchUpSeconds = 30;
constexpr double kLowLagSeconds = 5;
// Views that refresh this fast are refreshed once more behind the fence.
constexpr double kQuickRefreshSeconds = 0.2;

Endpoint endpoint_of(const Deployment& deployment, const std::string& flow, Side side) {
  const FlowNames names(flow);
  return CredentialStore(deployment).find(side == kSource ? names.source : names.target);
}

void lift_fence(const Deployment& deployment, const std::string& flow, CutoverRecord& record, Side side) {
  if (!record.fence(side)) return;
  postgres::Connection connection(endpoint_of(deployment, flow, side), "cairn");
  Fencer(connection, side, {}).lift(*record.fence(side));
  record.fence(side).reset();
  save_cutover(deployment, flow, record);
}

// Leaves the writer's database open, with its flow running and no other. This both undoes and finishes a switch.
void settle(const Deployment& deployment, const std::string& flow, CutoverRecord record) {
  const std::string idle = flow_from(flow, other(record.writer));

  for (const Flow& known : load_flows(deployment)) {
    if (known.name == idle) stop_groups(deployment, known.groups());
  }
  if (std::exchange(record.switching, false)) save_cutover(deployment, flow, record);
  lift_fence(deployment, flow, record, record.writer);
  if (has_parts(deployment, idle)) dismantle_flow(deployment, idle, true);
  if (idle != flow) erase_flow_files(deployment, idle);
  start_groups(deployment, load_flow(deployment, flow).groups());
  const bool never_moved = record.writer == kSource && !record.target_fence && !load_flow(deployment, flow).ended;
  if (never_moved) erase_cutover(deployment, flow);
}

class Switch {
 public:
  Switch(const Deployment& deployment, std::string name, CutoverRecord record, const SwitchOptions& options)
      : deployment_(deployment),
        name_(std::move(name)),
        record_(std::move(record)),
        options_(options),
        flow_(load_flow(deployment, name_)),
        ends_(flow_ends(deployment, flow_)),
        both_{{ends_.source, "cairn"}, {ends_.target, "cairn"}},
        fencer_(both_.source, record_.writer, options.spared) {}

  SwitchOutcome run() {
    check();
    if (options_.dry_run) return {rehearse(), false, reverse_.has_value()};
    try {
      prepare();
      pause();
    } catch (const std::exception&) {
      give_up(current_error());
    }
    // From here on, a failure is mended by running the command again.
    lift_fence(deployment_, name_, record_, record_.writer);
    pause_.seconds = seconds_between(fenced_, now());
    settle(deployment_, name_, record_);
    return {pause_, false, reverse_.has_value()};
  }

 private:
  void check() {
    const bool resumes = record_.switching || record_.fence(record_.writer);
    if (!options_.dry_run && has_parts(deployment_, next_flow_)) dismantle_flow(deployment_, next_flow_, true);
    if (!options_.dry_run && resumes) start_switching_groups(deployment_, flow_.groups());
    try {
      if (!resumes) wait_for_loads(deployment_, flow_, {0});
    } catch (const Error& error) {
      if (error.code != kTimedOut) throw;
      throw Error(kWrongState, fmt::format("flow {} is still loading", flow_.name), "",
                  "First run: cairn wait " + name_);
    }
    require_low_lag();
    Findings findings{fencer_.obstacles()};
    const Side to = other(record_.writer);
    if (const auto stray = record_.fence(to) ? std::nullopt : stray_fence(both_.target, to))
      findings.obstacles.push_back(*stray);
    if (ends_.is_whole_database()) {
      for (const Error& lack : lacks_for_large_objects(both_.source, record_.writer))
        findings.obstacles.push_back(lack);
    }
    if (options_.reverse) check_reverse(findings);
    findings.throw_obstacles("the switch");
    if (record_.writer == kSource) note_missing_objects(both_, ends_, findings);
    for (const Error& notice : findings.notices) log::notice("{}", describe_finding(notice));
    if (const auto roles = fencer_.roles_let_back_in(); !roles.empty()) {
      log::warning(
          "{} can log in again behind the fence, and is then read-only unless it asks for READ WRITE. "
          "If the application uses that role, stop it or point it away first.",
          listed(roles));
    }
    for (const extract::SourceTable& table : open_source(ends_.source)->tables()) {
      if (!table.in_log && ends_.capture.tables.contains(table.def)) ++pause_.unlogged_tables;
    }
    if (ends_.is_whole_database()) large_objects_.emplace(both_, record_.writer == kTarget || record_.target_fence);
  }

  // Nothing that concerns the next cutover may stand in the way of a rollback.
  void check_reverse(Findings& findings) {
    const bool rolls_back = next_flow_ == name_;
    Findings back;
    reverse_ = plan_reverse(deployment_, ends_, next_flow_, rolls_back, back);
    if (!back.obstacles.empty()) reverse_.reset();
    for (const Error& obstacle : back.obstacles) {
      if (rolls_back)
        findings.notice(fmt::format("flow {} will not run again: {}", name_, obstacle.what()), obstacle.detail,
                        obstacle.hint);
      if (!rolls_back) findings.obstacles.push_back(obstacle);
    }
    if (rolls_back) return;
    for (const Error& lack : lacks_for_fence(both_.target, kTarget)) {
      findings.notice(fmt::format("a rollback needs more: {}", lack.what()), lack.detail, lack.hint);
    }
  }

  // The first wait takes whatever has piled up, and the second shows how fast the flow is now.
  void require_low_lag() {
    try {
      wait_for_flow(deployment_, flow_, {kCatchUpSeconds});
      wait_for_flow(deployment_, flow_, {kLowLagSeconds});
    } catch (const Error& error) {
      if (error.code != kTimedOut) throw;
      throw Error(kWrongState, fmt::format("flow {} lags too far for a switch", flow_.name), error.detail,
                  fmt::format("Try again when \"cairn wait {}\" returns at once.", name_));
    }
    require_all_applied();
  }

  void require_all_applied() const {
    if (read_status(deployment_, flow_.replicat.name).discards == 0) return;  // which spares the pause a connection
    require_no_discards(deployment_, flow_.replicat, "the application would miss after a switch");
  }

  Verification compare_unlogged(const std::stop_token& stop) const {
    if (pause_.unlogged_tables == 0) return {};
    return verify_quiet(ends_, [](const extract::SourceTable& table) { return !table.in_log; }, {}, stop);
  }

  // Times what the pause would hold, as far as that only reads.
  Pause rehearse() {
    const Timestamp began = now();
    pause_.sessions = fencer_.sessions();
    wait_for_flow(deployment_, flow_, {kCatchUpSeconds});
    compare_unlogged({});
    if (large_objects_) pause_.large_objects = large_objects_->carry(true);
    wait_for_flow(deployment_, flow_, {kCatchUpSeconds});
    pause_.seconds = seconds_between(began, now());
    return pause_;
  }

  // The bulk of the work, while the application still writes.
  void prepare() {
    auto unlogged = repairs_for(compare_unlogged({}));
    // They are still changing, and only a whole table is sure to be consistent.
    for (trail::LoadTable& table : unlogged) table.keys.clear();
    repair(std::move(unlogged), {});
    if (large_objects_) pause_.large_objects = large_objects_->carry(false);
    const Timestamp began = now();
    if (ends_.is_whole_database())
      pause_.materialized_views = refresh_materialized_views(both_.source, ends_.target, {});
    pause_.views_are_current = pause_.materialized_views > 0 && seconds_between(began, now()) < kQuickRefreshSeconds;
    record_.switching = true;
    save_cutover(deployment_, name_, record_);
    if (reverse_) create_reverse(deployment_, *reverse_, next_flow_ == name_);
    require_low_lag();
  }

  void repair(std::vector<trail::LoadTable> tables, const std::stop_token& stop) {
    if (tables.empty()) return;
    request_repair(deployment_, flow_, std::move(tables), {});
    wait_for_loads(deployment_, flow_, {.stop = stop});
  }

  void pause() {
    const Side from = record_.writer;
    if (!record_.fence(from)) record_.fence(from) = fencer_.plan();
    pause_.sessions = fencer_.sessions();
    deadline_.emplace(options_.max_pause_seconds);
    const std::stop_token stop = deadline_->token();
    const std::stop_callback on_stop(stop, [&] {
      both_.source.interrupt();
      both_.target.interrupt();
    });
    save_cutover(deployment_, name_, record_);

    fenced_ = now();
    fencer_.raise(*record_.fence(from), stop);
    wait_for_flow(deployment_, flow_, {.stop = stop});
    const std::uint64_t drained = captured_rows();
    repair(repairs_for(compare_unlogged(stop)), stop);
    if (large_objects_) pause_.large_objects += large_objects_->carry(false);
    if (pause_.views_are_current) refresh_materialized_views(both_.source, ends_.target, stop);
    wait_for_flow(deployment_, flow_, {.stop = stop});
    if (captured_rows() != drained) {
      throw Error(kCannotFence, "rows were written behind the fence",
                  "A role that can still log in asked for READ WRITE.",
                  "Stop that application, or give it a login of its own, and try again.");
    }
    require_all_applied();
    stop_groups(deployment_, flow_.groups());
    pause_.sequences = carry_sequences(both_, ends_);
    if (reverse_) start_reverse(deployment_, next_flow_);
    if (stop.stop_requested()) throw Error(kTimedOut, "stopped");

    CutoverRecord moved = record_;
    moved.writer = other(from);
    moved.switching = false;
    save_cutover(deployment_, name_, moved);
    record_ = moved;
  }

  std::uint64_t captured_rows() const {
    std::uint64_t rows = 0;
    for (const TableCounts& table : read_status(deployment_, flow_.extract.name, true).tables)
      rows += table.counts.total();
    return rows;
  }

  [[noreturn]] void give_up(const Error& cause) {
    const bool was_fenced = record_.fence(record_.writer).has_value();
    const bool cut_short = deadline_ && deadline_->token().stop_requested();
    const std::string reason = !cut_short ? cause.what()
                               : deadline_->signalled()
                                   ? "it was interrupted"
                                   : fmt::format("it took longer than {} s", options_.max_pause_seconds);
    settle(deployment_, name_, record_);
    if (!was_fenced) throw Error(cause);
    throw Error(kCutoverUndone, "the switch was given up: " + reason,
                fmt::format("{}{}The {} takes writes again, and flow {} is running.",
                            cause.code == kUnreachable && cut_short ? "" : cause.detail,
                            cause.detail.empty() || (cause.code == kUnreachable && cut_short) ? "" : "\n",
                            side_name(record_.writer), flow_.name),
                cut_short ? "Rehearse with --dry-run, or allow more with --max-pause." : cause.hint);
  }

  const Deployment& deployment_;
  std::string name_;
  CutoverRecord record_;
  const SwitchOptions& options_;
  std::string next_flow_ = flow_from(name_, other(record_.writer));
  Flow flow_;
  FlowEnds ends_;
  Databases both_;
  Fencer fencer_;
  std::optional<FlowRequest> reverse_;
  std::optional<LargeObjects> large_objects_;

  std::optional<Deadline> deadline_;
  Timestamp fenced_{};
  Pause pause_;
};

// With the target gone, the trail is the last copy of its writes.
void salvage_trail(const Deployment& deployment, const Flow& back, double patience_seconds) {
  stop_groups(deployment, {back.extract});
  try {
    start_switching_groups(deployment, {back.replicat});
    wait_for_trail(deployment, back, {patience_seconds});
  } catch (const Error& error) {
    stop_groups(deployment, {back.replicat});
    const trail::Trail trail = trail_named(deployment, back.replicat.trail);
    const Path kept = deployment.trail_folder() / fmt::format("unapplied-{}", static_cast<std::int64_t>(now()));
    create_directory(kept);
    for (const auto segment : trail.segments())
      create_hard_link(trail.segment_path(segment), kept / trail.segment_path(segment).filename());
    log::warning("the source lacks the target's writes after CSN {}: {}\nRead them with: cairn-logdump {}",
                 format_csn(read_status(deployment, back.replicat.name).last.csn), error.what(),
                 (kept / trail.name()).string());
  }
}

Error never_cut_over(const std::string& flow) {
  return {kWrongState, fmt::format("flow {} has not been cut over", flow), "There is nothing to roll back."};
}

}  // namespace

SwitchOutcome move_writer(const Deployment& deployment, const std::string& flow, Side to,
                          const SwitchOptions& options) {
  const Flow current = load_flow(deployment, flow);
  current.require_both_ends();
  const auto found = find_cutover(deployment, flow);
  if (!found && to == kSource) throw never_cut_over(flow);
  const CutoverRecord record = found.value_or(CutoverRecord{});
  if (record.writer == to) {
    if (!options.dry_run) settle(deployment, flow, record);
    if (options.reverse && current.ended && to == kTarget) {
      throw Error(kWrongState, fmt::format("flow {} has been cut over already, without --reverse", flow),
                  "A flow back would lack what has been written to the target since.",
                  "Remove the flow, and start a new one from the target to the source with --replace.");
    }
    return {std::nullopt, record.switching, !current.ended};
  }
  if (current.ended && to == kSource) {
    throw Error(kWrongState, fmt::format("flow {} was cut over without --reverse", flow),
                "The source lacks whatever has been written to the target since.",
                fmt::format("To open the source all the same, run: cairn rollback {} --force", flow));
  }
  require_live(current);
  if (current.name != flow_from(flow, record.writer) || current.extract.name != FlowNames(current.name).extract ||
      (flow.ends_with(flow_back("")) && find_cutover(deployment, flow.substr(0, flow.rfind('_'))))) {
    throw Error(kUsage, fmt::format("{} is not the name of a flow that \"cairn start\" made", flow), "",
                "Give the name that the flow was started with.");
  }
  require_own_trail(deployment, current.name);
  if (!found && has_parts(deployment, flow_back(flow))) {
    throw Error(kAlreadyExists, fmt::format("the name {} is needed for the flow back", flow_back(flow)), "",
                "Remove the flow that has it.");
  }
  return Switch(deployment, flow, record, options).run();
}

void force_rollback(const Deployment& deployment, const std::string& flow, double patience_seconds) {
  const Flow current = load_flow(deployment, flow);
  auto record = find_cutover(deployment, flow);
  if (!record) throw never_cut_over(flow);
  if (record->writer == kTarget) {
    // What is left of an interrupted switch must not take the two databases for equal.
    dismantle_flow(deployment, flow, true);
    if (!current.ended) salvage_trail(deployment, current, patience_seconds);
  }
  record->writer = kSource;
  record->switching = true;
  save_cutover(deployment, flow, *record);
  settle(deployment, flow, *record);
}

void remove_after_cutover(const Deployment& deployment, const std::string& flow, bool force,
                          const std::function<void(CutoverRecord)>& report) {
  CutoverRecord record = find_cutover(deployment, flow).value();
  const Flow current = load_flow(deployment, flow);
  if (!force && (record.switching || record.fence(record.writer))) throw interrupted_switch(flow);
  if (!force && !current.ended) {
    try {
      start_groups(deployment, current.groups());
      wait_for_flow(deployment, current, {kCatchUpSeconds});
    } catch (Error& error) {
      error.hint += "\nTo remove the flow without its last changes, add --force.";
      throw;
    }
  }
  for (const std::string& name : {flow_back(flow), flow}) {
    if (has_parts(deployment, name)) dismantle_flow(deployment, name, force);
  }
  erase_flow_files(deployment, flow_back(flow));
  report(record);
  erase_cutover(deployment, flow);
  erase_flow_files(deployment, flow);
}

}  // namespace cairn::admin
