#include "tools/sandbox/delay.h"

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <deque>
#include <thread>

#include "common/clock.h"

namespace cairn::sandbox {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Socket = std::shared_ptr<tcp::socket>;

tcp::endpoint loopback(int port) { return {asio::ip::address_v4::loopback(), static_cast<std::uint16_t>(port)}; }

// One direction of one connection. An empty piece stands for the end of the stream.
class Lane : public std::enable_shared_from_this<Lane> {
 public:
  Lane(Socket from, Socket to, std::chrono::microseconds delay)
      : from_(std::move(from)), to_(std::move(to)), timer_(from_->get_executor()), delay_(delay) {}

  void read() {
    from_->async_read_some(asio::buffer(buffer_),
                           [this, self = shared_from_this()](error_code problem, std::size_t size) {
                             under_way_.emplace_back(SteadyClock::now() + delay_, std::string(buffer_.data(), size));
                             if (under_way_.size() == 1) deliver();
                             if (!problem) read();
                           });
  }

 private:
  void deliver() {
    timer_.expires_at(under_way_.front().first);
    timer_.async_wait([this, self = shared_from_this()](error_code) {
      const std::string& piece = under_way_.front().second;
      if (piece.empty()) return to_->close();
      asio::async_write(*to_, asio::buffer(piece), [this, self](error_code problem, std::size_t) {
        if (problem) return from_->close();
        under_way_.pop_front();
        if (!under_way_.empty()) deliver();
      });
    });
  }

  Socket from_;
  Socket to_;
  asio::steady_timer timer_;
  std::chrono::microseconds delay_;
  std::array<char, 256 << 10> buffer_{};
  std::deque<std::pair<SteadyClock::time_point, std::string>> under_way_;
};

}  // namespace

int free_port() {
  asio::io_context context;
  return tcp::acceptor(context, loopback(0)).local_endpoint().port();
}

struct DelayRelay::Loop {
  void accept() {
    acceptor.async_accept([this](error_code problem, tcp::socket accepted) {
      const auto client = std::make_shared<tcp::socket>(std::move(accepted));
      const auto server = std::make_shared<tcp::socket>(context);
      if (!problem && !server->connect(loopback(server_port), problem)) {
        for (const Socket& socket : {client, server}) socket->set_option(tcp::no_delay(true));
        std::make_shared<Lane>(client, server, delay)->read();
        std::make_shared<Lane>(server, client, delay)->read();
      }
      accept();
    });
  }

  int server_port;
  std::chrono::microseconds delay;
  asio::io_context context{1};
  tcp::acceptor acceptor{context, loopback(0)};
  std::jthread thread{};
};

DelayRelay::DelayRelay(int server_port, std::chrono::microseconds round_trip)
    : loop_(new Loop{server_port, round_trip / 2}) {
  loop_->accept();
  loop_->thread = std::jthread([this] { loop_->context.run(); });
}

DelayRelay::~DelayRelay() { loop_->context.stop(); }

int DelayRelay::port() const { return loop_->acceptor.local_endpoint().port(); }

}  // namespace cairn::sandbox
