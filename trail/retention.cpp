#include "trail/retention.h"

#include "common/deployment/record.h"
#include "trail/reader.h"

namespace cairn::trail {

BOOST_DESCRIBE_STRUCT(ReaderPosition, (), (transaction, has_checkpoint))

namespace {

const std::string kReaderPrefix = "reader.";
const std::string kLastLoadPrefix = "loaded.";
// The thread that purges also answers requests.
constexpr auto kLongestArchiving = std::chrono::milliseconds(300);

void archive(const Path& segment, const Path& folder) {
  if (create_directories(folder)) sync_folder(folder.parent_path());
  copy_durably(segment, folder / segment.filename());
}

}  // namespace

std::optional<ReaderPosition> find_reader(const Trail& trail, const std::string& reader) {
  return read_record<ReaderPosition>(trail.side_file(kReaderPrefix + reader));
}

void save_reader(const Trail& trail, const std::string& reader, const ReaderPosition& position) {
  write_record(trail.side_file(kReaderPrefix + reader), position);
}

void erase_reader(const Trail& trail, const std::string& reader) {
  remove_file(trail.side_file(kReaderPrefix + reader));
  remove_file(trail.side_file(kLastLoadPrefix + reader));
}

void save_last_load(const Trail& trail, const std::string& reader, std::uint64_t transaction) {
  write_record(trail.side_file(kLastLoadPrefix + reader), ReaderPosition{transaction, true});
}

std::uint64_t last_load(const Trail& trail, const std::string& reader) {
  return read_record<ReaderPosition>(trail.side_file(kLastLoadPrefix + reader)).value_or(ReaderPosition{}).transaction;
}

std::optional<std::uint64_t> slowest_reader(const Trail& trail) {
  std::optional<std::uint64_t> slowest;
  for (const Path& path : trail.side_files(kReaderPrefix)) {
    if (const auto reader = read_record<ReaderPosition>(path)) {
      slowest = std::min(slowest.value_or(UINT64_MAX), reader->transaction);
    }
  }
  return slowest;
}

std::size_t purge(const Trail& trail, const Retention& retention) {
  const auto slowest = slowest_reader(trail);
  return slowest ? purge_through(trail, *slowest, retention) : 0;
}

std::size_t purge_through(const Trail& trail, std::uint64_t transaction, const Retention& retention) {
  const auto segments = trail.segments();
  const std::size_t kept = std::max<std::size_t>(retention.segments, 1);

  std::optional<std::uint32_t> needed;
  const auto began = SteadyClock::now();
  std::size_t purged = 0;
  for (; purged + kept < segments.size(); ++purged) {
    // A segment ends when its successor is created.
    const Timestamp ended = SegmentReader(trail.segment_path(segments[purged + 1])).header().created;
    if (std::chrono::duration<double>(seconds_between(ended, now())) < retention.age) break;
    if (!needed) needed = segment_after(trail, transaction);
    if (needed <= segments[purged]) break;
    if (!retention.archive.empty()) {
      if (SteadyClock::now() - began > kLongestArchiving) break;
      archive(trail.segment_path(segments[purged]),
              retention.archive / fmt::format("{}-{:x}", trail.name(), trail.mark().incarnation));
    }
    remove_file(trail.segment_path(segments[purged]));
  }
  return purged;
}

}  // namespace cairn::trail
