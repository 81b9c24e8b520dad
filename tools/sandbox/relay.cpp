#include "tools/sandbox/relay.h"

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <deque>
#include <future>
#include <thread>

#include "common/clock.h"

namespace cairn::sandbox {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

tcp::endpoint loopback(int port) { return {asio::ip::address_v4::loopback(), static_cast<std::uint16_t>(port)}; }

struct Link {
  tcp::socket client;
  tcp::socket server;
  bool silent = false;
};

// One direction of one connection. An empty piece stands for the end of the stream.
class Lane : public std::enable_shared_from_this<Lane> {
 public:
  Lane(std::shared_ptr<Link> link, tcp::socket& from, tcp::socket& to, std::chrono::microseconds delay)
      : link_(std::move(link)), from_(from), to_(to), timer_(from.get_executor()), delay_(delay) {}

  void read() {
    from_.async_read_some(asio::buffer(buffer_),
                          [this, self = shared_from_this()](error_code problem, std::size_t size) {
                            if (!link_->silent) {
                              under_way_.emplace_back(SteadyClock::now() + delay_, std::string(buffer_.data(), size));
                              if (under_way_.size() == 1) deliver();
                            }
                            if (!problem) read();
                          });
  }

 private:
  void deliver() {
    timer_.expires_at(under_way_.front().first);
    timer_.async_wait([this, self = shared_from_this()](error_code) {
      const std::string& piece = under_way_.front().second;
      if (link_->silent) return;
      if (piece.empty()) return to_.close();
      asio::async_write(to_, asio::buffer(piece), [this, self](error_code problem, std::size_t) {
        if (link_->silent) return;
        if (problem) return from_.close();
        under_way_.pop_front();
        if (!under_way_.empty()) deliver();
      });
    });
  }

  std::shared_ptr<Link> link_;
  tcp::socket& from_;
  tcp::socket& to_;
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

struct Relay::Loop {
  // A socket that is bound and does not listen refuses connections, and keeps its port.
  void listen(int new_port) {
    server_port = new_port;
    acceptor.close();
    acceptor.open(tcp::v4());
    acceptor.set_option(tcp::acceptor::reuse_address(true));
    acceptor.bind(loopback(port));
    port = acceptor.local_endpoint().port();
    if (server_port == 0) return;
    acceptor.listen();
    accept();
  }

  void accept() {
    acceptor.async_accept([this](error_code problem, tcp::socket accepted) {
      if (problem == asio::error::operation_aborted || server_port == 0) return;
      const auto link = std::make_shared<Link>(Link{std::move(accepted), tcp::socket(context), silences_new});
      if (!problem && !link->server.connect({server_host, static_cast<std::uint16_t>(server_port)}, problem)) {
        for (tcp::socket* socket : {&link->client, &link->server})
          std::ignore = socket->set_option(tcp::no_delay(true), problem);
        std::make_shared<Lane>(link, link->client, link->server, delay)->read();
        std::make_shared<Lane>(link, link->server, link->client, delay)->read();
        std::erase_if(links, [](const std::weak_ptr<Link>& known) { return known.expired(); });
        links.push_back(link);
      }
      accept();
    });
  }

  void run(const std::function<void()>& action) {
    std::packaged_task<void()> task(action);
    auto done = task.get_future();
    asio::post(context, std::move(task));
    done.get();
  }

  void each_link(const std::function<void(Link&)>& action) {
    run([&] {
      for (const auto& known : links) {
        if (const auto link = known.lock()) action(*link);
      }
    });
  }

  std::chrono::microseconds delay;
  asio::ip::address server_host;
  int server_port = 0;
  int port = 0;
  std::atomic<bool> silences_new = false;
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> stay{context.get_executor()};
  tcp::acceptor acceptor{context};
  std::vector<std::weak_ptr<Link>> links{};
  std::jthread thread{};
};

Relay::Relay(int server_port, std::chrono::microseconds round_trip, const std::string& server_host)
    : loop_(new Loop{round_trip / 2, asio::ip::make_address(server_host)}) {
  loop_->listen(server_port);
  port_ = loop_->port;
  loop_->thread = std::jthread([this] { loop_->context.run(); });
}

Relay::~Relay() { loop_->context.stop(); }

void Relay::point_at(int server_port) {
  loop_->run([&] { loop_->listen(server_port); });
}

void Relay::cut() {
  loop_->each_link([](Link& link) {
    link.client.close();
    link.server.close();
  });
}

void Relay::silence(bool new_ones) {
  loop_->silences_new = new_ones;
  loop_->each_link([](Link& link) { link.silent = true; });
}

void Relay::mend() {
  loop_->silences_new = false;
  loop_->each_link([](Link& link) {
    if (link.silent) link.server.close();
  });
}

}  // namespace cairn::sandbox
