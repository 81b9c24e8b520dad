#include "tools/admin/positions.h"

#include "common/events.h"
#include "common/log.h"
#include "common/random.h"
#include "common/text.h"
#include "replicat/applier.h"
#include "tools/admin/groups.h"
#include "tools/admin/processes.h"
#include "tools/admin/sources.h"
#include "trail/retention.h"
#include "trail/writer.h"

namespace cairn::admin {
namespace {

using trail::RecordKind;

// A stopped Replicat's checkpoint, claimed as the Replicat itself would claim it.
class Checkpoint {
 public:
  Checkpoint(const Deployment& deployment, Group replicat)
      : deployment_(deployment), group_(std::move(replicat)), trail_(trail_named(deployment, group_.trail)) {
    require_stopped(deployment, group_);
    group_.require_whole();
    target_ = open_target(deployment, group_);
    const bool has_one = trail::find_reader(trail_, group_.name).value_or(trail::ReaderPosition{}).has_checkpoint;
    const replicat::Checkpoint found = target_->claim({.key = replicat::checkpoint_key(group_),
                                                       .owner = random_id(),
                                                       .may_create = !has_one,
                                                       .incarnation = trail_.mark().incarnation});
    last_ = found.last;
    split_ = found.split;
    save_status(deployment, group_.name,
                read_status(deployment, group_.name));  // so that DELETE looks for the checkpoint
    if (found.incarnation != trail_.mark().incarnation) {
      throw Error(kOtherTrail, fmt::format("the checkpoint of {} is in another trail", group_.title()), "",
                  "Delete the Replicat, and add it again.");
    }
    if (!trail::pending_loads(trail_, group_.name, last_.transaction).empty()) {
      throw Error(kWrongState,
                  fmt::format("{} awaits a load, which takes effect at its place in the trail", group_.title()), "",
                  "Let it finish first. To get past a table that stops it, reload that one too.");
    }
  }

  const trail::Trail& trail() const { return trail_; }
  const Commit& last() const { return last_; }

  void move(const Commit& to, const std::string& note) {
    replicat::require_last_load(trail_, group_.name, to.transaction);
    // In this order, a crash in between leaves too much of the trail, and a Replicat that is not taken for restored.
    trail::save_reader(trail_, group_.name, {std::min(to.transaction, last_.transaction), true});
    save_group(deployment_, group_);

    const auto session = target_->open_session();
    session->begin();
    session->commit(last_.transaction, to, true, {split_});
    if (split_ > 0)
      log::warning("the first {} of transaction {} stay applied, since it was split", counted(split_, "change"),
                   last_.transaction + 1);

    ProcessStatus status = read_status(deployment_, group_.name);
    status.last = to;
    status.durable_transaction = to.transaction;
    status.notes.push_back(note);
    save_status(deployment_, group_.name, status);
    record_event(deployment_, log::Level::warning, fmt::format("{}: {}", group_.title(), note));
  }

 private:
  const Deployment& deployment_;
  Group group_;
  trail::Trail trail_;
  std::unique_ptr<replicat::Target> target_;
  Commit last_;
  std::uint64_t split_ = 0;
};

Error not_in_trail(const trail::Trail& trail, const std::string& detail) {
  return {kSegmentMissing, fmt::format("trail {} does not have that position", trail.name()), detail,
          "Choose another, or stop the Extract and put the purged segments back."};
}

// The first segment that can have the beginning of the transaction wanted.
trail::SegmentHeader segment_for(const trail::Trail& trail, const TrailPosition& position) {
  const auto segments = trail.segments();
  const auto* place = std::get_if<trail::Location>(&position);
  if (place == nullptr) return trail::SegmentReader(trail.segment_path(segments.front())).header();
  if (!contains(segments, place->segment) || *place > trail.mark().end) {
    throw not_in_trail(trail, fmt::format("It runs from segment {} to segment {}, offset {}.", segments.front(),
                                          trail.mark().end.segment, trail.mark().end.offset));
  }
  return trail::SegmentReader(trail.segment_path(place->segment)).header();
}

// As a trail of its own, which logdump reads.
Commit copy_transaction(const trail::Trail& from, std::uint64_t after, const trail::Trail& to) {
  trail::Reader reader(from);
  reader.seek_after(after);
  const trail::Record* record = reader.next();
  if (record == nullptr)
    throw Error(kWrongState, "there is no transaction to skip", "The Replicat is at the trail's end.");
  to.destroy();
  trail::Writer writer(
      to, {},
      {.encrypts = !trail::SegmentReader(from.segment_path(reader.location().segment)).header().sealed_key.empty()});
  writer.attach(reader.oldest_header()->source, Csn{});
  for (; record != nullptr; record = reader.next()) {
    writer.copy(*record);
    if (record->kind != RecordKind::commit) continue;
    writer.sync();
    return record->commit;
  }
  throw Error(kWrongState, "the transaction is not whole in the trail yet", "", "Start the Extract, and try again.");
}

}  // namespace

Commit last_before(const trail::Trail& trail, const TrailPosition& position) {
  const auto* time = std::get_if<Timestamp>(&position);
  if (time != nullptr && *time > now())
    throw Error(kWrongState, format_local(*time) + " is in the future", "", "Give NOW, or an earlier time.");
  if (trail.segments().empty()) {
    if (time == nullptr && std::get<trail::Location>(position).segment > 0) throw not_in_trail(trail, "It is empty.");
    return {};
  }
  const trail::SegmentHeader first = segment_for(trail, position);
  // Without a time, a checkpoint's CSN need not be its transaction's.
  Commit last{first.follows.last_transaction, first.follows_csn};
  if (time != nullptr && first.number > 0 && first.landmark.time >= *time) {
    throw not_in_trail(trail, fmt::format("What it had up to {} is purged.", format_utc(first.landmark.time)));
  }
  trail::Reader reader(trail);
  reader.start_at(first.number);
  bool has_begun = false;
  while (const trail::Record* record = reader.next()) {
    const bool begins = record->kind == RecordKind::begin;
    has_begun |= begins;
    if (begins && time == nullptr && reader.location() >= std::get<trail::Location>(position)) break;
    // Extract's own transactions have the time of their capture.
    const bool is_sources =
        contains(std::array{RecordKind::change, RecordKind::truncate, RecordKind::schema}, record->kind);
    if (is_sources && time != nullptr && record->commit.time >= *time) break;
    if (record->kind != RecordKind::commit) continue;
    if (!has_begun && time != nullptr && *time <= first.created) {
      throw not_in_trail(trail, "The beginning of its oldest transaction is purged.");
    }
    last = record->commit;
  }
  return last;
}

Commit reposition_replicat(const Deployment& deployment, Group replicat, const TrailPosition& position) {
  replicat.after_csn = {};
  Checkpoint checkpoint(deployment, std::move(replicat));
  const Commit to = last_before(checkpoint.trail(), position);
  const std::uint64_t from = checkpoint.last().transaction;
  checkpoint.move(to,
                  fmt::format("it was moved from transaction {} to {}, so {} {}", from, to.transaction,
                              counted(std::max(from, to.transaction) - std::min(from, to.transaction), "transaction"),
                              to.transaction < from ? "will be applied again" : "will not be applied"));
  return to;
}

Skipped skip_transaction(const Deployment& deployment, Group replicat) {
  const Path folder = deployment.skipped_folder(replicat.name);
  Checkpoint checkpoint(deployment, std::move(replicat));
  create_directories(folder);
  sync_folder(folder.parent_path());
  const trail::Trail record(
      folder, fmt::format("{:x}-{}-", checkpoint.trail().mark().incarnation, checkpoint.last().transaction + 1));
  const Skipped skipped{copy_transaction(checkpoint.trail(), checkpoint.last().transaction, record),
                        folder / record.name()};
  checkpoint.move(skipped.commit,
                  fmt::format("transaction {} with CSN {} was skipped; see it with: cairn-logdump {}",
                              skipped.commit.transaction, format_csn(skipped.commit.csn), skipped.record.string()));
  return skipped;
}

Csn reposition_extract(const Deployment& deployment, Group extract, std::optional<Csn> csn) {
  require_stopped(deployment, extract);
  const Registration registration = load_registration(deployment, extract.name);
  const auto source = open_source(deployment, registration.login);
  std::optional<trail::Writer> writer;
  if (!extract.trail.empty()) writer.emplace(trail_named(deployment, extract.trail), trail::WriterLimits{});
  const bool has_begun = writer && writer->source();
  if (has_begun && !trail::Load::all(trail_named(deployment, extract.trail)).empty()) {
    throw Error(kWrongState, fmt::format("{} is sending a load", extract.title()), "", "Let it finish first.");
  }
  const Csn earliest = has_begun ? writer->csn() : std::max(*registration.csn, extract.after_csn);
  if (csn && (*csn < earliest || *csn > source->current_csn())) {
    throw Error(kWrongState, fmt::format("{} cannot go to {}", extract.title(), format_csn(*csn)),
                fmt::format("The source can send what follows {}, up to {}.", format_csn(earliest),
                            format_csn(source->current_csn())),
                "To apply changes again, move the Replicat back instead.");
  }
  if (csn && registration.follows_schema && source->schema_stamp() != registration.schema_stamp) {
    throw Error(kWrongState, "the source's schema has changed, and is not known as it was at that LSN", "",
                "Use BEGIN NOW.");
  }
  extract.after_csn = csn ? *csn : begin_now(deployment, extract.name, *source);
  save_group(deployment, extract);
  if (has_begun && extract.after_csn > writer->csn()) {
    writer->pass({extract.after_csn});
    writer->progress(extract.after_csn);
    writer->sync();
  }
  record_event(deployment, log::Level::warning,
               fmt::format("{} was moved from CSN {} to {}, and does not capture what lies between", extract.title(),
                           format_csn(earliest), format_csn(extract.after_csn)));
  return extract.after_csn;
}

void roll_over(const Deployment& deployment, const Group& extract) {
  if (extract.kind != GroupKind::extract || extract.trail.empty()) {
    throw Error(kWrongState, fmt::format("{} writes no trail", extract.title()));
  }
  const auto stopped = stop_groups(deployment, {extract});
  trail::Writer(trail_named(deployment, extract.trail), {}).roll_over();
  start_groups(deployment, stopped);
}

}  // namespace cairn::admin
