#include "tools/service/server.h"

#include <sys/resource.h>

#include <condition_variable>
#include <csignal>
#include <list>
#include <thread>

#include "common/events.h"
#include "common/net/certificate.h"
#include "tools/admin/manager.h"
#include "tools/service/dispatch.h"
#include "tools/service/lookout.h"
#include "tools/service/peers.h"
#include "tools/service/restarts.h"

namespace cairn::service {
namespace {

constexpr std::size_t kMostConnections = 2000;
constexpr std::ptrdiff_t kMostConnectionsPerAddress = 200;
constexpr std::chrono::seconds kFarewellPatience{2};

class Server {
 public:
  Server(const Deployment& deployment, const ManagerParameters& manager)
      : deployment_(deployment), lookout_(deployment, manager.webhooks) {}

  // Each has a thread of its own.
  void take(net::Link accepted) {
    const std::lock_guard lock(mutex_);
    if (links_.size() >= kMostConnections ||
        std::ranges::count(links_, accepted.remote(), &net::Link::remote) >= kMostConnectionsPerAddress) {
      return;
    }
    const auto link = links_.insert(links_.end(), std::move(accepted));
    std::thread([this, link] {
      converse(*link);
      const std::lock_guard ending(mutex_);
      links_.erase(link);
      ended_.notify_all();
    }).detach();
  }

  void hang_up() {
    std::unique_lock lock(mutex_);
    for (net::Link& link : links_) link.interrupt();
    ended_.wait_for(lock, kFarewellPatience, [&] { return links_.empty(); });
  }

 private:
  void converse(net::Link& link) {
    try {
      while (const auto request = link.read_request()) {
        auto reply = answer(*request, link);
        if (!reply) return;
        reply->headers.insert({{"cache-control", "no-store"},
                               {"x-content-type-options", "nosniff"},
                               {"referrer-policy", "no-referrer"},
                               {"content-security-policy", "default-src 'self'; frame-ancestors 'none'"}});
        if (!link.reply(std::move(*reply))) return;
      }
    } catch (const std::exception&) {
      return;  // the client has gone
    }
  }

  // Nothing after a path.
  std::optional<net::Reply> answer(const net::Request& request, net::Link& link) {
    try {
      gate_.count_request(link.remote());
      if (!request.is_upgrade) return dispatch(deployment_, request, link.remote(), gate_, lookout_);
      peers_.serve(resource_of(request), gate_.identify(request, link.remote()), link);
      return std::nullopt;
    } catch (const std::exception&) {
      return failure_reply(request, current_error());
    }
  }

  const Deployment& deployment_;
  Lookout lookout_;
  Gate gate_{deployment_};
  Peers peers_{deployment_};
  std::mutex mutex_;
  std::condition_variable ended_;
  std::list<net::Link> links_;
};

std::optional<net::Certificate> choose_certificate(const Deployment& deployment, const ManagerParameters& manager,
                                                   bool is_needed) {
  if (!manager.certificate.empty()) return net::Certificate{manager.certificate, manager.key};
  if (!is_needed) return std::nullopt;
  net::Certificate own{deployment.certificate_file("crt"), deployment.certificate_file("key")};
  if (!exists(own.chain)) net::create_certificate(own.chain, own.key);
  return own;
}

void allow_many_files() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 32 * kMostConnections));
  ::setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

void serve(const Deployment& deployment, const ManagerParameters& manager, const ServiceOptions& options) {
  const File lock = admin::claim_service(deployment);
  std::signal(SIGPIPE, SIG_IGN);
  allow_many_files();
  net::Listener listener(manager.host, manager.port, [&](bool is_loopback) {
    return choose_certificate(deployment, manager, options.tls || !is_loopback);
  });
  log::open_report(deployment.report_file(kManager), !options.quiet,
                   options.logs_json ? log::Format::json : read_globals(deployment.globals_file()).log_format);
  for (const std::string& notice : manager.notices) log::notice("{}", notice);
  Server server(deployment, manager);
  const std::jthread restarts([&](const std::stop_token& stop) { keep_groups_running(deployment, manager, stop); });
  log::info("serving {} at {}", deployment.home().string(), admin::Service{0, listener.address()}.reachable().url());
  log::info("\"cairn token --link\" prints an address that opens the console, and \"cairn user add\" makes logins");
  record_event(deployment, log::Level::info, "Manager started on " + listener.address().place());
  admin::announce_service(deployment, listener.address());

  while (auto link = listener.accept()) server.take(std::move(*link));

  server.hang_up();
  log::info("stopped; the groups go on");
  record_event(deployment, log::Level::info, "Manager stopped");
  // Its threads may be waiting for a database or a child, and nothing that they hold can be lost.
  std::_Exit(0);
}

}  // namespace cairn::service
