#include "common/net/link.h"

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <deque>

#include "common/net/wire.h"
#include "common/text.h"

namespace cairn::net {

namespace http = boost::beast::http;
namespace websocket = boost::beast::websocket;

struct Conversation {
  boost::beast::flat_buffer buffer;
  http::request<http::string_body> request;  // the server's last
  std::optional<websocket::stream<Wire&, false>> messages;
  std::deque<std::string> inbox;
  std::size_t inbox_bytes = 0;
  bool reading = false;
  error_code failure;
};

namespace {

// Above the largest frame.
constexpr std::size_t kMaxMessageBytes = 0xf100'0000;
// Beyond these the other end has to wait.
constexpr std::size_t kInboxBytes = 1 << 20;
constexpr std::size_t kInboxMessages = 256;
constexpr std::size_t kMaskBytes = 64 << 10;

auto ignoring_size(Wire::Done done) {
  return [then = std::move(done)](error_code problem, std::size_t) { then(problem); };
}

Headers headers_of(const http::fields& fields) {
  Headers headers;
  for (const auto& field : fields) headers[lower(field.name_string())] = field.value();
  return headers;
}

Reply reply_of(http::response<http::string_body>& response) {
  return {response.result_int(), std::move(response.body()), headers_of(response)};
}

auto& open_messages(Wire& wire) {
  auto& messages = wire.conversation->messages.emplace(wire);
  messages.binary(true);
  messages.auto_fragment(false);
  messages.read_message_max(kMaxMessageBytes);
  messages.write_buffer_bytes(kMaskBytes);
  return messages;
}

// Also while sending, or two ends that both send would wait for each other.
void keep_reading(Conversation& state) {
  if (state.reading || state.failure || state.inbox_bytes > kInboxBytes || state.inbox.size() > kInboxMessages) return;
  state.reading = true;
  state.messages->async_read(state.buffer, [&state](error_code problem, std::size_t size) {
    state.reading = false;
    state.failure = problem;
    if (problem) return;
    state.inbox.emplace_back(static_cast<const char*>(state.buffer.data().data()), size);
    state.inbox_bytes += size;
    state.buffer.clear();
    if (size > 4 * kInboxBytes) state.buffer.shrink_to_fit();
    keep_reading(state);
  });
}

}  // namespace

Link::Link(std::unique_ptr<Wire> accepted) : wire_(std::move(accepted)) {
  wire_->conversation = std::make_shared<Conversation>();
}

Link::Link(const Address& address, const std::stop_token& stop, bool allowed_plain) : Link(std::make_unique<Wire>()) {
  const std::stop_callback on_stop(stop, [&] { interrupt(); });
  wire_->connect(address, allowed_plain);
}

Link::Link(Link&&) noexcept = default;

Link::~Link() {
  if (wire_) wire_->conversation->messages.reset();  // it has a timer of the context
}

const std::string& Link::remote() const { return wire_->remote; }

void Link::interrupt() {
  wire_->interrupted = true;
  asio::post(wire_->context, [] {});
}

Reply Link::exchange(const Request& request, std::chrono::seconds patience) {
  http::request<http::string_body> out(http::string_to_verb(request.method), request.target, 11, request.body);
  out.set(http::field::host, remote());
  for (const auto& [name, value] : request.headers) out.set(name, value);
  out.prepare_payload();
  // A server that refuses a request early still has a reply.
  std::ignore = wire_->await([&](Wire::Done done) { http::async_write(*wire_, out, ignoring_size(std::move(done))); },
                             kPatience, true);
  http::response_parser<http::string_body> parser;
  parser.body_limit(kMaxMessageBytes);
  const auto read = [&](Wire::Done done) {
    http::async_read(*wire_, wire_->conversation->buffer, parser, ignoring_size(std::move(done)));
  };
  if (const error_code problem = wire_->await(read, patience)) throw wire_->lost(problem);
  return reply_of(parser.get());
}

std::optional<Reply> Link::upgrade(const Request& request) {
  auto& messages = open_messages(*wire_);
  messages.set_option(websocket::stream_base::decorator([headers = request.headers](websocket::request_type& out) {
    for (const auto& [name, value] : headers) out.set(name, value);
  }));
  websocket::response_type response;
  const error_code problem = wire_->await(
      [&](Wire::Done done) { messages.async_handshake(response, remote(), request.target, std::move(done)); },
      kPatience);
  if (problem == websocket::error::upgrade_declined) return reply_of(response);
  if (problem) throw wire_->lost(problem);
  return std::nullopt;
}

std::optional<Request> Link::read_request() {
  Conversation& state = *wire_->conversation;
  if (wire_->shake_hands()) return std::nullopt;
  http::request_parser<http::string_body> parser;
  parser.header_limit(kMaxHeaderBytes);
  parser.body_limit(kMaxBodyBytes);
  const error_code problem = wire_->await(
      [&](Wire::Done done) { http::async_read(*wire_, state.buffer, parser, ignoring_size(std::move(done))); },
      kPatience);
  if (!problem) {
    auto& in = state.request = parser.release();
    return Request{in.method_string(), in.target(), headers_of(in), std::move(in.body()), websocket::is_upgrade(in)};
  }
  if (problem == http::error::end_of_stream || problem.category() != make_error_code(http::error{}).category())
    return std::nullopt;
  state.request = {};
  state.request.keep_alive(false);
  const unsigned status = problem == http::error::body_limit ? 413 : problem == http::error::header_limit ? 431 : 400;
  reply({status, fmt::format("{}. A request may have {} of headers and {} of body.\n", problem.message(),
                             format_bytes(kMaxHeaderBytes), format_bytes(kMaxBodyBytes))});
  return std::nullopt;
}

bool Link::reply(Reply reply) {
  const auto& request = wire_->conversation->request;
  http::response<http::string_body> out(http::int_to_status(reply.status), request.version(), std::move(reply.body));
  for (const auto& [name, value] : reply.headers) out.set(name, value);
  out.keep_alive(request.keep_alive());
  out.prepare_payload();
  if (request.method() == http::verb::head) out.body().clear();
  const auto write = [&](Wire::Done done) { http::async_write(*wire_, out, ignoring_size(std::move(done))); };
  return !wire_->await(write, kPatience, true) && request.keep_alive();
}

void Link::accept_upgrade() {
  auto& messages = open_messages(*wire_);
  const auto accept = [&](Wire::Done done) { messages.async_accept(wire_->conversation->request, std::move(done)); };
  if (const error_code problem = wire_->await(accept, kPatience)) throw wire_->lost(problem);
}

void Link::limit_messages(std::size_t bytes) { wire_->conversation->messages->read_message_max(bytes); }

void Link::send(std::string_view message) {
  Conversation& state = *wire_->conversation;
  if (wire_->interrupted) throw wire_->lost(asio::error::operation_aborted);
  keep_reading(state);
  const auto write = [&](Wire::Done done) {
    state.messages->async_write(asio::buffer(message), ignoring_size(std::move(done)));
  };
  if (const error_code problem = wire_->await(write, kPatience, true)) throw wire_->lost(problem);
}

std::optional<std::string> Link::receive(std::chrono::milliseconds timeout, int other) {
  Conversation& state = *wire_->conversation;
  keep_reading(state);
  const auto is_ready = std::make_shared<bool>();
  std::optional<asio::posix::stream_descriptor> watched;
  const std::unique_ptr<asio::posix::stream_descriptor, void (*)(asio::posix::stream_descriptor*)> borrowed(
      other < 0 ? nullptr : &watched.emplace(wire_->context, other), [](auto* descriptor) { descriptor->release(); });
  if (watched)
    watched->async_wait(asio::posix::descriptor_base::wait_read, [is_ready](error_code) { *is_ready = true; });
  wire_->run_until([&] { return !state.inbox.empty() || state.failure || *is_ready; }, SteadyClock::now() + timeout);
  if (state.inbox.empty()) {
    if (state.failure) throw wire_->lost(state.failure);
    if (SteadyClock::now() - wire_->heard > kPatience) throw wire_->lost(asio::error::timed_out);
    return std::nullopt;
  }
  std::string message = std::move(state.inbox.front());
  state.inbox.pop_front();
  state.inbox_bytes -= message.size();
  return message;
}

Reply fetch(const Address& address, Request request, std::chrono::seconds patience, bool allowed_plain) {
  if (!address.user.empty())
    request.headers.emplace("authorization", basic_authorization(address.user, address.password));
  return Link(address, {}, allowed_plain).exchange(request, patience);
}

}  // namespace cairn::net
