#include "tools/sandbox/cluster.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "common/postgres/sql.h"
#include "common/text.h"
#include "tools/sandbox/relay.h"

namespace cairn::sandbox {
namespace {

// PostgreSQL refuses to run as root.
constexpr uid_t kNobody = 65534;

void hand_over(const Path& folder) {
  if (::geteuid() == 0 && ::chown(folder.c_str(), kNobody, kNobody) != 0) throw_file_error("hand over", folder);
}

}  // namespace

Path postgres_folder() {
  if (const char* given = std::getenv("PG_BIN"); given != nullptr && *given != '\0') return absolute(Path(given));
  Path newest;
  std::error_code none_installed;
  for (const auto& entry : std::filesystem::directory_iterator("/usr/lib/postgresql", none_installed)) {
    if (exists(entry.path() / "bin/postgres")) newest = std::max(newest, entry.path() / "bin");
  }
  return newest;
}

int skip_without_postgres() {
  const bool ci = std::getenv("CI") != nullptr;
  fmt::print("{}: there is no PostgreSQL server. Install postgresql, or set PG_BIN.\n", ci ? "FAILED" : "SKIPPED");
  return ci ? 1 : 77;
}

Cluster::Cluster(Path programs, const Settings& settings) : programs_(std::move(programs)), port_(free_port()) {
  hand_over(folder_.path());
  run_checked(as_owner({programs_ / "initdb", "-D", data_folder(), "-U", "postgres", "-E", "UTF8", "--locale=C.UTF-8",
                        "--auth=trust", "--no-sync"}));
  put_file("pg_hba.conf",
           "host all,replication postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n");
  configure({{"listen_addresses", "127.0.0.1"},
             {"unix_socket_directories", ""},
             {"wal_level", "logical"},
             {"max_replication_slots", "40"},
             {"max_wal_senders", "40"}});
  configure(settings);
  start();
}

Cluster::Cluster(const Cluster& original, const Settings& settings)
    : programs_(original.programs_), port_(free_port()) {
  hand_over(folder_.path());
  restore(original);
  configure(settings);
}

Cluster::Cluster(StandbyOf origin, const Settings& settings) : programs_(origin.primary.programs_), port_(free_port()) {
  hand_over(folder_.path());
  run_checked(as_owner({programs_ / "pg_basebackup", "-D", data_folder(), "-d",
                        Database(origin.primary.port_, "postgres").url(), "--write-recovery-conf", "--create-slot",
                        "--slot=standby", "--checkpoint=fast", "--no-sync", "--no-manifest"}));
  configure(settings);
  start();
}

void Cluster::restore(const Cluster& backup) const {
  remove_all(data_folder());
  run_checked({"cp", "-a", backup.data_folder(), data_folder()});
}

Cluster::~Cluster() {
  if (!server_) return;
  // Waited for without the chance of an interruption, so that no backend outlives the folder.
  server_->signal(SIGQUIT);
  server_->reap();
}

void Cluster::put_file(const std::string& name, std::string_view contents) const {
  File(data_folder() / name, File::Mode::replace).write_at(0, contents);
  hand_over(data_folder() / name);
}

void Cluster::start() {
  server_.emplace(as_owner({programs_ / "postgres", "-D", data_folder(), "-p", std::to_string(port_)}));
  const std::string url = Database(port_, "postgres").url();
  try {
    eventually("PostgreSQL starts", [&] { return PQping(url.c_str()) == PQPING_OK; });
  } catch (const Error& error) {
    throw Error(error.code, error.what(), server_->errors_so_far());
  }
}

void Cluster::stop() { end_with(SIGINT); }

void Cluster::crash() { end_with(SIGQUIT); }

Database Cluster::create_database(const std::string& name, const std::string& from) const {
  Database(port_, "postgres").sql(fmt::format("create database {} template {}", name, from));
  return {port_, name};
}

void Cluster::drop_database(const std::string& name) const {
  Database(port_, "postgres").sql(fmt::format("drop database {} with (force)", name));
}

std::vector<std::string> Cluster::as_owner(const std::vector<std::string>& arguments) const {
  std::vector<std::string> command{"env", "--chdir", folder_.path(), "setpriv", "--pdeathsig", "QUIT"};
  if (::geteuid() == 0) {
    command.insert(command.end(),
                   {fmt::format("--reuid={}", kNobody), fmt::format("--regid={}", kNobody), "--clear-groups"});
  }
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

void Cluster::configure(const Settings& settings) {
  File file(data_folder() / "postgresql.conf", File::Mode::write);
  for (const auto& [name, value] : settings) {
    file.write_at(file.size(), fmt::format("{} = {}\n", name, postgres::literal(value)));
  }
}

void Cluster::end_with(int signal) {
  server_->signal(signal);
  server_->finish();
  server_.reset();
}

}  // namespace cairn::sandbox
