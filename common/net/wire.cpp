#include "common/net/wire.h"

#include <fmt/core.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/ssl/host_name_verification.hpp>
#include <thread>

#include "common/net/certificate.h"

namespace cairn::net {
namespace {

using asio::ip::tcp;
namespace ssl = asio::ssl;

bool is_loopback(const tcp::resolver::results_type& places) {
  return std::all_of(places.begin(), places.end(),
                     [](const auto& place) { return place.endpoint().address().is_loopback(); });
}

std::shared_ptr<ssl::context> new_settings(ssl::context::method method) {
  auto settings = std::make_shared<ssl::context>(method);
  SSL_CTX_set_min_proto_version(settings->native_handle(), TLS1_2_VERSION);
  return settings;
}

void tune(tcp::socket& socket) {
  error_code gone;
  std::ignore = socket.set_option(tcp::no_delay(true), gone);
  std::ignore = socket.set_option(tcp::socket::keep_alive(true), gone);
}

Error untrusted(const Address& address, const std::string& why) {
  return {kCertificate, fmt::format("cannot trust the certificate of {}", address.place()), why,
          "Add ?fingerprint= and what \"cairn serve\" prints there to the address, or ?ca= and its authority's file."};
}

void secure(Wire& wire, const Address& address) {
  const bool pinned = !address.fingerprint.empty();
  wire.tls_settings = new_settings(ssl::context::tls_client);
  error_code problem;
  if (!address.authority.empty()) std::ignore = wire.tls_settings->load_verify_file(address.authority, problem);
  if (problem) throw untrusted(address, fmt::format("There is no certificate in {}.", address.authority));
  if (!pinned && address.authority.empty()) wire.tls_settings->set_default_verify_paths();
  auto& tls = wire.tls.emplace(wire.socket, *wire.tls_settings);
  std::ignore = asio::ip::make_address(address.host, problem);
  if (problem) SSL_set_tlsext_host_name(tls.native_handle(), address.host.c_str());
  if (!pinned) {
    tls.set_verify_mode(ssl::verify_peer);
    tls.set_verify_callback(ssl::host_name_verification(address.host));
  }
  problem =
      wire.await([&](Wire::Done done) { tls.async_handshake(ssl::stream_base::client, std::move(done)); }, kPatience);
  if (problem.category() == asio::error::get_ssl_category()) {
    const auto verdict = SSL_get_verify_result(tls.native_handle());
    if (verdict == X509_V_OK || pinned) {
      throw Error(kCertificate, fmt::format("{} does not speak TLS", address.place()), problem.message(),
                  "Check the port. A service on loopback has TLS only with --tls.");
    }
    throw untrusted(address, verdict == X509_V_ERR_UNSPECIFIED ? "It is for another host."
                                                               : X509_verify_cert_error_string(verdict));
  }
  if (problem) throw wire.lost(problem);
  if (pinned && fingerprint(SSL_get0_peer_certificate(tls.native_handle())) != address.fingerprint)
    throw untrusted(address, "It has another fingerprint.");
}

}  // namespace

void Wire::read(const std::vector<asio::mutable_buffer>& buffers, Handler handler) {
  auto then = [this, next = std::move(handler)](error_code problem, std::size_t size) mutable {
    moved = heard = SteadyClock::now();
    std::move(next)(problem, size);
  };
  tls ? tls->async_read_some(buffers, std::move(then)) : socket.async_read_some(buffers, std::move(then));
}

void Wire::write(const std::vector<asio::const_buffer>& buffers, Handler handler) {
  auto then = [this, next = std::move(handler)](error_code problem, std::size_t size) mutable {
    moved = SteadyClock::now();
    std::move(next)(problem, size);
  };
  tls ? tls->async_write_some(buffers, std::move(then)) : socket.async_write_some(buffers, std::move(then));
}

void Wire::connect(const Address& address, bool allowed_plain) {
  remote = address.place();
  error_code problem;
  const auto places = tcp::resolver(context).resolve(address.host, std::to_string(address.port), problem);
  if (problem) throw lost(problem);
  if (!address.tls && !allowed_plain && !is_loopback(places)) {
    throw Error(kCertificate, fmt::format("{} is another machine, so it needs TLS", address.host), "",
                "Start the address with https:// or wss://.");
  }
  problem = await(
      [&](Done done) {
        asio::async_connect(socket, places,
                            [then = std::move(done)](error_code cause, const tcp::endpoint&) { then(cause); });
      },
      kPatience);
  if (problem) throw lost(problem);
  tune(socket);
  if (address.tls) secure(*this, address);
}

error_code Wire::shake_hands() {
  if (!std::exchange(must_shake_hands, false)) return {};
  return await([&](Done done) { tls->async_handshake(ssl::stream_base::server, std::move(done)); }, kPatience);
}

bool Wire::run_until(const std::function<bool()>& finished, SteadyClock::time_point deadline) {
  const auto busy = asio::make_work_guard(context);
  context.restart();
  while (!finished()) {
    if (interrupted) throw lost(asio::error::operation_aborted);
    if (context.poll_one() == 0 && context.run_one_until(deadline) == 0) return false;
  }
  return true;
}

error_code Wire::await(const std::function<void(Done)>& start, SteadyClock::duration patience, bool while_moving) {
  const auto outcome = std::make_shared<std::optional<error_code>>();
  start([outcome](error_code problem) { *outcome = problem; });
  const auto finished = [&] { return outcome->has_value(); };
  for (auto deadline = SteadyClock::now() + patience; !run_until(finished, deadline); deadline = moved + patience) {
    if (while_moving && SteadyClock::now() < moved + patience) continue;
    // The operation uses its caller's buffers, so it must never run again.
    interrupted = true;
    close();
    return asio::error::timed_out;
  }
  return **outcome;
}

void Wire::close() {
  error_code closed_already;
  std::ignore = socket.close(closed_already);
}

Error Wire::lost(const error_code& cause) const {
  return {kPeerUnreachable, fmt::format("no connection with {}: {}", remote, cause.message()), "",
          "Check the network, and that \"cairn serve\" listens on that address, with TLS if it starts with https."};
}

struct Listener::State {
  asio::io_context context{1};
  tcp::acceptor acceptor{context};
  asio::signal_set signals{context, SIGINT, SIGTERM};
  std::shared_ptr<ssl::context> tls_settings;
  Address address;
};

Listener::Listener(const std::string& host, int port,
                   const std::function<std::optional<Certificate>(bool)>& certificate)
    : state_(std::make_unique<State>()) {
  Address& address = state_->address = {.tls = false, .host = host, .port = port};
  std::string doing = "listen on " + address.place();
  try {
    const auto places = tcp::resolver(state_->context).resolve(host, std::to_string(port));
    state_->acceptor = tcp::acceptor(state_->context, *places.begin());
    address.port = state_->acceptor.local_endpoint().port();
    if (const auto files = certificate(is_loopback(places))) {
      doing = fmt::format("use the certificate {} with the key {}", files->chain.string(), files->key.string());
      state_->tls_settings = new_settings(ssl::context::tls_server);
      state_->tls_settings->use_certificate_chain_file(files->chain);
      state_->tls_settings->use_private_key_file(files->key, ssl::context::pem);
      address.tls = true;
      address.fingerprint = fingerprint(SSL_CTX_get0_certificate(state_->tls_settings->native_handle()));
    }
  } catch (const boost::system::system_error& problem) {
    throw Error(kCannotListen, fmt::format("cannot {}: {}", doing, problem.code().message()), "",
                "Choose another address with --listen, or correct dirprm/mgr.prm.");
  }
  state_->signals.async_wait([this](error_code, int) { state_->acceptor.close(); });
}

Listener::~Listener() = default;

const Address& Listener::address() const { return state_->address; }

std::optional<Link> Listener::accept() {
  while (state_->acceptor.is_open()) {
    auto wire = std::make_unique<Wire>();
    tcp::endpoint client;
    std::optional<error_code> outcome;
    state_->acceptor.async_accept(wire->socket, client, [&](error_code problem) { outcome = problem; });
    while (!outcome) state_->context.run_one();
    if (*outcome) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));  // it may be out of descriptors
      continue;
    }
    tune(wire->socket);
    wire->remote = client.address().to_string();
    wire->tls_settings = state_->tls_settings;
    wire->must_shake_hands = wire->tls_settings != nullptr;
    if (wire->tls_settings) wire->tls.emplace(wire->socket, *wire->tls_settings);
    return Link(std::move(wire));
  }
  return std::nullopt;
}

}  // namespace cairn::net
