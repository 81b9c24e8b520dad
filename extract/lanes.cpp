#include "extract/lanes.h"

#include "common/deployment/record.h"
#include "trail/reader.h"
#include "trail/retention.h"

namespace cairn {
BOOST_DESCRIBE_STRUCT(BlockRange, (), (first, end))
}

namespace cairn::extract {

BOOST_DESCRIBE_STRUCT(SentTable, (), (id, version, blocks, rows, must_clear))
BOOST_DESCRIBE_STRUCT(LaneEnd, (), (transaction, attempt, finished))
BOOST_DESCRIBE_STRUCT(Sent, (), (attempt, step, as_of, lanes, tables))

namespace {

using Kind = trail::LoadStep::Kind;

// Replicat sees a piece as its segments fill. The rows are on disk for seconds only, so speed counts more than size.
constexpr trail::WriterLimits kLaneLimits{.segment_bytes = 8 << 20, .compression_level = -7};
constexpr std::uint64_t kMostWaitingBytes = 3 * kLaneLimits.segment_bytes;

}  // namespace

Lanes::Lanes(trail::Load load, const trail::LoadRequest& request, const trail::SourceIdentity& source, bool encrypts)
    : load_(std::move(load)),
      replicat_(request.replicat),
      sent_(read_record<Sent>(load_.folder() / "sent").value_or(Sent{})) {
  sent_.lanes.resize(request.lanes());
  saved_ = sent_.lanes;
  for (unsigned lane = 0; lane < request.lanes(); ++lane) {
    trail::Writer& writer = writers_.emplace_back(load_.lane(lane), kLaneLimits, trail::WriterRole{encrypts});
    if (!writer.source()) writer.attach(source, Csn{});
    trail::Reader reader(load_.lane(lane));
    reader.seek_after(sent_.lanes[lane].transaction);
    for (trail::LoadStep step; const trail::Record* record = reader.next();) {
      if (record->kind == trail::RecordKind::load_step) step = record->step;
      if (record->kind == trail::RecordKind::commit) sum_up(lane, record->commit.transaction, step);
    }
    if (sent_.lanes[lane].attempt < sent_.attempt) end_attempt(lane, false);
  }
}

bool Lanes::finished() const { return std::ranges::all_of(sent_.lanes, &LaneEnd::finished); }

void Lanes::save() {
  const std::lock_guard lock(mutex_);
  write_record(load_.folder() / "sent", sent_);
  saved_ = sent_.lanes;
}

trail::Writer& Lanes::begin(unsigned lane) {
  writers_[lane].begin(now(), "");
  return writers_[lane];
}

void Lanes::commit(unsigned lane, trail::LoadStep step) {
  trail::Writer& writer = writers_[lane];
  step.load = load_.id();
  step.attempt = sent_.attempt;
  writer.load_step(step);
  writer.commit(writer.csn());
  writer.sync();
  const std::lock_guard lock(mutex_);
  sum_up(lane, writer.last_transaction(), step);
}

void Lanes::end_attempt(unsigned lane, bool finished) {
  begin(lane);
  commit(lane, {finished ? Kind::finished : Kind::paused});
}

bool Lanes::has_room(unsigned lane) {
  const trail::Trail trail = load_.lane(lane);
  const auto applied = trail::find_reader(trail, replicat_);
  std::unique_lock lock(mutex_);
  const bool summed_up = !applied || applied->transaction <= saved_[lane].transaction;
  lock.unlock();
  if (!summed_up) save();
  // Replicat may move on meanwhile, to transactions that the file does not have yet.
  if (applied) trail::purge_through(trail, applied->transaction, {});
  return trail.bytes() < kMostWaitingBytes;
}

void Lanes::sum_up(unsigned lane, std::uint64_t transaction, const trail::LoadStep& step) {
  LaneEnd& end = sent_.lanes[lane];
  end.transaction = transaction;
  if (step.kind == Kind::opening) {
    sent_.as_of = sent_.step;
    for (SentTable& table : sent_.tables) table.must_clear = false;
  } else if (step.kind == Kind::piece) {
    SentTable& table = *std::ranges::lower_bound(sent_.tables, step.table, {}, &SentTable::id);
    add_range(table.blocks, step.blocks);
    table.rows += step.rows;
  } else {
    end.attempt = step.attempt;
    end.finished = step.kind == Kind::finished;
  }
}

}  // namespace cairn::extract
