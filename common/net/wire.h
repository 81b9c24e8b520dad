// The socket under a Link, as a stream for Beast. Its two ways are erased, so that Beast is compiled once for both.
#pragma once

#include <atomic>
#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/role.hpp>
#include <functional>

#include "common/clock.h"
#include "common/error.h"
#include "common/net/link.h"

namespace cairn::net {

namespace asio = boost::asio;
using boost::system::error_code;

// What link.cpp keeps about the protocols.
struct Conversation;

struct Wire {
  using executor_type = asio::io_context::executor_type;
  using Handler = asio::any_completion_handler<void(error_code, std::size_t)>;
  using Done = std::function<void(error_code)>;

  executor_type get_executor() { return context.get_executor(); }
  template <class Buffers, class Token>
  void async_read_some(const Buffers& buffers, Token&& handler) {
    read({asio::buffer_sequence_begin(buffers), asio::buffer_sequence_end(buffers)}, std::forward<Token>(handler));
  }
  template <class Buffers, class Token>
  void async_write_some(const Buffers& buffers, Token&& handler) {
    write({asio::buffer_sequence_begin(buffers), asio::buffer_sequence_end(buffers)}, std::forward<Token>(handler));
  }

  void connect(const Address& address, bool allowed_plain);
  // On an accepted one, before the first read.
  error_code shake_hands();

  // Runs until `finished` or the deadline, and returns which. Throws once interrupted.
  bool run_until(const std::function<bool()>& finished, SteadyClock::time_point deadline);
  // Runs one operation to its end, or closes the socket. With `while_moving`, each byte renews the patience.
  error_code await(const std::function<void(Done)>& start, SteadyClock::duration patience, bool while_moving = false);
  void close();
  Error lost(const error_code& cause) const;

  // It outlives the context, whose abandoned handlers point into it.
  std::shared_ptr<Conversation> conversation;
  asio::io_context context{1};
  asio::ip::tcp::socket socket{context};
  std::shared_ptr<asio::ssl::context> tls_settings;
  std::optional<asio::ssl::stream<asio::ip::tcp::socket&>> tls;
  bool must_shake_hands = false;
  std::string remote;
  std::atomic<bool> interrupted = false;
  SteadyClock::time_point heard = SteadyClock::now();
  SteadyClock::time_point moved = heard;  // either way

 private:
  void read(const std::vector<asio::mutable_buffer>& buffers, Handler handler);
  void write(const std::vector<asio::const_buffer>& buffers, Handler handler);
};

inline void beast_close_socket(Wire& wire) { wire.close(); }

template <class Handler>
void async_teardown(boost::beast::role_type, Wire& wire, Handler&& handler) {
  wire.close();
  asio::post(wire.context, [done = std::forward<Handler>(handler)]() mutable { done(error_code{}); });
}

}  // namespace cairn::net
