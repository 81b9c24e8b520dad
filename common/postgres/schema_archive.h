// A schema as pg_dump wrote it, with the entries that a load is to create. Tables come before the rows; keys, indexes,
// constraints and triggers after them.
#pragma once

#include <set>

#include "common/postgres/connection.h"
#include "common/postgres/programs.h"

namespace cairn::postgres {

struct ArchiveEntry {
  std::int64_t number = 0;
  std::string object;  // "index public.orders_day"; empty for a comment, a grant and the like, which can be repeated
};

struct ArchiveRole {
  std::string name;
  bool logs_in = false;
  bool inherits = true;
  std::vector<std::string> member_of;

  std::string creating_sql() const;
};

// Each table takes several locks, and the server's lock table is small.
inline constexpr std::size_t kMostTablesAtOnce = 1000;

struct SchemaArchive {
  std::string programs;              // their folder
  std::vector<std::string> options;  // for pg_restore
  std::vector<ArchiveEntry> before_rows;
  std::vector<ArchiveEntry> after_rows;
  // For a target in another deployment.
  std::vector<ArchiveRole> roles;
  int release = 0;  // of the pg_dump that wrote it

  // Both lie in `folder`.
  static Path dump_in(const Path& folder) { return folder / "schema.dump"; }
  static std::optional<SchemaArchive> read(const Path& folder);
  void write(const Path& folder) const;
  static void erase(const Path& folder);
  // Everything that is created goes to this role, without the source's grants.
  void give_to(const std::string& owner);

  void restore(const Path& folder, const std::vector<ArchiveEntry>& entries, const std::string& option,
               const ProgramLogin& login, const std::stop_token& stop = {}) const;
};

// All that users have created in the database, named as in ArchiveEntry.
std::set<std::string> existing_objects(Connection& connection);
std::vector<ArchiveEntry> still_missing(Connection& connection, std::vector<ArchiveEntry> entries);

}  // namespace cairn::postgres
