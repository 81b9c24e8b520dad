#include "common/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <functional>

#include "common/disk.h"
#include "common/error.h"

namespace cairn {
namespace {

int open_flags(File::Mode mode) {
  if (mode == File::Mode::read) return O_RDONLY;
  return O_RDWR | O_CREAT | (mode == File::Mode::replace ? O_TRUNC : 0);
}

}  // namespace

void throw_file_error(std::string_view action, const Path& path) { throw file_error(action, path, errno); }

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

File::File(Path path, Mode mode) : path_(std::move(path)), descriptor_(disk().open(path_, open_flags(mode))) {
  if (descriptor() < 0) throw_file_error("open", path_);
}

std::uint64_t File::size() const {
  struct stat status{};
  if (::fstat(descriptor(), &status) != 0) throw_file_error("examine", path_);
  return status.st_size;
}

std::size_t File::read_at(std::uint64_t offset, std::span<char> buffer) const {
  std::size_t done = 0;
  while (done < buffer.size()) {
    const auto count = ::pread(descriptor(), &buffer[done], buffer.size() - done, static_cast<off_t>(offset + done));
    if (count < 0) throw_file_error("read", path_);
    if (count == 0) break;
    done += count;
  }
  return done;
}

void File::write_at(std::uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = disk().write(*this, offset, bytes);
    if (count < 0) throw_file_error("write", path_);
    bytes.remove_prefix(count);
    offset += count;
  }
}

void File::truncate(std::uint64_t size) {
  if (disk().truncate(*this, size) != 0) throw_file_error("truncate", path_);
}

void File::sync() {
  if (disk().sync(*this) != 0) throw_file_error("sync", path_);
}

bool File::try_lock() {
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (::fcntl(descriptor(), F_SETLK, &lock) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) throw_file_error("lock", path_);
  return false;
}

std::optional<pid_t> File::lock_holder() const {
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (::fcntl(descriptor(), F_GETLK, &lock) != 0) throw_file_error("examine", path_);
  if (lock.l_type == F_UNLCK) return std::nullopt;
  return lock.l_pid;
}

void File::await_lock() {
  if (::flock(descriptor(), LOCK_EX) != 0) throw_file_error("lock", path_);
}

File memory_file() {
  const Descriptor memory(::memfd_create("cairn", MFD_CLOEXEC));
  return {fmt::format("/proc/self/fd/{}", memory.get()), File::Mode::write};
}

Path File::open_path() const { return fmt::format("/proc/self/fd/{}", descriptor()); }

bool File::is_at_its_path() const {
  std::error_code gone;
  return equivalent(path_, open_path(), gone);
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "cairn-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw_file_error("create", name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

std::string read_file(const Path& path) {
  const File file(path, File::Mode::read);
  std::string contents(file.size(), '\0');
  contents.resize(file.read_at(0, contents));
  return contents;
}

namespace {

void replace_with(const Path& path, const std::function<void(File&)>& fill) {
  File draft(path.parent_path() / fmt::format(".{}.new", path.filename().string()), File::Mode::replace);
  fill(draft);
  draft.sync();
  if (disk().rename(draft.path(), path) != 0) throw_file_error("replace", path);
  sync_folder(path.parent_path());
}

}  // namespace

void replace_file(const Path& path, std::string_view contents) {
  replace_with(path, [&](File& draft) { draft.write_at(0, contents); });
}

void copy_durably(const Path& from, const Path& to) {
  replace_with(to,
               [&](File& draft) { copy_file(from, draft.path(), std::filesystem::copy_options::overwrite_existing); });
}

void remove_file(const Path& path) {
  if (disk().unlink(path) == 0) return sync_folder(path.parent_path());
  if (errno != ENOENT) throw_file_error("delete", path);
}

void sync_folder(const Path& folder) { File(folder, File::Mode::read).sync(); }

}  // namespace cairn
