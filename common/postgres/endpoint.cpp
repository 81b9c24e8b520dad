#include "common/endpoint.h"

#include <fmt/format.h>
#include <libpq-fe.h>

#include <cstdlib>
#include <memory>
#include <vector>

#include "common/error.h"
#include "common/text.h"

namespace cairn::postgres {
namespace {

std::string connection_value(std::string_view value) {
  if (!value.empty() && value.find_first_of(" \t\r\n\v\f'\\") == std::string_view::npos) return std::string(value);
  std::string quoted = "'";
  for (const char c : value) {
    if (c == '\'' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '\'';
}

std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parse_options(const std::string& text) {
  return {PQconninfoParse(text.c_str(), nullptr), PQconninfoFree};
}

}  // namespace

std::string address_part(const Endpoint& endpoint, std::string_view keyword) {
  const auto options = parse_options(endpoint.address);
  for (const auto* option = options.get(); option != nullptr && option->keyword != nullptr; ++option) {
    if (option->keyword == keyword && option->val != nullptr) return option->val;
  }
  return {};
}

Endpoint parse_endpoint(const std::string& text) {
  const auto options = parse_options(text);
  // libpq's own message would quote the text, password and all.
  const auto refuse = [] {
    return Error(kUsage, "that is not a PostgreSQL URL or connection string", "",
                 "Write postgresql://USER@HOST:PORT/DATABASE or \"host=HOST dbname=DATABASE user=USER\". "
                 "In a URL, write @ / % in a password as %40 %2F %25.");
  };
  if (!options || text.empty()) throw refuse();

  bool uses_service = std::getenv("PGSERVICE") != nullptr;
  for (const auto* option = options.get(); option->keyword != nullptr; ++option) {
    uses_service |= option->val != nullptr && std::string_view(option->keyword) == "service";
  }
  const bool has_user = text.find('@') < text.find('/', text.find("://") + 3);
  Endpoint endpoint{"postgresql"};
  std::vector<std::string> settings;
  std::string role;
  bool several_hosts = false;
  for (const auto* option = options.get(); option->keyword != nullptr; ++option) {
    const std::string_view keyword = option->keyword;
    const char* value = option->val;
    // The environment's choices are kept, so that a later start from another shell reaches the same database.
    const bool inherits = keyword == "service" || (!uses_service && keyword != "password");
    if (value == nullptr && option->envvar != nullptr && inherits) value = std::getenv(option->envvar);
    if (value == nullptr) continue;
    if (keyword == "password") {
      endpoint.password = value;
    } else if (keyword == "sslpassword") {
      endpoint.key_password = value;
    } else if (keyword == "target_session_attrs") {
      role = value;
    } else {
      several_hosts |= keyword.starts_with("host") && contains(std::string_view(value), ',');
      // An unescaped @ or / in a password spills it into these parts, which are shown in messages.
      const std::string_view part = value;
      const bool spilt = keyword == "host"   ? part.find('@', 1) != std::string_view::npos  // "@name" is a socket
                         : keyword == "port" ? part.find_first_not_of("0123456789,") != std::string_view::npos
                                             : keyword == "dbname" && contains(part, '@') &&
                                                   std::ranges::count(text, '@') > (has_user ? 1 : 0);
      if (spilt && text.starts_with("postgres")) throw refuse();
      settings.push_back(fmt::format("{}={}", keyword, connection_value(value)));
    }
  }
  endpoint.address = fmt::format("{}", fmt::join(settings, " "));
  endpoint.reads_standby = role == "standby" || role == "prefer-standby";
  // A database behind a cutover's fence is read-only by default, yet still the one that is meant.
  if (several_hosts || !role.empty()) endpoint.address += " target_session_attrs=primary";
  return endpoint;
}

}  // namespace cairn::postgres
