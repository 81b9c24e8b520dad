#include "common/watch.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <tuple>

namespace cairn {

FileWatch::FileWatch() : notifications_(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {
  if (descriptor() < 0) throw_file_error("watch (see sysctl fs.inotify)", "a trail");
}

void FileWatch::add(const Path& file) {
  if (::inotify_add_watch(descriptor(), file.c_str(), IN_MODIFY) < 0)
    throw_file_error("watch (see sysctl fs.inotify)", file);
}

void FileWatch::clear() {
  std::array<char, 4096> events{};
  std::ignore = ::read(descriptor(), events.data(), events.size());
}

}  // namespace cairn
