#include "trail/trail.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <thread>

#include "common/bytes.h"
#include "common/random.h"
#include "common/text.h"

namespace cairn::trail {
namespace {

constexpr std::string_view kMarkMagic = "CAIRNMRK";
constexpr std::size_t kMarkBytes = 48;
constexpr std::size_t kSegmentDigits = 9;

}  // namespace

std::string encode_mark(const Mark& mark) {
  std::string bytes(kMarkMagic);
  put_fixed(bytes, kFormatVersion);
  put_fixed(bytes, mark.end.segment);
  put_fixed(bytes, mark.end.offset);
  put_fixed(bytes, mark.incarnation);
  put_fixed(bytes, mark.last_transaction);
  put_fixed(bytes, XXH3_64bits(bytes.data(), bytes.size()));
  return bytes;
}

Mark read_mark(const File& file) {
  // The writer overwrites the mark in place, so one read may see half of an update.
  for (int attempt = 0; attempt < 100; ++attempt) {
    std::array<char, kMarkBytes> bytes{};
    file.read_at(0, bytes);
    ByteReader in({bytes.data(), bytes.size()});
    if (in.take(kMarkMagic.size()) != kMarkMagic) break;
    if (const auto version = in.fixed<std::uint32_t>(); version != kFormatVersion) {
      throw version_error(file.path(), version);
    }
    Mark mark;
    mark.end = {in.fixed<std::uint32_t>(), in.fixed<std::uint64_t>()};
    mark.incarnation = in.fixed<std::uint64_t>();
    mark.last_transaction = in.fixed<std::uint64_t>();
    if (in.fixed<std::uint64_t>() == XXH3_64bits(bytes.data(), kMarkBytes - 8)) return mark;
    std::this_thread::sleep_for(std::chrono::milliseconds(attempt == 0 ? 0 : 2));
  }
  throw Error(kTrailDamaged, fmt::format("\"{}\" is damaged", file.path().string()), "",
              "Restart the trail's Extract, which rebuilds this file from the segments.");
}

Error version_error(const Path& path, std::uint32_t version) {
  return {
      kTrailVersion, fmt::format("\"{}\" has trail format version {}", path.string(), version),
      fmt::format("This Cairn reads version {}.", kFormatVersion),
      std::string("Use the Cairn that wrote it. If there is none, the file is damaged: restore it, or ") + kReloadAll};
}

File lock_for_writing(const Trail& trail) {
  File lock(trail.side_file("lock"), File::Mode::write);
  if (lock.try_lock()) return lock;
  throw Error(kWrongState, fmt::format("another process writes trail {}", trail.name()), "", "Stop its Extract first.");
}

Path Trail::segment_path(std::uint32_t segment) const {
  return folder_ / fmt::format("{}{:0{}}", name_, segment, kSegmentDigits);
}

std::vector<Path> Trail::side_files(const std::string& kind_prefix) const {
  std::vector<Path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (entry.path().filename().string().starts_with(name_ + '.' + kind_prefix)) paths.push_back(entry.path());
  }
  return paths;
}

bool Trail::exists() const {
  return std::filesystem::exists(mark_path()) || (std::filesystem::exists(folder_) && !segments().empty());
}

Mark Trail::mark() const { return read_mark(File(mark_path(), File::Mode::read)); }

std::vector<std::uint32_t> Trail::segments() const {
  std::vector<std::uint32_t> numbers;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const std::string file = entry.path().filename();
    if (file.size() != name_.size() + kSegmentDigits || !file.starts_with(name_)) continue;
    if (const auto number = parse_number<std::uint32_t>(file.substr(name_.size()))) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::uint64_t Trail::bytes(std::uint32_t first_segment) const {
  std::uint64_t total = 0;
  for (const auto segment : segments()) {
    if (segment < first_segment) continue;
    std::error_code purged_meanwhile;
    const auto size = file_size(segment_path(segment), purged_meanwhile);
    if (!purged_meanwhile) total += size;
  }
  return total;
}

void Trail::create() const { replace_file(mark_path(), encode_mark({.incarnation = random_id()})); }

bool Trail::has_writer() const {
  return std::filesystem::exists(side_file("lock")) && File(side_file("lock"), File::Mode::read).lock_holder();
}

void Trail::await_sender() const {
  if (!exists()) replace_file(mark_path(), encode_mark({}));
}

void Trail::destroy() const {
  for (const auto segment : segments()) remove(segment_path(segment));
  for (const Path& path : side_files("")) remove_all(path);
  sync_folder(folder_);
}

}  // namespace cairn::trail
