#include "trail/retention.h"

#include "common/deployment/record.h"
#include "common/language/manager.h"
#include "trail/reader.h"

namespace cairn::trail {

BOOST_DESCRIBE_STRUCT(ReaderPosition, (), (transaction, has_checkpoint, segment))

namespace {

const std::string kReaderPrefix = "reader.";
const std::string kLastLoadPrefix = "loaded.";
// The thread that purges also answers requests.
constexpr auto kLongestArchiving = std::chrono::milliseconds(300);

void archive(const Path& segment, const Path& folder) {
  if (create_directories(folder)) sync_folder(folder.parent_path());
  copy_durably(segment, folder / segment.filename());
}

std::optional<std::uint32_t> first_needed(const Trail& trail, std::uint64_t transaction) {
  auto needed = segment_after(trail, transaction);
  for (const std::string& name : reader_names(trail)) {
    if (const auto held = find_reader(trail, name).value_or(ReaderPosition{}).segment) needed = std::min(needed, held);
  }
  return needed;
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

std::vector<std::string> reader_names(const Trail& trail) {
  std::vector<std::string> names;
  for (const Path& path : trail.side_files(kReaderPrefix))
    names.push_back(path.string().substr(trail.side_file(kReaderPrefix).string().size()));
  return names;
}

std::optional<std::uint64_t> slowest_reader(const Trail& trail) {
  std::optional<std::uint64_t> slowest;
  for (const std::string& name : reader_names(trail)) {
    if (const auto reader = find_reader(trail, name))
      slowest = std::min(slowest.value_or(UINT64_MAX), reader->transaction);
  }
  return slowest;
}

Retention retention_of(const Deployment& deployment, const Trail& trail, const std::optional<Retention>& own) {
  return own ? *own : read_manager_parameters(deployment).retention_of(trail.name());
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
    if (!needed) needed = first_needed(trail, transaction);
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
