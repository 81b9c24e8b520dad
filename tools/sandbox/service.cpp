#include "tools/sandbox/service.h"

#include "tools/admin/manager.h"

namespace cairn::sandbox {

Service::Service(const Home& home, const std::string& host, std::vector<std::string> options)
    : home_(home), options_(std::move(options)), address_{.host = host, .port = 0} {
  start();
}

void Service::start() {
  std::vector<std::string> arguments{"serve", "--listen", address_.place()};
  arguments.insert(arguments.end(), options_.begin(), options_.end());
  child_.emplace(home_.command("cairn", arguments));
  std::optional<admin::Service> found;
  eventually("the service listens",
             [&] { return (found = admin::find_service(home_.deployment())) || child_->has_ended(); });
  if (!found) throw Error(kInternal, "the service did not start", log());
  address_ = found->address;
}

std::string Service::add_user(const std::string& name, const std::vector<std::string>& options, int port) const {
  std::vector<std::string> arguments{"user", "add", name};
  arguments.insert(arguments.end(), options.begin(), options.end());
  const std::string said = home_.cairn(arguments);
  const std::size_t start = said.rfind(' ') + 1;
  std::string url = said.substr(start, said.size() - start - 1);
  if (port != 0) url.replace(url.find(address_.place()), address_.place().size(), "127.0.0.1:" + std::to_string(port));
  return url;
}

}  // namespace cairn::sandbox
