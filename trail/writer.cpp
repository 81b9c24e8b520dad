#include "trail/writer.h"

#include <fmt/core.h>

#include <cassert>

#include "common/crypto.h"
#include "common/deployment/wallet.h"
#include "common/disk.h"
#include "common/log.h"
#include "common/random.h"
#include "common/text.h"

namespace cairn::trail {
namespace {

// Readers need room to record their progress, or nothing could ever be purged from a disk that the trail has filled.
constexpr std::uint64_t kReserveBytes = 32 << 20;
constexpr std::uint64_t kBytesBetweenLooks = 4 << 20;

std::optional<Mark> readable_mark(const File& file) {
  try {
    return read_mark(file);
  } catch (const Error& error) {
    if (error.code != kTrailDamaged) throw;
    return std::nullopt;
  }
}

// After a failed fsync the kernel may hold these bytes as clean although they never reached the disk.
void write_again(File& file, std::uint64_t from, std::uint64_t to) {
  for (std::string bytes; from < to; from += bytes.size()) {
    bytes.resize(std::min<std::uint64_t>(to - from, 1 << 20));
    file.read_at(from, bytes);
    file.write_at(from, bytes);
  }
}

}  // namespace

Writer::Writer(Trail trail, WriterLimits limits, WriterRole role)
    : trail_(std::move(trail)),
      limits_(limits),
      role_(role),
      lock_(lock_for_writing(trail_)),
      mark_file_(trail_.mark_path(), File::Mode::write) {
  const auto published = readable_mark(mark_file_);
  const auto segments = trail_.segments();
  if (published && published->end.offset > 0 && (segments.empty() || segments.back() < published->end.segment)) {
    throw Error(kSegmentMissing, fmt::format("\"{}\" is missing", trail_.segment_path(published->end.segment).string()),
                "It is the trail's last segment, and the source has been told that it may discard what it held.",
                std::string("Restore the file. Without it, ") + kReloadAll);
  }
  sync_folder(trail_.folder());
  if (segments.empty()) {
    mark_ = published.value_or(role_.copies ? Mark{} : Mark{.incarnation = random_id()});
    publish();
    return;
  }
  recover(segments.back(), published && !published->awaits_sender() ? published : std::nullopt);
  if (inside_transaction() && !role_.copies) abandon();
  write_frame();
  segment_->sync();
  publish();
}

// The mark is not synced, so whole frames beyond it may have been published and confirmed. They are kept.
void Writer::recover(std::uint32_t segment, std::optional<Mark> published) {
  const Path path = trail_.segment_path(segment);
  SegmentReader reader(path);
  const SegmentHeader& header = reader.header();
  reader.check_belongs(published ? published->incarnation : header.incarnation, segment);
  const std::uint64_t size = reader.file().size();
  const std::uint64_t durable = published && published->end.segment == segment ? published->end.offset : 0;
  if (size < durable) throw reader.damage(size, "the file is cut short");

  frame_ = {header.follows, header.follows_csn, header.landmark};
  try {
    for (; const auto frame = reader.next_frame(size); ++frames_) frame_ = {frame->end, frame->csn, frame->landmark};
  } catch (const Error& error) {
    if (error.code != kTrailDamaged || reader.offset() < durable) throw;
    log::info("cut a torn tail of {} bytes from {}", size - reader.offset(), path.string());
  }

  end_ = {segment, reader.offset()};
  open_since_earlier_segment_ = header.follows.inside_transaction && header.follows == frame_.end;
  source_ = header.source;
  key_ = reader.key();
  role_.encrypts = role_.encrypts.value_or(!key_.empty());
  mark_.incarnation = header.incarnation;
  segment_.emplace(path, File::Mode::write);
  segment_->truncate(end_.offset);
  write_again(*segment_, durable, end_.offset);
}

std::optional<SourceIdentity> Writer::source() const { return segment_ ? std::optional(source_) : std::nullopt; }

void Writer::attach(const SourceIdentity& source, Csn start) {
  if (segment_ && source == source_ && role_.encrypts.value_or(false) == !key_.empty()) return;
  if (!segment_) frame_ = {.csn = start, .landmark = {start}};
  write_frame();
  source_ = source;
  start_segment();
}

void Writer::define(const TableDef& table) {
  Definition& known = tables_[table.id];
  if (known.table != table) known = {table, false};
}

void Writer::begin(Timestamp commit_time, std::string_view origin) {
  assert(segment_ && !inside_transaction());
  require_room();
  put_begin(records_, last_transaction() + 1, commit_time, origin);
  frame_.end.inside_transaction = true;
  open_since_earlier_segment_ = false;
}

void Writer::change(TableId table, const Change& change) {
  assert(inside_transaction());
  ensure_defined(table);
  if (change.before.size() + change.after.size() > kLargeBufferBytes && key_.empty()) {
    RowGaps gaps;
    put_change(records_, table, change, &gaps);
    write_frame(gaps);
    return require_room();
  }
  put_change(records_, table, change);
  end_record();
}

void Writer::truncate(std::span<const TableId> tables) {
  assert(inside_transaction());
  for (const TableId table : tables) ensure_defined(table);
  put_truncate(records_, tables);
  end_record();
}

void Writer::sequence(const SequenceValue& value) {
  assert(inside_transaction());
  put_sequence(records_, value);
  end_record();
}

void Writer::load_step(const LoadStep& step) {
  assert(inside_transaction());
  put_load_step(records_, step);
  frame_.concerns_loads = true;
}

void Writer::schema_change(const SchemaChange& change) {
  assert(inside_transaction());
  put_schema_change(records_, change);
  frame_.concerns_loads = true;
  end_record();
}

void Writer::commit(Csn csn) {
  assert(inside_transaction() && csn >= frame_.csn);
  put_commit(records_, frame_.csn = csn);
  frame_.end = {last_transaction() + 1, false};
  end_record();
}

void Writer::abandon() {
  assert(inside_transaction());
  put_abandon(records_);
  frame_.end.inside_transaction = false;
  write_frame();  // so that readers can tell attempts apart by where they begin
  // A segment that starts outside it lets the attempt's own be purged before the transaction is written again.
  if (open_since_earlier_segment_) start_segment();
}

void Writer::progress(Csn csn) {
  assert(segment_ && !inside_transaction() && csn > frame_.csn);
  put_progress(records_, frame_.csn = csn);
}

// In a frame of its own, which a path can stamp without knowing any table.
void Writer::heartbeat(const Heartbeat& beat) {
  assert(segment_ && !inside_transaction());
  write_frame();
  put_heartbeat(records_, beat);
  frame_.is_heartbeat = true;
  write_frame();
}

void Writer::copy_segment(const SegmentHeader& original, bool encrypted) {
  if (segment_ && (original.number != end_.segment + 1 || original.follows != frame_.end))
    throw Malformed("a segment does not continue the one before it");
  if (mark_.awaits_sender()) mark_.incarnation = original.incarnation;
  role_.encrypts = encrypted;
  frame_ = {original.follows, original.follows_csn, original.landmark};
  source_ = original.source;
  open_segment({.number = original.number, .created = original.created});
}

void Writer::copy_frame(const FrameSummary& summary, Packed packed) {
  if (!segment_ || summary.end.last_transaction < last_transaction() || packed.bytes.size() > packed.records_size)
    throw Malformed("a frame does not continue the one before it");
  require_room();
  append(encoder_.encode(packed, frame_ = summary, mark_.incarnation, end_, key_));
  ++frames_;
}

void Writer::copy(const Record& record) {
  std::vector<TableId> truncated;
  switch (record.kind) {
    case RecordKind::begin: return begin(record.commit.time, record.origin);
    case RecordKind::change: define(*record.table); return change(record.table->id, record.change);
    case RecordKind::truncate:
      for (const TableDef* table : record.truncated) {
        define(*table);
        truncated.push_back(table->id);
      }
      return truncate(truncated);
    case RecordKind::sequence: return sequence(record.sequence);
    case RecordKind::load_step: return load_step(record.step);
    case RecordKind::schema: return schema_change(record.schema);
    case RecordKind::commit: return commit(record.commit.csn);
    case RecordKind::abandon: return abandon();
    case RecordKind::table:
    case RecordKind::heartbeat:
    case RecordKind::progress: return;
  }
}

void Writer::roll_over() {
  write_frame();
  if (segment_) start_segment();
}

void Writer::sync() {
  write_frame();
  if (!has_unsynced_frames()) return;
  segment_->sync();
  publish();
}

void Writer::ensure_defined(TableId table) {
  Definition& definition = tables_.at(table);
  if (std::exchange(definition.in_segment, true)) return;
  put_table(records_, definition.table);
  frame_.defines_tables = true;
}

void Writer::end_record() {
  if (records_.size() < limits_.frame_bytes) return;
  write_frame();
  if (inside_transaction()) require_room();
}

void Writer::require_room() {
  if (room_ > 0) return;
  const std::uint64_t free = disk().free_bytes(trail_.folder());
  if (free < kReserveBytes) {
    throw Error(kDiskFull,
                fmt::format("the disk of \"{}\" has only {} left", trail_.folder().string(), format_bytes(free)),
                "The source keeps its log until the trail can grow again.",
                "Free space on that disk, or get the Replicat going. Extract then goes on by itself.");
  }
  room_ = kBytesBetweenLooks;
}

void Writer::write_frame(const RowGaps& gaps) {
  if (records_.empty()) return;
  if (!key_.empty() || (gaps.empty() && records_.size() <= kLargeBufferBytes)) {
    append(encoder_.encode(encoder_.pack(records_), frame_, mark_.incarnation, end_, key_));
  } else {
    std::vector<std::string_view> parts;
    std::size_t done = 0;
    for (const auto& [place, row] : gaps) {
      parts.insert(parts.end(), {std::string_view(records_).substr(done, place - done), row});
      done = place;
    }
    parts.push_back(std::string_view(records_).substr(done));
    append(encode_frame_head(parts, frame_, mark_.incarnation, end_));
    for (const std::string_view part : parts) append(part);
  }
  reuse_buffer(records_, 0);
  frame_ = {frame_.end, frame_.csn, frame_.landmark};
  ++frames_;
  if (end_.offset >= limits_.segment_bytes) start_segment();
}

void Writer::append(std::string_view bytes) {
  segment_->write_at(end_.offset, bytes);
  end_.offset += bytes.size();
  room_ -= std::min(room_, bytes.size());
}

void Writer::start_segment() { open_segment({.number = segment_ ? end_.segment + 1 : 0, .created = now()}); }

// A segment is whole on disk before its successor exists, so only the last one can have a torn tail.
void Writer::open_segment(SegmentHeader header) {
  if (segment_) segment_->sync();
  const Path path = trail_.segment_path(header.number);
  header = {mark_.incarnation, header.number,   end_.offset,    frame_.end,
            frame_.csn,        frame_.landmark, header.created, source_};
  key_ = role_.encrypts.value_or(false) ? random_bytes(kKeyBytes) : "";
  if (!key_.empty()) header.sealed_key = Wallet(path).seal(key_, header.key_context());
  const std::string bytes = encode_header(header);
  replace_file(path, bytes);
  segment_.emplace(path, File::Mode::write);
  end_ = {header.number, bytes.size()};
  frames_ = 0;
  open_since_earlier_segment_ = inside_transaction();
  for (auto& [id, definition] : tables_) definition.in_segment = false;
  publish();
  mark_file_.sync();  // so that the loss of a whole segment is noticed
}

void Writer::publish() {
  mark_.end = end_;
  mark_.last_transaction = last_transaction();
  mark_file_.write_at(0, encode_mark(mark_));
}

}  // namespace cairn::trail
