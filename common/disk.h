// The system calls that decide what survives a power cut. Tests replace them with ones that lose writes or fail.
// Each takes what its system call takes, and returns -1 with errno when it fails.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string_view>

#include "common/file.h"

namespace cairn {

class Disk {
 public:
  virtual ~Disk() = default;

  virtual int open(const Path& path, int flags);
  virtual ssize_t write(const File& file, std::uint64_t offset, std::string_view bytes);
  virtual int truncate(const File& file, std::uint64_t size);
  // Of a folder too.
  virtual int sync(const File& file);
  virtual int rename(const Path& from, const Path& to);
  virtual int unlink(const Path& path);
  // Throws instead.
  virtual std::uint64_t free_bytes(const Path& folder);
};

Disk& disk();
// Only while no other thread runs. Null brings back the real one.
void replace_disk(Disk* replacement);

}  // namespace cairn
