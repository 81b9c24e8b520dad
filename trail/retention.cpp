#include "trail/retention.h"

#include "common/deployment/record.h"
#include "trail/reader.h"

namespace cairn::trail {

BOOST_DESCRIBE_STRUCT(ReaderPosition, (), (transaction, has_checkpoint))

namespace {

const std::string kReaderPrefix = "reader.";

}  // namespace

std::optional<ReaderPosition> find_reader(const Trail& trail, const std::string& reader) {
  return read_record<ReaderPosition>(trail.side_file(kReaderPrefix + reader));
}

void save_reader(const Trail& trail, const std::string& reader, const ReaderPosition& position) {
  write_record(trail.side_file(kReaderPrefix + reader), position);
}

void erase_reader(const Trail& trail, const std::string& reader) { remove(trail.side_file(kReaderPrefix + reader)); }

std::size_t purge(const Trail& trail, const Retention& retention) {
  std::optional<std::uint64_t> slowest;
  for (const Path& path : trail.side_files(kReaderPrefix)) {
    if (const auto reader = read_record<ReaderPosition>(path)) {
      slowest = std::min(slowest.value_or(UINT64_MAX), reader->transaction);
    }
  }
  return slowest ? purge_through(trail, *slowest, retention) : 0;
}

std::size_t purge_through(const Trail& trail, std::uint64_t transaction, const Retention& retention) {
  const auto segments = trail.segments();
  const std::size_t kept = std::max<std::size_t>(retention.segments, 1);
  if (segments.size() <= kept) return 0;
  const auto needed = segment_after(trail, transaction);
  std::size_t purged = 0;
  for (; purged + kept < segments.size() && needed > segments[purged]; ++purged) {
    // A segment ends when its successor is created.
    const Timestamp ended = SegmentReader(trail.segment_path(segments[purged + 1])).header().created;
    if (std::chrono::duration<double>(seconds_between(ended, now())) < retention.age) break;
    remove(trail.segment_path(segments[purged]));
  }
  return purged;
}

}  // namespace cairn::trail
