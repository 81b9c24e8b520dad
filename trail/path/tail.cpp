#include "trail/path/tail.h"

#include "trail/reader.h"

namespace cairn::trail {
namespace {

// Streams take turns at this size.
constexpr std::size_t kMessageBytes = 256 << 10;

}  // namespace

Tail::Tail(Trail trail, StreamId stream, const std::optional<StreamPlace>& place, std::optional<TableSelection> tables)
    : trail_(std::move(trail)),
      stream_(stream),
      mark_file_(trail_.mark_path(), File::Mode::read),
      mark_(read_mark(mark_file_)),
      tables_(std::move(tables)) {
  if (place) resume(*place);
}

const Mark& Tail::look() { return mark_ = read_mark(mark_file_); }

void Tail::open(std::uint32_t segment) {
  segment_ = open_segment(trail_, mark_, segment);
  decoder_.jump_to(segment_->header().follows);
}

std::uint64_t Tail::limit() const {
  return segment_->header().number == mark_.end.segment ? mark_.end.offset : segment_->file().size();
}

void Tail::resume(const StreamPlace& place) {
  // After a power cut the mark may lag behind the segments, until Extract has recovered it.
  const auto behind = [&] {
    return Error(kTrailBehind, fmt::format("the receiver has more of trail {} than its sender", trail_.name()), "",
                 "Start the trail's Extract. If the trail was restored or cut, remove the receiving flow or trail.");
  };
  if (mark_.end.offset == 0 || place.segment > mark_.end.segment) throw behind();
  open(place.segment);
  FrameSummary reached{segment_->header().follows, segment_->header().follows_csn};
  for (std::uint64_t passed = 0; passed < place.frames; ++passed) {
    const auto frame = segment_->next_frame(limit());
    if (!frame) throw behind();
    if (tables_ && frame->defines_tables) sieve();
    decoder_.jump_to((reached = *frame).end);
  }
  if (reached.end.last_transaction == place.transaction && reached.csn == place.csn) return;
  throw Error(kOtherTrail, fmt::format("the receiver has another copy of trail {}", trail_.name()),
              fmt::format("Where it ends with transaction {} and CSN {}, this one has {} and {}.", place.transaction,
                          format_csn(place.csn), reached.end.last_transaction, format_csn(reached.csn)),
              "Remove the receiving flow or trail, and load its target again.");
}

std::optional<std::string> Tail::next(bool& involves_loads) {
  if (mark_.end.offset == 0) return std::nullopt;
  if (!segment_ || (segment_->header().number < mark_.end.segment && segment_->offset() >= limit())) {
    const std::uint64_t size = segment_ ? segment_->offset() : 0;
    const auto present = segment_ ? std::vector{segment_->header().number + 1} : trail_.segments();
    open(present.empty() ? mark_.end.segment : present.front());
    const SegmentHeader& header = segment_->header();
    if (size != 0 && header.previous_size != size) throw segment_->damage(0, "the segment before it is cut short");
    involves_loads = true;
    return message(Say::segment, SegmentStart{stream_, header, !header.sealed_key.empty()});
  }
  const std::uint64_t end = limit();
  if (segment_->offset() >= end) return std::nullopt;
  std::string frames(1, static_cast<char>(Say::frames));
  put_varint(frames, stream_.load);
  put_varint(frames, stream_.lane);
  while (frames.size() < kMessageBytes) {
    const auto frame = segment_->next_frame(end);
    if (!frame) break;
    involves_loads |= frame->defines_tables || frame->concerns_loads;
    const Packed packed = tables_ ? sieve() : segment_->packed();
    put_summary(frames, *frame);
    put_fixed(frames, packed.records_size);
    put_string(frames, packed.bytes);
  }
  return frames;
}

bool Tail::wants(const TableDef& table) {
  const auto [known, added] = wanted_.try_emplace(&table);
  if (added) known->second = tables_->contains(table);
  return known->second;
}

// Transactions stay, even empty, so that positions do. So do definitions, for a filter that is widened later.
Packed Tail::sieve() {
  reuse_buffer(kept_, 0);
  decoder_.load_frame(*segment_);
  const std::size_t size = decoder_.rest().size();
  for (std::string_view rest = decoder_.rest(); const Record* record = decoder_.next(); rest = decoder_.rest()) {
    if (record->kind == RecordKind::truncate) {
      std::vector<TableId> truncated;
      for (const TableDef* table : record->truncated) {
        if (wants(*table)) truncated.push_back(table->id);
      }
      if (!truncated.empty()) put_truncate(kept_, truncated);
    } else if (record->kind != RecordKind::change || wants(*record->table)) {
      kept_ += rest.substr(0, rest.size() - decoder_.rest().size());
    }
  }
  return kept_.size() == size ? segment_->packed() : encoder_.pack(kept_);
}

}  // namespace cairn::trail
