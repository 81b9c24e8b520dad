#include "tools/admin/load_task.h"

#include <list>

#include "common/events.h"
#include "common/mapping/captured_form.h"
#include "common/random.h"
#include "common/text.h"
#include "common/threads.h"
#include "replicat/discard_file.h"
#include "replicat/mapping.h"
#include "replicat/row_loader.h"
#include "tools/admin/groups.h"
#include "tools/admin/name_checks.h"
#include "tools/admin/sources.h"

namespace cairn::admin {
namespace {

constexpr auto kSnapshotPatience = std::chrono::seconds(60);

class LoadTask {
 public:
  LoadTask(const Deployment& deployment, const Parameters& capture, const Parameters& apply, const Group& replicat)
      : capture_(capture),
        apply_(apply),
        key_(replicat::checkpoint_key(replicat)),
        source_(CredentialStore(deployment).find(*capture.login)),
        target_(open_target(deployment, replicat)),
        mapping_(apply, target_->catalog(), monitor_, false) {}

  std::string run() {
    target_->check_apply();
    choose_tables();
    target_->claim({.key = key_, .owner = random_id(), .may_create = true});
    if (std::ranges::any_of(apply_.statements, &ErrorRules::may_discard, &TableStatement::errors))
      target_->create_discard_table(key_);
    std::optional<Error> failure;
    try {
      copy();
    } catch (const Error& error) {
      failure = error;
    }
    // No Replicat is left to keep them in its table.
    const std::uint64_t discards = target_->count_discards(key_);
    replicat::DiscardCopy({apply_.discard_file.path, apply_.discard_file.appends, UINT64_MAX}, *target_, key_)
        .catch_up(discards);
    target_->erase_checkpoint(key_);
    if (failure) {
      failure->hint = "Mend the cause, empty the tables that it has begun to fill, and start the Extract again.";
      throw Error(*failure);
    }
    return fmt::format(
        "copied {} of {} as of CSN {}{}", counted(monitor_.snapshot().rows, "row"), counted(tables_.size(), "table"),
        format_csn(snapshot_->csn()),
        discards == 0 ? ""
                      : fmt::format("; {} discarded, in {}", with_commas(discards), apply_.discard_file.path.string()));
  }

 private:
  void choose_tables() {
    std::vector<TableId> ids;
    const auto all = open_source(source_)->tables();
    for (const NamePattern& pattern : capture_.tables.included) matching_tables(all, pattern);
    for (const Parameters* parameters : {&capture_, &apply_}) check_names(*parameters, all, {});
    for (const extract::SourceTable& table : all) {
      if (capture_.tables.contains(table.def) && !apply_.statements_for(table.def).empty()) ids.push_back(table.def.id);
    }
    snapshot_ = extract::source_engine(source_).open_snapshot(source_, kSnapshotPatience, {});
    tables_ = snapshot_->tables(ids);
    forms_.reserve(tables_.size());
    for (const extract::CopiedTable& table : tables_) {
      for (const replicat::Route& route :
           routes_.emplace_back(mapping_.routes(forms_.emplace_back(capture_, table.def).def))) {
        if (route.key_is_unique || !route.share.empty() || !target_->catalog().has_rows(*route.target)) continue;
        throw Error(
            kTargetHasRows,
            fmt::format("{} has rows, and no key that would keep them from being doubled", route.target->name.text()),
            "", "Empty it, or leave it out with TABLEEXCLUDE.");
      }
    }
  }

  void copy() {
    const Effort effort{apply_.workers};
    std::vector<StoredTable> stored(tables_.size());
    std::ranges::transform(tables_, stored.begin(), &extract::CopiedTable::stored);
    PieceQueue queue(cut_pieces(stored, effort), effort);
    std::vector<replicat::LaneSession> lanes;
    lanes.reserve(effort.workers);
    for (unsigned lane = 0; lane < effort.workers; ++lane) lanes.push_back(target_->open_lane(lane, random_id()));
    in_parallel(effort.workers, {}, [&](unsigned worker, const std::stop_token& stop) {
      auto& [session, applied] = lanes[worker];
      while (const Piece* piece = queue.take(stop)) {
        Tally tally;
        session->begin();
        copy_piece(worker, *piece, *session, tally);
        session->commit(applied, {applied + 1}, true);
        ++applied;
        monitor_.update([&](ProcessStatus& status) { tally.settle(status); });
      }
    });
  }

  void copy_piece(unsigned worker, const Piece& piece, replicat::TargetSession& session, Tally& tally) {
    replicat::Arena arena;
    std::vector<Row> rows;
    const auto flush = [&] {
      for (const replicat::Route& route : routes_[piece.table])
        replicat::load_rows(session, route, rows, {now(), snapshot_->csn()}, tally);
      rows.clear();
      arena = {};
    };
    snapshot_->read_blocks(worker, tables_[piece.table], piece.blocks, forms_[piece.table].copying([&](Row row) {
      rows.push_back(arena.keep(row));
      if (arena.bytes() > replicat::kLoadedAtOnce) flush();
    }));
    flush();
  }

  const Parameters& capture_;
  const Parameters& apply_;
  replicat::CheckpointKey key_;
  Endpoint source_;
  std::unique_ptr<replicat::Target> target_;
  Monitor monitor_;
  replicat::Mapping mapping_;
  std::unique_ptr<extract::SourceSnapshot> snapshot_;
  std::vector<extract::CopiedTable> tables_;
  std::vector<mapping::CapturedForm> forms_;  // these two are parallel to it
  std::vector<std::span<const replicat::Route>> routes_;
};

}  // namespace

void add_load_task(const Deployment& deployment, const std::string& name, GroupKind kind) {
  Group group = new_group(deployment, name, kind);
  group.is_load_task = true;
  save_group(deployment, group);
}

std::string run_load_task(const Deployment& deployment, const Group& extract) {
  if (extract.kind != GroupKind::extract) {
    throw Error(kWrongState, fmt::format("{} belongs to a load task", extract.title()), "",
                "Start the Extract whose RMTTASK names it.");
  }
  const Parameters capture = read_parameters(deployment, extract);
  const auto replicat = find_group(deployment, capture.load_replicat);
  if (!replicat || !replicat->is_load_task || replicat->kind != GroupKind::replicat) {
    throw Error(kNotFound, fmt::format("{} has no Replicat to load through", extract.title()), "",
                "Run ADD REPLICAT name, SPECIALRUN, and add this to the Extract's file: RMTTASK REPLICAT, GROUP name");
  }
  const Parameters apply = read_parameters(deployment, *replicat);
  std::string done = LoadTask(deployment, capture, apply, *replicat).run();
  for (const Group& group : {extract, *replicat})
    replace_file(deployment.report_file(group.name),
                 fmt::format("{} {} {}\n", format_utc(now()), extract.title(), done));
  record_event(deployment, log::Level::info, fmt::format("{} {}", extract.title(), done));
  return done;
}

}  // namespace cairn::admin
