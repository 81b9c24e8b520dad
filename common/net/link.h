// One network connection, with or without TLS: HTTP, and after an upgrade WebSocket messages. Every call blocks its
// thread, and has a time limit. Asio and Beast stay behind this header.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>

#include "common/file.h"
#include "common/net/address.h"

namespace cairn::net {

using Headers = std::map<std::string, std::string>;  // with names in lower case

struct Request {
  std::string method;
  std::string target;
  Headers headers;
  std::string body;
  bool is_upgrade = false;

  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

struct Reply {
  unsigned status = 200;
  std::string body;
  Headers headers;
};

inline constexpr std::size_t kMaxHeaderBytes = 16 << 10;
inline constexpr std::size_t kMaxBodyBytes = 4 << 20;
// To connect, to send a whole request, and for an upgraded link to stay silent.
inline constexpr std::chrono::seconds kPatience{15};

struct Wire;

class Link {
 public:
  // Without TLS it connects only to loopback, unless that is `allowed_plain`.
  Link(const Address& address, const std::stop_token& stop, bool allowed_plain = false);
  explicit Link(std::unique_ptr<Wire> accepted);
  Link(Link&&) noexcept;
  ~Link();

  const std::string& remote() const;
  // Any thread may call it. Every call fails from then on.
  void interrupt();

  Reply exchange(const Request& request, std::chrono::seconds patience);
  // Returns the server's refusal, if any.
  std::optional<Reply> upgrade(const Request& request);

  // Nothing once the client has gone or been too slow, or has been told that its request is malformed or too large.
  std::optional<Request> read_request();
  // Returns whether the client wants to send another.
  bool reply(Reply reply);
  void accept_upgrade();

  // Those that it receives. By default one may hold the largest frame.
  void limit_messages(std::size_t bytes);
  void send(std::string_view message);
  // Nothing after the timeout, or once `other` is readable.
  std::optional<std::string> receive(std::chrono::milliseconds timeout, int other = -1);

 private:
  std::unique_ptr<Wire> wire_;
};

// One exchange on a connection of its own, with the address's login unless the request has one.
Reply fetch(const Address& address, Request request, std::chrono::seconds patience = kPatience,
            bool allowed_plain = false);

struct Certificate {
  Path chain;
  Path key;
};

class Listener {
 public:
  // Port 0 means any. `certificate` is asked for one, with whether the host is loopback, and may give none for that.
  Listener(const std::string& host, int port, const std::function<std::optional<Certificate>(bool)>& certificate);
  ~Listener();

  const Address& address() const;
  // Nothing after SIGINT or SIGTERM.
  std::optional<Link> accept();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cairn::net
