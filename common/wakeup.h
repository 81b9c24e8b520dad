// Sleeping on a descriptor in a way that another thread can cut short.
#pragma once

#include <chrono>

#include "common/file.h"

namespace cairn {

class Wakeup {
 public:
  Wakeup();

  // Ends the current wait, or else the next one.
  void signal();
  // Returns whether `fd` is readable. A negative `fd` waits for the signal or the timeout alone.
  bool wait_readable(int fd, std::chrono::milliseconds timeout);

 private:
  Descriptor event_;
};

}  // namespace cairn
