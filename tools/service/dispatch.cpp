#include "tools/service/dispatch.h"

#include <unistd.h>

#include <boost/algorithm/string/split.hpp>
#include <semaphore>

#include "common/deployment/group.h"
#include "common/deployment/record.h"
#include "common/error_catalogue.h"
#include "common/events.h"
#include "common/language/scanner.h"
#include "common/process/spawn.h"
#include "common/text.h"
#include "tools/admin/processes.h"
#include "tools/service/server.h"

namespace cairn::service {

// What the service hands to a child.
struct Errand {
  std::string method;
  std::string target;
  std::string body;
  std::string user;
  std::string address;
};

BOOST_DESCRIBE_STRUCT(Errand, (), (method, target, body, user, address))

namespace {

constexpr std::ptrdiff_t kMostChildren = 16;

Error bad_field(std::string_view name, std::string_view should_be) {
  return {kUsage, fmt::format("\"{}\" must be {}", name.substr(name.starts_with('/') ? 1 : 0), should_be), "",
          "/services/v2/openapi.json describes every request."};
}

bool matches(const Route& route, const std::vector<std::string>& segments, std::map<std::string, std::string>& values) {
  std::vector<std::string> pattern;
  boost::split(pattern, route.path == "/" ? "" : route.path, [](char c) { return c == '/'; });
  values.clear();
  return std::ranges::equal(pattern, segments, [&](const std::string& wanted, const std::string& given) {
    if (!wanted.starts_with('{')) return wanted == given;
    return values.emplace(wanted.substr(1, wanted.size() - 2), given).second;
  });
}

const Route* find_route(const net::Request& request, Call& call) {
  const auto segments = resource_of(request).segments;
  call.collection = segments.empty() ? "" : segments.front();
  for (const Route& route : route_table()) {
    if (route.method == (request.method == "HEAD" ? "GET" : request.method) && matches(route, segments, call.values))
      return &route;
  }
  return nullptr;
}

bool has_type(const json::value& value, std::string_view type) {
  return type.empty() || value.is_null() || (type == "string" && value.is_string()) ||
         (type == "integer" && value.is_int64()) || (type == "boolean" && value.is_bool()) ||
         (type == "array" && value.is_array()) || (type == "object" && value.is_object());
}

// An unknown field is refused, since it may have been meant to prevent something.
void take_input(const Route& route, const net::Request& request, Call& call) {
  const auto field_named = [&](const std::string& name) {
    const auto found = std::ranges::find(route.fields, name, &Field::name);
    if (found != route.fields.end()) return *found;
    std::vector<std::string> names(route.fields.size());
    std::ranges::transform(route.fields, names.begin(), &Field::name);
    throw Error(kUsage, fmt::format("there is no field \"{}\"", name), "",
                names.empty() ? "This request has none." : fmt::format("This request has: {}.", listed(names)));
  };
  for (const auto& [key, value] : resource_of(request).query) {
    if (route.access == Access::anyone && route.fields.empty()) break;
    const bool is_flag = field_named('?' + key).type == "boolean";
    if (is_flag && !contains(std::array{"", "true", "false"}, value)) throw bad_field(key, "true or false");
    if (!is_flag || value != "false") call.values[key] = value;
  }
  if (route.method == "GET" || request.body.find_first_not_of(" \t\r\n") == std::string::npos) return;
  boost::system::error_code problem;
  const std::size_t start = request.body.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  const json::value body = json::parse(std::string_view(request.body).substr(start), problem);
  if (problem || !body.is_object())
    throw Error(kUsage, "the request's body is no JSON object", problem ? problem.message() : "",
                "Send {\"field\": value}.");
  call.body = body.as_object();
  call.body.erase("$schema");
  for (const auto& [key, value] : call.body) {
    const Field field = field_named(key);
    if (!has_type(value, field.type)) throw bad_field(key, fmt::format("of type {}", field.type));
  }
}

std::string action_of(const Route& route, const Call& call) {
  std::string action = fmt::format("{} {}", route.method, route.path);
  for (const auto& [key, value] : call.values) {
    const std::size_t at = action.find('{' + key + '}');
    if (at != std::string::npos) action.replace(at, key.size() + 2, value.substr(0, 100));
    if (at == std::string::npos) action += ' ' + key;
  }
  for (const auto& [key, value] : call.body) {
    if (value == true || key == "config") action += ' ' + std::string(key);
    if (key == "status" && value.is_string()) action += ' ' + std::string(value.as_string().subview(0, 20));
  }
  return action;
}

json::object message_json(std::string_view severity, const Error& error) {
  return {{"$schema", "ogg:message"},
          {"code", error.code == ErrorCode{} ? "" : code_name(error.code)},
          {"severity", severity},
          {"title", error.what()},
          {"detail", error.detail},
          {"hint", error.hint.empty() ? explain(error.code).remedy : std::string_view(error.hint)},
          {"issued", format_utc(now())},
          {"type", "about:blank"}};
}

net::Reply standard_reply(unsigned status, const json::array& messages, const json::value& response) {
  json::object reply{{"$schema", "api:standardResponse"}, {"links", json::array()}, {"messages", messages}};
  if (!response.is_null()) reply["response"] = response;
  return {status, json::serialize(reply) + '\n', {{"content-type", "application/json"}}};
}

unsigned status_of(ErrorCode code) {
  switch (code) {
    case kUsage:
    case kSyntax: return 400;
    case kUnauthorized: return 401;
    case kForbidden: return 403;
    case kNotFound: return 404;
    case kAlreadyExists:
    case kWrongState: return 409;
    case kTooManyRequests: return 429;
    case kInternal: return 500;
    default: return 422;
  }
}

net::Reply run_child(const Call& call, const net::Request& request) {
  // Apart, so that readers who wait cannot keep an operator out.
  using Room = std::counting_semaphore<kMostChildren>;
  static Room of_operators(kMostChildren);
  static Room of_readers(kMostChildren);
  Room& room = call.user.role == admin::Role::admin ? of_operators : of_readers;
  if (!room.try_acquire_for(net::kPatience))
    throw Error(kTooManyRequests, fmt::format("the service is busy with {} long requests", kMostChildren));
  const std::unique_ptr<Room, void (*)(Room*)> taken(&room, [](auto* left) { left->release(); });
  const Errand errand{request.method, request.target, request.body, call.user.name, call.address};
  const Finished child = run_captured({admin::program_folder() / "cairn", "--home", call.deployment.home(), "answer"},
                                      json::serialize(to_json(errand)));
  const auto status = parse_number<unsigned>(std::string_view(child.out).substr(0, 3));
  if (!status)
    throw Error(kInternal, fmt::format("the request's process ended with status {}", child.status), child.err);
  return {*status, child.out.substr(3), {{"content-type", "application/json"}}};
}

File& printed_file() {
  static File file = memory_file();
  return file;
}

}  // namespace

std::string Call::name() const { return parse_group_name(values.at("name")); }

std::uint64_t Call::query_number(const std::string& key, std::uint64_t usual) const {
  const auto number = values.contains(key) ? parse_number<std::uint64_t>(values.at(key)) : usual;
  if (!number) throw bad_field(key, "a whole number");
  return *number;
}

const json::value* Call::find(std::string_view pointer) const {
  const std::size_t rest = std::min(pointer.find('/', 1), pointer.size());
  const json::value* found = body.if_contains(pointer.substr(1, rest - 1));
  boost::system::error_code absent;
  if (found != nullptr) found = found->find_pointer(pointer.substr(rest), absent);
  return found != nullptr && !found->is_null() ? found : nullptr;
}

std::string Call::text(std::string_view pointer, std::optional<std::string> usual) const {
  const json::value* found = find(pointer);
  if (found != nullptr && found->is_int64()) return std::to_string(found->as_int64());
  if (usual && (found == nullptr || *found == "")) return std::move(*usual);
  if (found == nullptr || !found->is_string() || *found == "") throw bad_field(pointer, "given, as a string");
  return std::string(found->as_string());
}

bool Call::flag(std::string_view pointer, bool usual) const {
  const json::value* found = find(pointer);
  if (found != nullptr && !found->is_bool()) throw bad_field(pointer, "true or false");
  return found != nullptr ? found->as_bool() : usual;
}

std::vector<std::string> Call::texts(std::string_view pointer) const {
  std::vector<std::string> all;
  for (const json::value& item : find(pointer) != nullptr ? find(pointer)->as_array() : json::array()) {
    if (!item.is_string()) throw bad_field(pointer, "a list of strings");
    all.emplace_back(item.as_string());
  }
  return all;
}

bool Call::wants_running() const {
  const std::string wanted = text("/status");
  if (wanted != "running" && wanted != "stopped") throw bad_field("status", R"("running" or "stopped")");
  return wanted == "running";
}

net::Target resource_of(const net::Request& request) {
  net::Target target = net::parse_target(request.target);
  auto& segments = target.segments;
  const auto version = std::ranges::find(segments, "v2");
  if (version != segments.end() && segments.front() == "services" && version - segments.begin() <= 3) {
    segments.erase(segments.begin(), version + 1);
  } else {
    segments.insert(segments.begin(), "");
  }
  return target;
}

net::Reply failure_reply(const net::Request& request, const Error& error) {
  net::Reply reply = standard_reply(status_of(error.code), json::array(1, message_json("ERROR", error)), nullptr);
  // The console has a form of its own.
  if (reply.status == 401 && request.header("x-requested-with").empty())
    reply.headers["www-authenticate"] = "Basic realm=\"Cairn\"";
  if (reply.status == 429) reply.headers["retry-after"] = "10";
  return reply;
}

net::Reply dispatch(const Deployment& deployment, const net::Request& request, const std::string& address, Gate& gate,
                    const Lookout& lookout) {
  Call call{.deployment = deployment, .address = address, .lookout = &lookout};
  const Route* route = find_route(request, call);
  if (route == nullptr || route->access != Access::anyone) call.user = gate.identify(request, address);
  if (route == nullptr) {
    throw Error(kNotFound, fmt::format("the service has no such route for {}", request.method), "",
                "/services/v2/openapi.json lists them.");
  }
  const admin::Role least = route->access == Access::admin ? admin::Role::admin : admin::Role::reader;
  if (route->access >= Access::reader && call.user.role < least) {
    if (route->work == Work::changes)
      record_audit(deployment, {action_of(*route, call), "refused", call.user.name, address});
    throw Error(kForbidden, fmt::format("this needs role {}, and user {} has role {}", role_name(least), call.user.name,
                                        role_name(call.user.role)));
  }
  // Otherwise a token could be renewed for ever.
  if (route->path == "tokens" && !net::parse_basic_authorization(request.header("authorization")))
    throw Error(kForbidden, "a token is given only for a password");
  take_input(*route, request, call);
  if (route->work != Work::looks) return run_child(call, request);
  if (auto* const* page = std::get_if<PageHandler*>(&route->handler)) return (*page)(call);
  return standard_reply(200, {}, std::get<Handler*>(route->handler)(call));
}

std::string take_printed() {
  std::fflush(stdout);
  std::string text = read_file(printed_file().open_path());
  printed_file().truncate(0);
  std::fseek(stdout, 0, SEEK_SET);
  return text;
}

json::array lines_of(std::string_view text) {
  json::array lines;
  for_each_line(text, [&](std::string_view line) { lines.emplace_back(line); });
  return lines;
}

json::value printed_lines() { return json::object{{"lines", lines_of(take_printed())}}; }

void answer_as_child(const Deployment& deployment) {
  const auto errand = parse_struct<Errand>(read_file("/dev/stdin"));
  File out("/dev/stdout", File::Mode::write);
  ::dup2(printed_file().descriptor(), STDOUT_FILENO);
  json::array messages;
  std::mutex mutex;
  log::divert([&](log::Level level, std::string_view text) {
    const std::lock_guard lock(mutex);
    if (level != log::Level::info) messages.emplace_back(message_json(log::severity(level), {{}, std::string(text)}));
  });

  const net::Request request{errand.method, errand.target, {}, errand.body};
  Call call{deployment, admin::find_user(deployment, errand.user).value(), errand.address};
  const Route& route = *find_route(request, call);
  take_input(route, request, call);
  json::value response;
  unsigned status = route.method == "POST" && route.path.ends_with('}') ? 201 : 200;
  try {
    response = std::get<Handler*>(route.handler)(call);
  } catch (const std::exception&) {
    const Error error = current_error();
    messages.emplace_back(message_json("ERROR", error));
    // That would be a path's login, not the caller's.
    status = error.code == kUnauthorized ? 422 : status_of(error.code);
    response = printed_lines();
  }
  if (route.work == Work::changes)
    record_audit(deployment, {action_of(route, call), status < 300 ? "done" : "failed", errand.user, errand.address});
  out.write_at(0, std::to_string(status) + standard_reply(status, messages, response).body);
  log::divert(nullptr);
}

}  // namespace cairn::service
