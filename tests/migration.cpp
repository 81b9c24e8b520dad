#include "migration.h"

#include <mutex>
#include <thread>

#include "common/threads.h"

namespace cairn::test {
namespace {

using namespace std::chrono_literals;
using sandbox::Cluster;
using sandbox::Database;

constexpr const char* kSequences =
    "select schemaname, sequencename, last_value from pg_sequences where schemaname <> 'cairn' order by 1, 2";

// The least that docs/migration.md names.
constexpr const char* kRoles = R"(
    create role owner; create role app login password 'app';
    create role mover login replication password 'mover' in role owner, pg_signal_backend;
    grant set on parameter session_replication_role to mover)";

void require_tls(Cluster& cluster, const Path& certificate, const Path& key) {
  cluster.stop();
  cluster.put_file("server.crt", read_file(certificate));
  cluster.put_file("server.key", read_file(key));
  cluster.put_file("postgresql.auto.conf", "ssl = on\n");
  cluster.put_file("pg_hba.conf", "host all postgres 127.0.0.1/32 trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n");
  cluster.start();
}

// It reconnects for ever to wherever it is pointed, and remembers each commit that was acknowledged.
class Application {
 public:
  Application(const Database& first, std::string writes)
      : database_(&first), writes_(std::move(writes)), thread_([this](const std::stop_token& stop) { run(stop); }) {}

  void point_at(const Database& database) {
    database_ = &database;
    const std::size_t before = count_;
    eventually("the application writes", [&] { return count_ > before + 20; });
  }
  std::vector<std::string> stop() {
    thread_.request_stop();
    thread_.join();
    return acknowledged_;
  }

 private:
  void run(const std::stop_token& stop) {
    while (sleep_unless_stopped(2ms, stop)) {
      try {
        postgres::Connection connection(parse_endpoint(database_.load()->url("app:app")), "application");
        connection.execute("reset search_path; set row_security = on");
        while (sleep_unless_stopped(2ms, stop)) {
          acknowledged_.push_back(
              connection.execute(writes_ + "; insert into public.ledger default values returning id").front().text(0));
          ++count_;
        }
      } catch (const Error&) {
        continue;
      }
    }
  }

  std::atomic<const Database*> database_;
  std::string writes_;
  std::vector<std::string> acknowledged_;
  std::atomic<std::size_t> count_ = 0;
  std::jthread thread_;
};

}  // namespace

void migrate_and_return(const Migration& migration) {
  require_postgres();
  const char* older = std::getenv("CAIRN_OLD_PG_BIN");
  Cluster sources(older != nullptr ? older : sandbox::postgres_folder(), {});
  Cluster targets;
  const ScratchFolder folder;
  const Path certificate = folder.path() / "server.crt";
  if (migration.managed) {
    sandbox::run_checked({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
                          "-nodes", "-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1", "-out",
                          certificate, "-keyout", folder.path() / "key"});
    for (Cluster* cluster : {&sources, &targets}) require_tls(*cluster, certificate, folder.path() / "key");
  }
  const Pair pair(sources, targets);
  const auto& [source, target, home] = pair;
  for (const Database* side : {&source, &target})
    side->sql(fmt::format("{}; alter database {} owner to owner", kRoles, side->name()));
  sandbox::run_checked(source.client("psql", {"-Xq", "-v", "ON_ERROR_STOP=1"}), migration.script + R"(;
      set role owner; create table public.ledger (id serial primary key);
      grant all on all tables in schema public to app; grant all on all sequences in schema public to app;)");
  const std::string schema = source.schema();
  // Releases print views differently, so the target is held to a plain dump that its own server has restored.
  const Database restored = targets.create_database("restored");
  restored.sql("alter database restored owner to owner");
  sandbox::run_checked(restored.client("psql", {"-Xq", "-v", "ON_ERROR_STOP=1"}), schema);
  const auto url = [&](const Database& side) {
    return migration.managed ? side.url("mover:mover") + "?sslmode=verify-full&sslrootcert=" + certificate.string()
                             : side.url();
  };
  const auto expect_same = [&] {
    CHECK(source.difference_from(target).value_or("equal") == "equal");
    CHECK(target.sql(kSequences) == source.sql(kSequences));
    CHECK(source.schema() == schema);
    CHECK(target.schema() == restored.schema());
  };

  Application application(source, migration.writes);
  application.point_at(source);
  CHECK_THAT(home.cairn({"check", url(source), url(target)}),
             Contains("Ready to start") && !Contains("a cutover needs more"));
  home.cairn({"start", "flow", url(source), url(target)});
  CHECK_THAT(home.cairn({"verify", "flow"}), Contains("equal"));
  home.cairn({"cutover", "flow", "--reverse"});
  expect_same();

  application.point_at(target);
  CHECK_THAT(home.cairn({"verify", "flow"}), Contains("equal"));
  home.cairn({"rollback", "flow"});
  expect_same();

  application.point_at(source);
  const auto acknowledged = application.stop();
  CHECK_THAT(home.cairn({"remove", "flow"}), Contains("The target stays fenced"));
  const std::string found = fmt::format("select count(*) from ledger where id in ({})", fmt::join(acknowledged, ","));
  CHECK(source.sql(found) == std::to_string(acknowledged.size()));
  CHECK(target.sql(found) == std::to_string(acknowledged.size()));
  CHECK(pair.leftovers().empty());
}

}  // namespace cairn::test
