#include "tools/sandbox/database.h"

#include <fmt/core.h>

#include <sstream>

#include "tools/sandbox/cluster.h"

namespace cairn::sandbox {

namespace {

std::string without_event_triggers(std::string dump) {
  for (const char* start : {"\nCREATE EVENT TRIGGER cairn_", "\nALTER EVENT TRIGGER cairn_"}) {
    for (std::size_t at = 0; (at = dump.find(start, at)) != std::string::npos;)
      dump.erase(at, dump.find(';', at) + 1 - at);
  }
  return dump;
}

}  // namespace

std::string Database::url(const std::string& login) const {
  return fmt::format("postgresql://{}@127.0.0.1:{}/{}", login, port_, name_);
}

postgres::Connection Database::connect() const {
  check_interrupted();
  postgres::Connection connection(parse_endpoint(url()), "sandbox");
  connection.execute("set search_path = public");
  return connection;
}

std::string Database::sql(const std::string& text) const {
  const auto result = connect().execute(text);
  std::string rows;
  bool first = true;
  for (const auto row : result) {
    if (!std::exchange(first, false)) rows += '\n';
    for (int column = 0; column < PQnfields(result.get()); ++column) rows += (column > 0 ? "|" : "") + row.text(column);
  }
  return rows;
}

std::vector<std::string> Database::client(const std::string& program, std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), postgres_folder() / program);
  arguments.push_back(url());
  return arguments;
}

void Database::copy_to(const Database& other) const {
  run_checked(other.client("psql", {"-Xq", "-v", "ON_ERROR_STOP=1"}),
              without_event_triggers(run_checked(client("pg_dump", {"--no-publications", "--exclude-schema=cairn"}))));
}

std::string Database::schema() const {
  std::istringstream dump(without_event_triggers(
      run_checked(client("pg_dump", {"--schema-only", "--no-publications", "--exclude-schema=cairn"}))));
  std::string schema;
  for (std::string line; std::getline(dump, line);) {
    // Some releases mark each column with a version.
    const bool own = line.ends_with("REPLICA IDENTITY FULL;") || line.find("SET (pg_attver=") != std::string::npos;
    if (!line.empty() && !line.starts_with("--") && !line.starts_with('\\') && !own) schema += line + '\n';
  }
  return schema;
}

Database::Digest Database::digest() const {
  auto here = connect();
  const auto tables = here.execute(R"(
      select format('%I.%I', nspname, relname) from pg_class c join pg_namespace n on n.oid = relnamespace
      where relkind = 'r' and relpersistence = 'p' and nspname !~ '^(pg_|information_schema$|cairn$)' order by 1)");
  Digest digest;
  for (const auto table : tables) {
    const auto sum = here.execute(
        "select count(*) || ' rows with hash ' || coalesce(sum(hashtextextended(row(r_.*)::text, 0)), 0) from only " +
        table.text(0) + " r_");
    digest[table.text(0)] = sum.front().text(0);
  }
  return digest;
}

std::optional<std::string> Database::difference_from(const Digest& other) const {
  for (const auto& [table, ours] : digest()) {
    const auto theirs = other.find(table);
    if (theirs == other.end()) return table + " is missing from the copy";
    if (theirs->second != ours) return fmt::format("{} has {}, but its copy has {}", table, ours, theirs->second);
  }
  return std::nullopt;
}

}  // namespace cairn::sandbox
