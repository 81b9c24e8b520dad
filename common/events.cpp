#include "common/events.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "common/clock.h"

namespace cairn {

// It only repeats what reports say, so a full disk is no reason to fail.
void record_event(const Deployment& deployment, log::Level level, const std::string& text, ErrorCode code) {
  const std::string_view severity = level == log::Level::error     ? "ERROR"
                                    : level == log::Level::warning ? "WARNING"
                                                                   : "INFO";
  std::string line =
      fmt::format("{}  {:<7} CAIRN-{:04}  {}", format_local(now()), severity, static_cast<int>(code), text);
  std::ranges::replace(line, '\n', ' ');
  line += '\n';
  const Descriptor log(::open(deployment.event_file().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  std::ignore = ::write(log.get(), line.data(), line.size());
}

}  // namespace cairn
