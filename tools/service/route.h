// The service's resources. One table drives dispatch, the checks of role and input, and the OpenAPI document.
#pragma once

#include <boost/json/value.hpp>
#include <span>
#include <variant>

#include "common/net/link.h"
#include "tools/admin/users.h"

namespace cairn::service {

namespace json = boost::json;

inline constexpr std::string_view kRoot = "/services/v2/";

class Lookout;

struct Call {
  const Deployment& deployment;
  admin::User user;
  std::string address;
  std::string collection;                     // the first word below the root
  std::map<std::string, std::string> values;  // of the path's {names}, and of the query
  json::object body;
  const Lookout* lookout = nullptr;  // not in a child

  // {name}, checked, in lower case.
  std::string name() const;
  std::uint64_t query_number(const std::string& key, std::uint64_t usual) const;
  // These take a pointer into the body, such as "/credentials/alias". Null counts as absent.
  const json::value* find(std::string_view pointer) const;
  // A number's too. Without `usual` it is required.
  std::string text(std::string_view pointer, std::optional<std::string> usual = {}) const;
  bool flag(std::string_view pointer, bool usual) const;
  std::vector<std::string> texts(std::string_view pointer) const;
  // By "status", which is required.
  bool wants_running() const;
};

struct Field {
  std::string_view name;  // "?name" is in the query
  std::string_view type;  // JSON's name for it; empty for several
  std::string_view summary;
};

enum class Access { anyone, user, reader, admin };

// The second and third run in a child process, where they may print, wait, spawn and outlive the service.
enum class Work { looks, asks, changes };

// It returns the reply's "response".
using Handler = json::value(const Call&);
using PageHandler = net::Reply(const Call&);

struct Route {
  std::string_view method;
  std::string path;  // below the root, unless it starts with "/"
  Access access{};
  Work work{};
  std::string_view summary;
  std::variant<Handler*, PageHandler*> handler;
  std::vector<Field> fields;

  std::string whole_path() const { return path.starts_with('/') ? path : std::string(kRoot) + path; }
};

std::span<const Route> route_table();

// In openapi.cpp.
PageHandler openapi;
// In metrics.cpp.
PageHandler metrics, health;
// In console.cpp.
PageHandler console_file;
// In views.cpp.
Handler audit, connections, events, history, report, session, status, tokens, trail_records, trail_segments, trails;
// In groups.cpp.
Handler change_group, check_parameters, checkpoints, create_extract, create_path, create_replicat, delete_group,
    group_status, list_groups, show_group, statistics;
// In commands.cpp.
Handler change_credential, checkpoint_table, execute, group_command, heartbeat_table, shell_command, show_credential,
    store_credential, delete_credential, delete_heartbeats, replace_credential, trandata;
// In flows.cpp.
Handler change_flow, check_flow, create_flow, cut_over, delete_flow, list_flows, reload_flow, roll_back, show_flow,
    trace_flow, verify_flow, wait_for_flow;

// For handlers in a child. Each word is one token, whatever it holds.
void run_commands(const Call& call, const std::vector<std::vector<std::string>>& commands);
std::string quoted_word(const std::string& text);
// Takes what the handler has printed so far.
std::string take_printed();
json::array lines_of(std::string_view text);
// {"lines": […]} of that.
json::value printed_lines();

}  // namespace cairn::service
