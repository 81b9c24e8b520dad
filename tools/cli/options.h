// All that the command line can say, and the commands that take it. Each returns the exit status.
#pragma once

#include <optional>
#include <vector>

#include "common/deployment/deployment.h"
#include "tools/admin/cutover.h"
#include "tools/admin/flows.h"

namespace cairn::cli {

struct Options {
  std::string home;
  std::string name;
  std::string source;
  std::string target;
  std::vector<std::string> tables;
  std::vector<std::string> excluded;
  std::optional<unsigned> workers;
  std::uint64_t rate = 0;
  std::optional<std::string> owner;
  std::optional<std::string> slot;
  std::optional<double> timeout;
  admin::SwitchOptions switching;
  std::vector<std::string> commands;
  std::string file;
  std::string listen;
  std::string role;
  std::vector<std::string> reads;
  std::vector<std::string> writes;
  int minutes = 0;
  bool tls = false;
  bool quiet = false;
  bool reads_password = false;
  bool link = false;
  bool encrypt = false;
  bool no_load = false;
  bool no_ddl = false;
  bool replace = false;
  bool foreground = false;
  bool json = false;
  bool watch = false;
  bool force = false;
  bool repair = false;
  bool counts = false;
  bool all = false;
  bool keep_going = false;
  bool retry = false;
  bool forget = false;

  Effort effort() const { return {workers.value_or(Effort{}.workers), rate}; }
};

using Command = int(const Deployment&, const Options&);

// In start.cpp.
Command check, start, stop, reload, snapshot;
// In watch.cpp.
Command status, wait, trace;
// In service.cpp.
Command serve, add_user, remove_user, list_users, token, restart, answer;
// In verify.cpp.
Command verify;
// In discards.cpp.
Command discards;
// In cutover.cpp.
Command cutover, rollback, remove;

admin::FlowRequest flow_request(const Deployment& deployment, const std::string& name, const Options& options);
std::vector<NamePattern> parse_patterns(const std::vector<std::string>& written);

}  // namespace cairn::cli
