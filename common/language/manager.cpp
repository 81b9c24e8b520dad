#include "common/language/manager.h"

#include <fnmatch.h>

#include "common/language/foreign.h"
#include "common/language/parameter_file.h"
#include "common/language/scanner.h"
#include "common/text.h"

namespace cairn {
namespace {

GroupPattern take_groups(Statement& statement) {
  GroupPattern groups;
  for (const char* keyword : {"EXTRACT", "REPLICAT", "DISTPATH", "ER"}) {
    if (!statement.accept(keyword)) continue;
    groups.keyword = keyword;
    break;
  }
  groups.name = lower(statement.word("a group's name, or *"));
  return groups;
}

void parse_restart(Statement& statement, ManagerParameters& manager) {
  RestartRule& rule = manager.restarts.emplace_back(RestartRule{take_groups(statement)});
  while (!statement.done()) {
    const auto option = statement.choose({"RETRIES", "WAITSECONDS", "WAITMINUTES", "RESETMINUTES"});
    const auto amount = statement.number(option, 0, 100'000);
    if (option == "RETRIES") {
      rule.retries = amount;
    } else {
      (option == "RESETMINUTES" ? rule.reset : rule.first_wait) =
          std::chrono::seconds(option == "WAITSECONDS" ? amount : 60 * amount);
    }
  }
}

template <int kSeconds>
void parse_lag(Statement& statement, ManagerParameters& manager) {
  manager.limits.lag_seconds = static_cast<double>(kSeconds * statement.number("the lag", 1, 1'000'000));
}

void parse_certificate(Statement& statement, ManagerParameters& manager) {
  manager.certificate = written_path(statement.text("the certificate's file"));
  statement.expect("KEY");
  manager.key = written_path(statement.text("the key's file"));
}

void parse_purge(Statement& statement, ManagerParameters& manager) {
  const std::string trails = lower(written_path(statement.text("the trails")).filename());
  manager.retention.emplace_back(trails, take_retention(statement));
}

constexpr ManagerParameter kManagerParameters[] = {
    {"PORT", "n", "The service's port: by default 7809, and with 0 any.",
     [](Statement& statement, ManagerParameters& manager) {
       manager.port = static_cast<int>(statement.number("PORT", 0, 65535));
     }},
    {"LISTEN", "host", "The address to listen on: by default 127.0.0.1. Any but loopback has TLS.",
     [](Statement& statement, ManagerParameters& manager) { manager.host = statement.text("the host"); }},
    {"CERTIFICATE", "file, KEY file", "Uses TLS with these PEM files, in place of a certificate of the service's own.",
     parse_certificate},
    {"AUTOSTART", "[EXTRACT | REPLICAT | DISTPATH | ER] name", "Starts matching groups when the service starts.",
     [](Statement& statement, ManagerParameters& manager) { manager.autostart.push_back(take_groups(statement)); }},
    {"AUTORESTART",
     "[EXTRACT | REPLICAT | DISTPATH | ER] name [, RETRIES n] [, WAITSECONDS n | WAITMINUTES n] [, RESETMINUTES n]",
     "Restarts matching groups after any abend: by default 5 times in 20 minutes, after 1 s and then twice as long.",
     parse_restart},
    {"LAGCRITICALSECONDS", "n", "The lag that raises an alarm: by default 60.", parse_lag<1>},
    {"LAGCRITICALMINUTES", "n", "The same in minutes.", parse_lag<60>},
    {"LAGCRITICALHOURS", "n", "The same in hours.", parse_lag<3600>},
    {"LOGCRITICALMEGABYTES", "n", "The log held on a source that raises an alarm: by default 5120.",
     [](Statement& statement, ManagerParameters& manager) {
       manager.limits.log_bytes = statement.number("the size", 1, INT32_MAX) << 20;
     }},
    {"ALARMWEBHOOK", "'url'", "Gets a POST when an alarm is raised, and when it is cleared. It can be repeated.",
     [](Statement& statement, ManagerParameters& manager) {
       const std::string url = statement.text("the URL");
       manager.webhooks.push_back(statement.at_place([&] { return net::parse_address(url, true); }));
     }},
    {"PURGEOLDEXTRACTS", "path* [, option ...]",
     "As in an Extract's file, for matching trails that have no rule there, received ones included.", parse_purge},
};

}  // namespace

bool GroupPattern::matches(const Group& group) const {
  return (keyword == "ER" || keyword == group.keyword() || keyword == kind_keyword(group.kind)) &&
         ::fnmatch(name.c_str(), group.name.c_str(), 0) == 0;
}

Retention ManagerParameters::retention_of(const std::string& trail) const {
  for (const auto& [pattern, rule] : retention) {
    if (::fnmatch(pattern.c_str(), trail.c_str(), 0) == 0) return rule;
  }
  return {};
}

std::span<const ManagerParameter> manager_table() { return kManagerParameters; }

ManagerParameters parse_manager_parameters(const Path& file, std::string_view text) {
  ManagerParameters manager;
  std::vector<std::string_view> names;
  for (const ManagerParameter& parameter : kManagerParameters) names.push_back(parameter.name);
  const auto take = [&](Statement& statement) {
    const auto notices =
        contains(names, statement.peek()) ? std::vector<std::string>() : take_foreign_parameter(statement);
    manager.notices.insert(manager.notices.end(), notices.begin(), notices.end());
    if (notices.empty()) {
      std::ranges::find(kManagerParameters, statement.choose(names, "a parameter of Manager"), &ManagerParameter::name)
          ->parse(statement, manager);
    }
    statement.finish();
  };
  read_parameter_file(file, text, take, [] { return std::vector<Error>(); });
  return manager;
}

ManagerParameters read_manager_parameters(const Deployment& deployment) {
  const Path file = deployment.parameter_file(kManager);
  ManagerParameters manager = exists(file) ? parse_manager_parameters(file, read_script(file)) : ManagerParameters{};
  std::vector<Path*> paths{&manager.certificate, &manager.key};
  for (auto& [trails, rule] : manager.retention) paths.push_back(&rule.archive);
  for (Path* path : paths) {
    if (!path->empty()) *path = deployment.home() / *path;
  }
  return manager;
}

}  // namespace cairn
