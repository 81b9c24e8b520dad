#include "common/endpoint.h"

#include <map>
#include <mutex>

#include "common/clock.h"
#include "common/error.h"
#include "common/language/scanner.h"
#include "common/net/address.h"
#include "common/process/spawn.h"
#include "common/text.h"

namespace cairn {
namespace {

// A Replicat opens several connections at once, and a vault is slow.
constexpr auto kCommandReuse = std::chrono::seconds(5);

std::string run_password_command(const std::string& command) {
  static std::mutex mutex;
  static std::map<std::string, std::pair<SteadyClock::time_point, std::string>> answers;
  const std::lock_guard lock(mutex);
  auto& [expires, answer] = answers[command];
  if (SteadyClock::now() < expires) return answer;
  // Through standard input, since the command may hold a token of its own.
  const Finished ran = run_captured({"timeout", "30", "sh"}, command);
  if (ran.status != 0) {
    throw Error(kNoPassword, fmt::format("the command for a password ended with status {}", ran.status),
                ran.err.substr(0, std::min<std::size_t>(ran.err.find('\n'), 300)));
  }
  expires = SteadyClock::now() + kCommandReuse;
  return answer = ran.out;
}

}  // namespace

std::string PasswordSource::read() const {
  std::string found;
  if (kind == Kind::command) found = run_password_command(text);
  if (kind == Kind::file && exists(Path(text))) found = read_file(text);
  if (const char* value = kind == Kind::environment ? std::getenv(text.c_str()) : nullptr) found = value;
  if (found.starts_with(kByteOrderMark)) found.erase(0, kByteOrderMark.size());
  found.resize(std::min(found.find_first_of("\r\n"), found.size()));
  if (!found.empty()) return found;
  throw Error(kNoPassword, kind == Kind::command ? "the command for a password printed none"
                                                 : fmt::format("there is no password in {} {}",
                                                               kind == Kind::file ? "file" : "variable", text));
}

std::string Endpoint::current_password() const {
  if (reread) {
    const Endpoint stored = reread();
    if (stored.address == address) return stored.current_password();
  }
  return password_source.kind == PasswordSource::Kind::stored ? password : password_source.read();
}

Endpoint parse_endpoint(const std::string& text) {
  if (!net::is_service_url(text)) return postgres::parse_endpoint(text);
  const net::Address address = net::parse_address(text);
  return {std::string(kPeerEngine), address.url(), address.password};
}

}  // namespace cairn
