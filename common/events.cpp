#include "common/events.h"

#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <tuple>

#include "common/clock.h"

namespace cairn {
namespace {

// A full disk must not keep anyone from mending it.
void append_line(const Path& file, std::string line) {
  std::ranges::replace(line, '\n', ' ');
  line += '\n';
  const Descriptor log(::open(file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  std::ignore = ::write(log.get(), line.data(), line.size());
}

std::string own_user() {
  const passwd* found = ::getpwuid(::geteuid());
  return found != nullptr ? found->pw_name : std::to_string(::geteuid());
}

}  // namespace

void record_event(const Deployment& deployment, log::Level level, const std::string& text, ErrorCode code) {
  append_line(deployment.event_file(), fmt::format("{}  {:<7} CAIRN-{:04}  {}", format_local(now()),
                                                   log::severity(level), static_cast<int>(code), text));
}

void record_audit(const Deployment& deployment, const AuditEntry& entry) {
  append_line(deployment.audit_file(),
              boost::json::serialize(boost::json::object{{"time", format_utc(now())},
                                                         {"user", entry.user.empty() ? own_user() : entry.user},
                                                         {"address", entry.address},
                                                         {"action", entry.action},
                                                         {"outcome", entry.outcome}}));
}

}  // namespace cairn
