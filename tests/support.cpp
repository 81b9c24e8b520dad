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
  if (exists(sandbox::postgres_folder() / "postgres")) return;
  const bool ci = std::getenv("CI") != nullptr;
  fmt::print("{}: there is no PostgreSQL server. Install postgresql, or set PG_BIN.\n", ci ? "FAILED" : "SKIPPED");
  std::exit(ci ? 1 : 77);
}

sandbox::Cluster& source_cluster() {
  require_postgres();
  // Transactions of a few hundred rows are then streamed.
  static sandbox::Cluster cluster({{"logical_decoding_work_mem", "64kB"}, {"max_prepared_transactions", "4"}});
  return cluster;
}

sandbox::Cluster& target_cluster() {
  require_postgres();
  static sandbox::Cluster cluster;
  return cluster;
}

Pair::Pair(const sandbox::Cluster& sources, const sandbox::Cluster& targets)
    : source(sources.create_database(new_name())), target(targets.create_database(new_name())) {}

Pair::~Pair() { home.attempt({"remove", "flow", "--force"}); }

void Pair::on_both(const std::string& sql) const {
  source.sql(sql);
  target.sql(sql);
}

void Pair::start(const std::vector<std::string>& options) const {
  std::vector<std::string> arguments{"start", "flow", source.url(), target.url(), "--no-load"};
  arguments.insert(arguments.end(), options.begin(), options.end());
  home.cairn(arguments);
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
