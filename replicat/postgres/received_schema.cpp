#include "replicat/postgres/received_schema.h"

#include <fmt/core.h>

#include "common/log.h"
#include "common/postgres/sql.h"
#include "common/text.h"

namespace cairn::replicat {
namespace {

// A namesake on the target gains no rights, and gives none.
void create_roles(postgres::Connection& connection, std::vector<postgres::ArchiveRole> roles) {
  const auto present = connection.execute("select rolname from pg_roles").first_column();
  std::erase_if(roles, [&](const postgres::ArchiveRole& role) { return contains(present, role.name); });
  std::vector<std::string> names;
  std::string statements;
  for (const postgres::ArchiveRole& role : roles) {
    names.push_back(role.name);
    statements += role.creating_sql();
  }
  for (const postgres::ArchiveRole& role : roles) {
    for (const std::string& parent : role.member_of) {
      if (contains(names, parent))
        statements += fmt::format("GRANT {} TO {}; ", postgres::identifier(parent), postgres::identifier(role.name));
    }
  }
  if (roles.empty()) return;
  connection.execute(statements);
  log::notice("created these roles, without passwords: {}", listed(names));
}

}  // namespace

void create_received_schema(const postgres::ProgramLogin& login, postgres::Connection& connection, const Path& folder,
                            const std::optional<std::string>& owner) {
  auto archive = postgres::SchemaArchive::read(folder);
  if (!archive) return;
  const int newest = release_of(connection);
  const auto programs = postgres::find_programs(archive->release, newest);
  if (!programs) {
    throw Error(
        kMissingOnTarget,
        fmt::format("the load's schema needs pg_restore and a target of PostgreSQL {} or later", archive->release),
        "Cairn looks in PG_BIN, in /usr/lib/postgresql/*/bin and on PATH.",
        fmt::format("Install postgresql-client-{}, and start Replicat again.", newest));
  }
  // The sender has no say in what runs on this machine.
  archive->programs = *programs;
  archive->options = {"--no-tablespaces"};
  if (owner) archive->give_to(*owner);
  archive->write(folder);
  try {
    if (!owner) create_roles(connection, archive->roles);
    auto entries = postgres::still_missing(connection, archive->before_rows);
    const auto is_table = [](const postgres::ArchiveEntry& entry) { return entry.object.starts_with("table "); };
    const auto tables = std::ranges::count_if(entries, is_table);
    // That entry only sets its owner, which a fresh database takes over.
    const auto schema = std::ranges::find(archive->before_rows, "schema public", &postgres::ArchiveEntry::object);
    if (schema != archive->before_rows.end() && tables == std::ranges::count_if(archive->before_rows, is_table) &&
        is_superuser(connection)) {
      entries.insert(entries.begin(), *schema);
    }
    const bool at_once = tables <= std::ptrdiff_t{postgres::kMostTablesAtOnce};
    archive->restore(folder, entries, at_once ? "--single-transaction" : "--jobs=1", login);
  } catch (const Error& error) {
    if (error.transient()) throw;
    throw Error(error.code, "cannot create the load's schema on the target: " + std::string(error.what()), error.detail,
                "Mend the cause, or create that object there yourself, and start Replicat again. With DDLOWNER in its "
                "file, the source's roles and grants are left out.");
  }
}

}  // namespace cairn::replicat
