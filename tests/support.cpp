#include "support.h"

#include <cstdlib>

namespace cairn::test {
namespace {

std::string new_name() {
  static int count = 0;
  return fmt::format("db{}", ++count);
}

}  // namespace

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.render();
  }
  return "no error";
}

std::string row_of(const std::vector<std::string>& values) {
  std::string row;
  for (const std::string& value : values)
    put_value(row, value == "~" ? Value{} : value == "?" ? kUnchanged : Value::of(value));
  return row;
}

void require_postgres() {
  if (!exists(sandbox::postgres_folder() / "postgres")) std::exit(sandbox::skip_without_postgres());
}

sandbox::Cluster& source_cluster() {
  require_postgres();
  // Transactions of a few hundred rows are then streamed.
  static sandbox::Cluster cluster(
      sandbox::Cluster::Settings{{"logical_decoding_work_mem", "64kB"}, {"max_prepared_transactions", "4"}});
  return cluster;
}

sandbox::Cluster& target_cluster() {
  require_postgres();
  static sandbox::Cluster cluster;
  return cluster;
}

Writers::Writers(const sandbox::Database& database, std::vector<std::string> options, const std::string& script)
    : database_(database) {
  options.insert(options.end(), {"-n", "-T", "600"});
  if (!script.empty()) options.insert(options.end(), {"-f", "-"});
  pgbench_.emplace(database.client("pgbench", options), script);
}

void Writers::stop() {
  CHECK(pgbench_->errors_so_far().empty());
  pgbench_.reset();
  eventually("pgbench has gone", [&] {
    return database_.sql("select count(*) from pg_stat_activity where application_name = 'pgbench'") == "0";
  });
}

Pair::Pair(const sandbox::Cluster& sources, const sandbox::Cluster& targets)
    : source(sources.create_database(new_name())), target(targets.create_database(new_name())) {}

Pair::~Pair() { home.attempt({"remove", "flow", "--force"}); }

void Pair::on_both(const std::string& sql) const {
  source.sql(sql);
  target.sql(sql);
}

void Pair::start(std::vector<std::string> options) const {
  options.emplace_back("--no-load");
  load(options);
}

void Pair::load(const std::vector<std::string>& options) const {
  std::vector<std::string> arguments{"start", "flow", source.url(), target.url()};
  arguments.insert(arguments.end(), options.begin(), options.end());
  home.cairn(arguments);
}

bool Pair::loading() const { return !Contains(R"("loads":[])").match(home.cairn({"status", "flow", "--json"})); }

std::string Pair::leftovers() const {
  const std::string sql = R"(select concat_ws(' ',
      (select min(slot_name::text) from pg_replication_slots where database = current_database()),
      (select min(pubname::text) from pg_publication), (select nspname from pg_namespace where nspname = 'cairn'),
      (select min(relname::text) from pg_class where relreplident = 'f')))";
  std::string found = source.sql(sql) + target.sql(sql);
  for (const char* folder : {"dirchk", "dirdat", "dirprm"}) {
    for (const auto& entry : std::filesystem::directory_iterator(home.deployment().home() / folder))
      found += entry.path();
  }
  return found + home.shell("INFO CREDENTIALSTORE");
}

void Pair::add_parameters(const std::string& lines) const {
  home.shell("STOP flow_rp");
  home.write_parameters("flow_rp", read_file(home.deployment().parameter_file("flow_rp")) + lines + '\n');
  home.shell("START flow_rp");
}

void Pair::as_backlog(const std::function<void()>& change) const {
  home.shell("STOP flow_rp");
  change();
  const Csn end = parse_csn(source.sql("select pg_logical_emit_message(true, 'test', '')"));
  eventually("Extract has all", [&] { return home.status("flow_ex").captured_through >= end; });
  home.attempt({"start", "flow"});  // it may abend at once, which the test then sees
}

void Pair::expect_equal() const {
  wait();
  CHECK(source.difference_from(target).value_or("equal") == "equal");
}

std::string Pair::failure() const {
  const auto outcome = home.attempt({"wait", "flow", "--timeout", "60"});
  CHECK(outcome.status == 1);
  return outcome.err;
}

}  // namespace cairn::test
