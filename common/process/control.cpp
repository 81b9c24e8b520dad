#include "common/process/control.h"

#include <fmt/core.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <thread>

namespace cairn {
namespace {

namespace asio = boost::asio;
using Local = asio::local::stream_protocol;
using boost::system::error_code;
using namespace std::chrono_literals;

constexpr std::size_t kMaxRequestBytes = 1024;

// A socket's address holds 107 bytes, which a deployment's path may exceed.
Local::endpoint address_in(const File& folder, const Path& socket) {
  return {fmt::format("/proc/self/fd/{}/{}", folder.descriptor(), socket.filename().string())};
}

struct Exchange {
  Local::socket socket;
  std::string text;
};

}  // namespace

struct ControlServer::Loop {
  Loop(const Path& socket, Handlers given) : handlers(std::move(given)) {
    remove(socket);
    acceptor = Local::acceptor(context, address_in(File(socket.parent_path(), File::Mode::read), socket));
    signals.async_wait([this](error_code, int) { handlers.stop(); });
    accept();
    schedule_tick();
    thread = std::jthread([this] { context.run(); });
  }

  void accept() {
    acceptor.async_accept([this](error_code problem, Local::socket socket) {
      if (!problem) serve(std::make_shared<Exchange>(Exchange{std::move(socket), {}}));
      accept();
    });
  }

  void serve(const std::shared_ptr<Exchange>& exchange) {
    asio::async_read_until(exchange->socket, asio::dynamic_buffer(exchange->text, kMaxRequestBytes), '\n',
                           [this, exchange](error_code problem, std::size_t size) {
                             if (problem) return;
                             exchange->text = handlers.answer(exchange->text.substr(0, size - 1)) + '\n';
                             asio::async_write(exchange->socket, asio::buffer(exchange->text),
                                               [exchange](error_code, std::size_t) {});
                           });
  }

  void schedule_tick() {
    timer.expires_after(1s);
    timer.async_wait([this](error_code) {
      handlers.tick();
      schedule_tick();
    });
  }

  Handlers handlers;
  asio::io_context context;
  Local::acceptor acceptor{context};
  asio::signal_set signals{context, SIGINT, SIGTERM};
  asio::steady_timer timer{context};
  std::jthread thread;
};

ControlServer::ControlServer(const Path& socket, Handlers handlers)
    : loop_(std::make_unique<Loop>(socket, std::move(handlers))) {}

ControlServer::~ControlServer() { loop_->context.stop(); }

std::optional<std::string> ask_process(const Path& socket, const std::string& request) {
  if (!exists(socket)) return std::nullopt;
  const File folder(socket.parent_path(), File::Mode::read);
  asio::io_context context;
  Local::socket peer(context);
  std::string reply;
  bool answered = false;
  peer.async_connect(address_in(folder, socket), [&](error_code problem) {
    if (!problem) asio::write(peer, asio::buffer(request + '\n'), problem);
    if (problem) return;
    asio::async_read_until(peer, asio::dynamic_buffer(reply), '\n',
                           [&](error_code failure, std::size_t) { answered = !failure; });
  });
  context.run_for(1s);
  return answered ? std::optional(reply) : std::nullopt;
}

}  // namespace cairn
