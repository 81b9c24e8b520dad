#include "common/disk.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

namespace cairn {
namespace {

Disk* replaced = nullptr;

}  // namespace

int Disk::open(const Path& path, int flags) { return ::open(path.c_str(), flags | O_CLOEXEC, 0600); }

ssize_t Disk::write(const File& file, std::uint64_t offset, std::string_view bytes) {
  return ::pwrite(file.descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
}

int Disk::truncate(const File& file, std::uint64_t size) {
  return ::ftruncate(file.descriptor(), static_cast<off_t>(size));
}

int Disk::sync(const File& file) { return ::fdatasync(file.descriptor()); }

int Disk::rename(const Path& from, const Path& to) { return std::rename(from.c_str(), to.c_str()); }

int Disk::unlink(const Path& path) { return ::unlink(path.c_str()); }

std::uint64_t Disk::free_bytes(const Path& folder) { return space(folder).available; }

Disk& disk() {
  static Disk real;
  return replaced != nullptr ? *replaced : real;
}

void replace_disk(Disk* replacement) { replaced = replacement; }

}  // namespace cairn
