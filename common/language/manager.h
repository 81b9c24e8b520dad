// The service's parameter file, dirprm/mgr.prm, which need not exist.
#pragma once

#include "common/language/parameters.h"
#include "common/net/address.h"

namespace cairn {

inline constexpr const char* kManager = "mgr";

struct GroupPattern {
  std::string keyword = "ER";
  std::string name = "*";

  bool matches(const Group& group) const;
};

struct RestartRule {
  GroupPattern groups;
  unsigned retries = 5;
  std::chrono::seconds first_wait{1};  // each further one is twice as long
  std::chrono::seconds reset{20 * 60};
};

struct AlarmLimits {
  double lag_seconds = 60;
  std::uint64_t log_bytes = std::uint64_t{5} << 30;
};

struct ManagerParameters {
  std::string host = "127.0.0.1";
  int port = net::kDefaultPort;
  Path certificate;
  Path key;
  std::vector<GroupPattern> autostart;
  std::vector<RestartRule> restarts;
  AlarmLimits limits;
  std::vector<net::Address> webhooks;
  std::vector<std::pair<std::string, Retention>> retention;  // by a pattern for trails' names
  std::vector<std::string> notices;

  Retention retention_of(const std::string& trail) const;
};

struct ManagerParameter {
  std::string_view name;
  std::string_view arguments;
  std::string_view summary;
  void (*parse)(Statement&, ManagerParameters&);
};

std::span<const ManagerParameter> manager_table();
ManagerParameters parse_manager_parameters(const Path& file, std::string_view text);
ManagerParameters read_manager_parameters(const Deployment& deployment);

}  // namespace cairn
