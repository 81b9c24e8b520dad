#include "tools/admin/manager.h"

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "common/language/manager.h"
#include "common/process/spawn.h"
#include "tools/admin/processes.h"

namespace cairn::admin {

File claim_service(const Deployment& deployment) {
  deployment.create_folders();
  File lock(deployment.process_file(kManager, "lock"), File::Mode::write);
  if (!lock.try_lock()) {
    throw Error(kWrongState, fmt::format("the service runs already, as process {}", lock.lock_holder().value_or(0)), "",
                "INFO MGR in the shell shows its address, and STOP MGR stops it.");
  }
  remove(deployment.process_file(kManager, "address"));
  return lock;
}

void announce_service(const Deployment& deployment, const net::Address& address) {
  replace_file(deployment.process_file(kManager, "address"), fmt::format("{} {}", ::getpid(), address.url()));
}

net::Address Service::reachable() const {
  net::Address named = address;
  if (std::string host(256, '\0'); named.host == "0.0.0.0" || named.host == "::") {
    ::gethostname(host.data(), host.size() - 1);
    named.host = host.substr(0, host.find('\0'));
  }
  return named;
}

std::optional<Service> find_service(const Deployment& deployment) {
  const auto pid = running_pid(deployment, kManager);
  const Path file = deployment.process_file(kManager, "address");
  const std::string announced = pid && exists(file) ? read_file(file) : "";
  if (!pid || !announced.starts_with(fmt::format("{} ", *pid))) return std::nullopt;
  return Service{*pid, net::parse_address(announced.substr(announced.find(' ') + 1))};
}

Service start_service(const Deployment& deployment) {
  read_manager_parameters(deployment);
  deployment.create_folders();
  const File said = memory_file();
  const pid_t pid = spawn({program_folder() / "cairn", "--home", deployment.home(), "serve", "--quiet"},
                          {.output = said.open_path(), .own_session = true});
  while (true) {
    const bool ended = ::waitpid(pid, nullptr, WNOHANG) == pid;
    if (const auto service = find_service(deployment)) return *service;
    if (ended) throw Error(kCannotListen, "the service did not start", read_file(said.open_path()));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

bool stop_service(const Deployment& deployment) { return end_processes(deployment, {kManager}, SIGTERM).size() == 1; }

}  // namespace cairn::admin
