#include "faulty_disk.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <fstream>
#include <set>
#include <sstream>

// The bookkeeping uses streams, since File would come back here.
namespace cairn::faults {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kSectorBytes = 512;

struct stat status_of(int descriptor) {
  struct stat status{};
  ::fstat(descriptor, &status);
  return status;
}

Path open_path(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

std::string contents(const Path& path) { return (std::ostringstream() << std::ifstream(path).rdbuf()).str(); }

std::set<Path> listing(const Path& folder) {
  std::error_code gone;
  return {fs::directory_iterator(folder, gone), fs::directory_iterator()};
}

int fail_with(int cause) {
  errno = cause;
  return -1;
}

// The link keeps the file at hand under any name, and its number from being used again.
struct Shadow {
  Shadow(const Path& folder, const std::string& inode)
      : link(folder / (inode + ".file")), image(folder / (inode + ".durable")), dirty(folder / (inode + ".dirty")) {}

  void each_dirty(const std::function<void(std::uint64_t, std::uint64_t)>& action) const {
    std::ifstream ranges(dirty);
    for (std::uint64_t offset = 0, size = 0; ranges >> offset >> size;) action(offset, offset + size);
  }

  void sync() const {
    const std::uint64_t size = file_size(link);
    resize_file(image, size);
    std::ifstream from(link);
    std::fstream to(image);
    each_dirty([&](std::uint64_t first, std::uint64_t end) {
      std::string bytes(std::min(end, size) - std::min(first, size), '\0');
      from.seekg(static_cast<std::streamoff>(first)).read(bytes.data(), std::ssize(bytes));
      to.seekp(static_cast<std::streamoff>(first)) << bytes;
    });
  }

  // None, all or some of the dirty sectors reach the disk, and the size may or may not.
  void lose_unsynced(std::mt19937& random) const {
    const std::string cached = contents(link);
    std::string kept = contents(image);
    const auto [least, most] = std::minmax({cached.size(), kept.size()});
    kept.resize(std::array{kept.size(), cached.size(), least + random() % (most - least + 1)}[random() % 3]);
    const auto share = random() % 3;
    each_dirty([&](std::uint64_t first, std::uint64_t end) {
      end = std::min({end, cached.size(), kept.size()});
      for (std::uint64_t next = 0; first < end; first = next) {
        next = std::min(end, (first / kSectorBytes + 1) * kSectorBytes);
        if (random() % 2 < share) cached.copy(&kept[first], next - first, first);
      }
    });
    std::ofstream(link) << kept;
  }

  Path link;
  Path image;
  Path dirty;
};

// Returns false if a sync has already taken the record away in part.
bool undo_names(const Path& record) {
  std::vector<std::pair<Path, Path>> earlier;
  std::ifstream lines(record / "names");
  for (Path name, file; lines >> name >> file;) {
    if (!file.empty() && !exists(file)) return false;
    earlier.emplace_back(name, file);
  }
  for (const auto& [name, file] : earlier) {
    std::error_code folder_gone;
    remove(name, folder_gone);
    if (!file.empty()) create_hard_link(file, name, folder_gone);
  }
  return !earlier.empty();
}

}  // namespace

struct FaultyDisk::Controls {
  std::atomic<Fault> fault;
  std::atomic<int> countdown;
  std::atomic<std::uint64_t> free_bytes;  // 0 for the real figure
  std::atomic<std::uint64_t> changes_of_names;
};

FaultyDisk::FaultyDisk(const Path& state, std::function<void()> die)
    : files_(state / "files"), names_(state / "names"), die_(std::move(die)) {
  for (const Path& folder : {files_, names_}) create_directories(folder);
  File file(files_.parent_path() / "controls", File::Mode::write);
  file.truncate(sizeof(Controls));
  controls_ = static_cast<Controls*>(
      ::mmap(nullptr, sizeof(Controls), PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0));
  if (controls_ == MAP_FAILED) throw_file_error("map", file.path());
}

FaultyDisk::~FaultyDisk() { ::munmap(controls_, sizeof(Controls)); }

void FaultyDisk::arm(Fault fault, int calls) {
  controls_->countdown = calls;
  controls_->fault = fault;
}

bool FaultyDisk::has_struck() const { return controls_->fault != Fault::none && controls_->countdown <= 0; }

void FaultyDisk::limit_free_bytes(std::uint64_t bytes) { controls_->free_bytes = bytes; }

void FaultyDisk::mend() {
  controls_->fault = Fault::none;
  limit_free_bytes(0);
}

bool FaultyDisk::strikes(Fault fault) {
  if (controls_->fault != fault) return false;
  const int left = --controls_->countdown;
  return fault == Fault::failed_sync ? left == 0 : left <= 0;
}

void FaultyDisk::require_power() {
  if (strikes(Fault::power_cut)) die_();
}

// A folder's changes reach the disk in their order, as in a journalling file system.
void FaultyDisk::lose_unsynced(std::mt19937& random) {
  for (const Path& link : listing(files_)) {
    if (link.extension() == ".file") Shadow(files_, link.stem()).lose_unsynced(random);
  }
  for (const Path& folder : listing(names_)) {
    const std::set<Path> records = listing(folder);
    auto record = records.rbegin();
    for (auto lost = random() % (records.size() + 1); lost > 0 && undo_names(*record++);) --lost;
  }
  make_all_durable();
}

void FaultyDisk::make_all_durable() {
  for (const Path& folder : {files_, names_}) {
    for (const Path& entry : listing(folder)) remove_all(entry);
  }
}

void FaultyDisk::note_write(int descriptor, std::uint64_t offset, std::uint64_t size) {
  const Shadow shadow(files_, std::to_string(status_of(descriptor).st_ino));
  if (!exists(shadow.link)) {
    std::ofstream(shadow.image) << contents(open_path(descriptor));
    if (::linkat(AT_FDCWD, open_path(descriptor).c_str(), AT_FDCWD, shadow.link.c_str(), AT_SYMLINK_FOLLOW) != 0)
      return;
  }
  std::ofstream(shadow.dirty, std::ios::app) << fmt::format("{} {}\n", offset, size);
}

void FaultyDisk::note_names(const std::vector<Path>& paths) {
  struct stat folder{};
  if (::stat(paths.front().parent_path().c_str(), &folder) != 0) return;
  const Path record = names_ / std::to_string(folder.st_ino) / fmt::format("{:020}", ++controls_->changes_of_names);
  std::error_code synced_meanwhile;
  create_directories(record, synced_meanwhile);
  std::ostringstream lines;
  for (const Path& path : paths) {
    const Path file = exists(path) ? record / path.filename() : Path();
    if (!file.empty()) create_hard_link(path, file, synced_meanwhile);
    lines << path << ' ' << file << '\n';
  }
  std::ofstream(record / "names") << lines.str();
}

int FaultyDisk::open(const Path& path, int flags) {
  if ((flags & O_CREAT) == 0) return Disk::open(path, flags);
  require_power();
  if (!exists(path)) {
    if (strikes(Fault::full)) return fail_with(ENOSPC);
    note_names({path});
  } else if ((flags & O_TRUNC) != 0) {
    const Descriptor old(Disk::open(path, O_RDONLY));
    if (old.get() >= 0) note_write(old.get(), 0, status_of(old.get()).st_size);
  }
  return Disk::open(path, flags);
}

ssize_t FaultyDisk::write(const File& file, std::uint64_t offset, std::string_view bytes) {
  require_power();
  const bool was_full = has_struck();
  if (offset + bytes.size() > file.size() && strikes(Fault::full)) {
    if (was_full || bytes.size() == 1) return fail_with(ENOSPC);
    bytes = bytes.substr(0, bytes.size() / 2);
  }
  note_write(file.descriptor(), offset, bytes.size());
  return Disk::write(file, offset, bytes);
}

int FaultyDisk::truncate(const File& file, std::uint64_t size) {
  require_power();
  note_write(file.descriptor(), size, std::max(size, file.size()) - size);
  return Disk::truncate(file, size);
}

int FaultyDisk::sync(const File& file) {
  require_power();
  const bool fails = strikes(Fault::failed_sync);
  const struct stat status = status_of(file.descriptor());
  if (!S_ISDIR(status.st_mode)) {
    const Shadow shadow(files_, std::to_string(status.st_ino));
    if (!fails && exists(shadow.link)) shadow.sync();
    remove(shadow.dirty);
  } else if (!fails) {
    std::error_code synced_by_another;
    for (const Path& record : listing(names_ / std::to_string(status.st_ino))) remove_all(record, synced_by_another);
  }
  return fails ? fail_with(EIO) : 0;
}

int FaultyDisk::rename(const Path& from, const Path& to) {
  require_power();
  note_names({from, to});
  return Disk::rename(from, to);
}

int FaultyDisk::unlink(const Path& path) {
  require_power();
  if (exists(path)) note_names({path});
  return Disk::unlink(path);
}

std::uint64_t FaultyDisk::free_bytes(const Path& folder) {
  if (controls_->fault == Fault::full && has_struck()) return 0;
  const std::uint64_t limit = controls_->free_bytes;
  return limit != 0 ? limit : Disk::free_bytes(folder);
}

}  // namespace cairn::faults
