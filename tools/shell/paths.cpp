// ADD DISTPATH, which also writes the path's parameter file.
#include "tools/admin/paths.h"

#include "common/language/parameters.h"
#include "common/net/address.h"
#include "common/text.h"
#include "tools/shell/commands.h"

namespace cairn::shell {
namespace {

struct PathEnd {
  PathEnd(Statement& statement, std::string_view keyword) {
    statement.expect(keyword);
    const std::string written = statement.text("a trail or a URL");
    if (net::is_service_url(written)) service = statement.at_place([&] { return net::parse_address(written); });
    if (service) trail = std::exchange(service->trail, "");
    if (!service || !trail.empty())
      trail = statement.at_place([&] { return parse_trail_name(service ? trail : written); });
    if (lower(written).starts_with("trail:")) service.reset();
  }

  std::optional<net::Address> service;  // unless it is this deployment
  std::string trail;
};

// As lines of the path's file.
std::string take_path_options(Statement& statement) {
  std::string lines;
  while (!statement.done()) {
    const auto option = statement.choose({"AUTHENTICATION", "TABLE", "TABLEEXCLUDE", "ENCRYPTTRAIL"});
    if (option == "AUTHENTICATION") {
      statement.expect("USERIDALIAS");
      const Alias alias = parse_alias(statement);
      lines += fmt::format("USERIDALIAS {} DOMAIN {}\n", enclose(alias.name, '\''), enclose(alias.domain, '\''));
    } else if (option == "ENCRYPTTRAIL") {
      lines += "ENCRYPTTRAIL\n";
    } else {
      const std::string pattern = statement.parsed("the table", NamePattern::parse).text();
      lines += fmt::format("{} {}{}\n", option, pattern, option == "TABLE" ? ";" : "");
    }
  }
  return lines;
}

}  // namespace

void add_path(Shell& shell, Statement& statement) {
  const Deployment& deployment = shell.deployment();
  const std::string name = statement.parsed("the path's name", parse_group_name);
  const PathEnd source(statement, "SOURCE");
  const PathEnd target(statement, "TARGET");
  const bool pulls = source.service.has_value();
  const auto& [here, there] = pulls ? std::tie(target, source) : std::tie(source, target);
  if (here.service || !there.service || here.trail.empty()) {
    throw statement.error("one end of a path is a trail of this deployment, and the other a URL",
                          "Write, either way round: SOURCE trail TARGET 'https://user@host:7809?trail=name'");
  }
  std::string text = fmt::format("DISTPATH {}\nRMTHOST {}\nRMTTRAIL {}\n{}", name, enclose(there.service->url(), '\''),
                                 there.trail.empty() ? here.trail : there.trail, take_path_options(statement));
  const Alias login = admin::own_login(name);
  const bool has_password = !there.service->password.empty();
  if (has_password) text += fmt::format("USERIDALIAS {} DOMAIN {}\n", login.name, login.domain);
  const Group path{.name = name, .kind = GroupKind::path, .trail = here.trail, .pulls = pulls};
  parse_group_parameters(deployment, path, text);
  admin::add_path(deployment, path);
  if (has_password)
    CredentialStore(deployment).put({login, {std::string(kPeerEngine), there.service->url(), there.service->password}});
  replace_file(deployment.parameter_file(name), text);
  fmt::print("DISTPATH added.\n");
}

}  // namespace cairn::shell
