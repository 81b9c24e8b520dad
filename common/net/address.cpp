#include "common/net/address.h"

#include <boost/algorithm/string/erase.hpp>
#include <boost/beast/core/detail/base64.hpp>
#include <boost/url.hpp>

#include "common/error.h"
#include "common/text.h"

namespace cairn::net {
namespace {

namespace urls = boost::urls;

constexpr std::size_t kFingerprintDigits = 64;

Error bad_address(const std::string& why) {
  return {kUsage, "that is not the address of a service: " + why, "",
          "Write https://USER@HOST:PORT, perhaps with ?fingerprint=HEX or ?ca=FILE. In a password, write @ / % as "
          "%40 %2F %25."};
}

}  // namespace

std::string Address::place() const {
  return contains(host, ':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

std::string Address::url() const {
  std::string text =
      fmt::format("{}://{}{}", tls ? "https" : "http", user.empty() ? "" : percent_encoded(user) + '@', place());
  for (char mark = '?';
       const auto& [name, value] : {std::pair{"fingerprint", fingerprint}, {"ca", authority}, {"trail", trail}}) {
    if (!value.empty()) text += fmt::format("{}{}={}", std::exchange(mark, '&'), name, percent_encoded(value));
  }
  return text;
}

bool is_service_url(std::string_view text) {
  const std::size_t end = text.find("://");
  return end != std::string_view::npos &&
         contains(std::array{"http", "https", "ws", "wss", "ogg", "trail"}, lower(std::string(text.substr(0, end))));
}

Address parse_address(std::string_view url, bool is_webhook) {
  const auto parsed = urls::parse_uri(url);
  if (!parsed || !is_service_url(url) || parsed->host().empty()) throw bad_address("it is no URL with a host");
  if (!is_webhook && contains(url.substr(url.find("://") + 3 + parsed->encoded_authority().size()), '@'))
    throw bad_address("it has an @ after the host");
  // Boost.URL 1.81 drops what follows a port's digits.
  if (!is_webhook && url.find('&', url.rfind('@') + 1) < url.find('?'))
    throw bad_address("its first option needs ? in place of &");
  const std::string scheme = lower(parsed->scheme());
  Address address{scheme != "http" && scheme != "ws", parsed->host_address()};
  if (is_webhook) address.port = address.tls ? 443 : 80;
  if (parsed->has_port()) address.port = parsed->port_number();
  if (address.port == 0) throw bad_address("the port is not from 1 to 65535");
  address.user = parsed->user();
  address.password = parsed->password();
  address.path = parsed->encoded_target();
  if (is_webhook) return address;
  for (const auto& option : parsed->params()) {
    if (option.key == "fingerprint") {
      address.fingerprint = lower(boost::erase_all_copy(option.value, ":"));
      if (address.fingerprint.size() != kFingerprintDigits) throw bad_address("a fingerprint has 64 digits");
    } else if (option.key == "ca") {
      address.authority = option.value;
    } else if (option.key == "trail") {
      address.trail = option.value;
    } else {
      throw bad_address("it has an unknown option");
    }
  }
  return address;
}

Target parse_target(std::string_view target) {
  const auto parsed = urls::parse_origin_form(target);
  if (!parsed) throw Error(kUsage, "the request's path is malformed");
  Target found;
  for (const std::string& segment : parsed->segments()) {
    if (!segment.empty()) found.segments.push_back(segment);
  }
  for (const auto& option : parsed->params()) found.query[option.key] = option.value;
  return found;
}

std::string percent_encoded(std::string_view text) { return urls::encode(text, urls::unreserved_chars); }

std::string basic_authorization(const std::string& user, const std::string& password) {
  namespace base64 = boost::beast::detail::base64;
  const std::string plain = user + ':' + password;
  std::string encoded(base64::encoded_size(plain.size()), '\0');
  base64::encode(encoded.data(), plain.data(), plain.size());
  return "Basic " + encoded;
}

std::optional<std::pair<std::string, std::string>> parse_basic_authorization(std::string_view header) {
  constexpr std::string_view kScheme = "basic ";
  if (lower(std::string(header.substr(0, kScheme.size()))) != kScheme) return std::nullopt;
  header.remove_prefix(kScheme.size());
  std::string plain(header.size(), '\0');
  plain.resize(boost::beast::detail::base64::decode(plain.data(), header.data(), header.size()).first);
  const std::size_t colon = plain.find(':');
  if (colon == std::string::npos) return std::nullopt;
  return std::pair(plain.substr(0, colon), plain.substr(colon + 1));
}

}  // namespace cairn::net
