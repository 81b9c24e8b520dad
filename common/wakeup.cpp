#include "common/wakeup.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>

namespace cairn {

Wakeup::Wakeup() : event_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (event_.get() < 0) throw_file_error("create", "eventfd");
}

void Wakeup::signal() { ::eventfd_write(event_.get(), 1); }

bool Wakeup::wait_readable(int fd, std::chrono::milliseconds timeout) {
  std::array<pollfd, 2> watched{{{fd, POLLIN, 0}, {event_.get(), POLLIN, 0}}};
  ::poll(watched.data(), watched.size(), static_cast<int>(timeout.count()));
  if (watched[1].revents != 0) {
    eventfd_t signals = 0;
    ::eventfd_read(event_.get(), &signals);
  }
  return watched[0].revents != 0;
}

}  // namespace cairn
