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

struct SchemaArchive {
  std::string programs;              // their folder
  std::vector<std::string> options;  // for pg_restore
  std::vector<ArchiveEntry> before_rows;
  std::vector<ArchiveEntry> after_rows;

  // Both lie in `folder`.
  static Path dump_in(const Path& folder) { return folder / "schema.dump"; }
  static std::optional<SchemaArchive> read(const Path& folder);
  void write(const Path& folder) const;

  void restore(const Path& folder, const std::vector<ArchiveEntry>& entries, const std::string& option,
               const ProgramLogin& login, const std::stop_token& stop = {}) const;
};

// All that users have created in the database, named as in ArchiveEntry.
std::set<std::string> existing_objects(Connection& connection);

}  // namespace cairn::postgres
