#include "far_migration.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <random>
#include <thread>

#include "tools/sandbox/relay.h"
#include "tools/sandbox/service.h"

namespace cairn::test {
namespace {

using namespace std::chrono_literals;

Descriptor own_network() { return Descriptor(::open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC)); }

// A thread's sockets and children are in the namespace that it was in when it made them.
class Network {
 public:
  Network() : is_apart_(::unshare(CLONE_NEWNET) == 0), own_(own_network()) { ip("link set lo up"); }
  Network(const Network&) = delete;
  ~Network() { ::setns(outer_.get(), CLONE_NEWNET); }

  bool is_apart() const { return is_apart_; }
  void enter() const { REQUIRE((!is_apart_ || ::setns(own_.get(), CLONE_NEWNET) == 0)); }
  std::string path() const { return fmt::format("/proc/{}/fd/{}", ::getpid(), own_.get()); }
  void ip(const std::string& command) const {
    enter();
    if (is_apart_) sandbox::run_checked({"ip", "-batch", "-"}, command + '\n');
  }

 private:
  Descriptor outer_ = own_network();
  bool is_apart_;
  Descriptor own_;
};

struct Site {
  Site() { database.sql("create role owner"); }

  const sandbox::Home& home() const {
    network.enter();
    return deployment;
  }
  const sandbox::Database& db() const {
    network.enter();
    return database;
  }

  Network network;
  sandbox::Cluster cluster;
  sandbox::Database database = cluster.create_database("shop");
  sandbox::Home deployment;
};

}  // namespace

void migrate_far(const Migration& migration, bool pulls) {
  require_postgres();
  const Site source;
  const Site target;
  const Site& caller = pulls ? target : source;
  const Site& callee = pulls ? source : target;
  if (!source.network.is_apart()) WARN("Both deployments share loopback, since only root may make network namespaces.");
  caller.network.ip("link add wire type veth peer name wire netns " + callee.network.path());
  caller.network.ip("address add 192.0.2.1/24 dev wire\nlink set wire up");
  callee.network.ip("address add 192.0.2.2/24 dev wire\nlink set wire up");
  sandbox::Service service(callee.home(), source.network.is_apart() ? "192.0.2.2" : "127.0.0.1", {"--tls"});
  caller.network.enter();
  sandbox::Relay relay(service.address().port, 50ms, service.address().host);
  const std::string url = service.add_user("far", {pulls ? "--reads" : "--writes", "flow"}, relay.port());

  source.db().sql("alter database shop owner to owner");
  sandbox::run_checked(source.db().client("psql", {"-Xq", "-v", "ON_ERROR_STOP=1"}), migration.script);
  Writers writers(source.db(), {"-c", "1", "-R", "300"}, migration.writes + ';');
  source.home().cairn({"start", "flow", source.db().url(), pulls ? "peer" : url, "--rate", "1MB", "--encrypt"});
  target.home().cairn({"start", "flow", pulls ? url : "peer", target.db().url()});

  const auto restart = [](const Site& site, const char* group) {
    site.home().kill(group);
    site.home().cairn({"start", "flow"});
  };
  std::vector<std::function<void()>> faults{[&] { relay.cut(); },
                                            [&] {
                                              callee.network.ip("link set wire down");
                                              std::this_thread::sleep_for(500ms);
                                              callee.network.ip("link set wire up");
                                            },
                                            [&] {
                                              service.kill();
                                              callee.network.enter();
                                              service.start();
                                            },
                                            [&] { restart(source, "flow_ex"); },
                                            [&] { restart(caller, "flow_dp"); },
                                            [&] { restart(target, "flow_rp"); }};
  std::mt19937 random(pulls ? 1 : 2);
  const auto disturb = [&] {
    std::ranges::shuffle(faults, random);
    for (const auto& fault : faults) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100 + random() % 400));
      fault();
    }
  };
  CHECK_THAT(source.home().cairn({"status"}), Contains("Load     of"));
  disturb();
  source.home().cairn({"wait", "flow", "--timeout", "120"});
  source.db().sql("create table public.late as select generate_series(1, 100) id");
  disturb();
  source.network.enter();
  writers.stop();
  source.home().cairn({"wait", "flow", "--timeout", "120"});

  const auto expected = source.db().digest();
  const std::string schema = source.db().schema();
  CHECK(target.db().digest() == expected);
  CHECK(target.db().schema() == schema);
  for (const Site* site : {&source, &target}) {
    site->home().cairn({"remove", "flow", "--force"});
    CHECK(is_empty(site->home().deployment().trail_folder()));
    CHECK(site->db().sql("select count(*) from pg_namespace where nspname = 'cairn'") == "0");
  }
}

}  // namespace cairn::test
