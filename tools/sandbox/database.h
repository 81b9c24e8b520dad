// One database of a throwaway cluster, as its superuser sees it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/postgres/connection.h"

namespace cairn::sandbox {

class Database {
 public:
  Database(int port, std::string name) : port_(port), name_(std::move(name)) {}

  int port() const { return port_; }
  const std::string& name() const { return name_; }
  std::string url(const std::string& login = "postgres") const;
  // With the usual search path, as an application has it.
  postgres::Connection connect() const;

  // Runs on a connection of its own. Returns the last result: rows on lines, with "|" between values.
  std::string sql(const std::string& text) const;
  // A PostgreSQL client program's command line for this database.
  std::vector<std::string> client(const std::string& program, std::vector<std::string> arguments) const;
  void copy_to(const Database& other) const;
  // As pg_dump prints it, without what Cairn adds while a flow runs.
  std::string schema() const;

  // Each table's row count and a hash of its rows.
  using Digest = std::map<std::string, std::string>;
  Digest digest() const;
  // Describes the first of this database's tables whose rows differ in the other.
  std::optional<std::string> difference_from(const Database& other) const { return difference_from(other.digest()); }
  std::optional<std::string> difference_from(const Digest& other) const;

 private:
  int port_;
  std::string name_;
};

}  // namespace cairn::sandbox
