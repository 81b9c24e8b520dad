#include "common/postgres/schema_archive.h"

#include "common/deployment/record.h"
#include "common/postgres/sql.h"

namespace cairn::postgres {

BOOST_DESCRIBE_STRUCT(ArchiveEntry, (), (number, object))
BOOST_DESCRIBE_STRUCT(ArchiveRole, (), (name, logs_in, inherits, member_of))
BOOST_DESCRIBE_STRUCT(SchemaArchive, (), (programs, options, before_rows, after_rows, roles, release))

std::string ArchiveRole::creating_sql() const {
  return fmt::format("CREATE ROLE {}{}{}; ", identifier(name), logs_in ? " LOGIN" : "", inherits ? "" : " NOINHERIT");
}

std::optional<SchemaArchive> SchemaArchive::read(const Path& folder) {
  return read_record<SchemaArchive>(folder / "schema");
}

void SchemaArchive::write(const Path& folder) const { write_record(folder / "schema", *this); }

void SchemaArchive::erase(const Path& folder) { remove_file(folder / "schema"); }

void SchemaArchive::give_to(const std::string& owner) {
  options.insert(options.end(), {"--no-owner", "--no-acl", "--role=" + owner});
}

void SchemaArchive::restore(const Path& folder, const std::vector<ArchiveEntry>& entries, const std::string& option,
                            const ProgramLogin& login, const std::stop_token& stop) const {
  if (entries.empty()) return;
  std::string list;
  for (const ArchiveEntry& entry : entries) list += fmt::format("{};\n", entry.number);
  const ScratchFolder scratch;
  File(scratch.path() / "list", File::Mode::replace).write_at(0, list);
  std::vector<std::string> arguments{Path(programs) / "pg_restore", "--exit-on-error", option, "--use-list",
                                     scratch.path() / "list"};
  arguments.insert(arguments.end(), options.begin(), options.end());
  arguments.push_back(dump_in(folder));
  run_program(std::move(arguments), login, stop);
}

// Nearly every object depends on something, if only on its schema.
std::set<std::string> existing_objects(Connection& connection) {
  std::set<std::string> objects;
  for (const auto row : connection.execute(R"(
      select type || ' ' || identity
      from (select classid, objid from pg_depend where objid >= 16384
            union select tableoid, oid from pg_namespace union select tableoid, oid from pg_extension
            union select tableoid, oid from pg_foreign_data_wrapper union select tableoid, oid from pg_default_acl) o,
           pg_identify_object(classid, objid, 0))")) {
    objects.insert(row.text(0));
  }
  return objects;
}

std::vector<ArchiveEntry> still_missing(Connection& connection, std::vector<ArchiveEntry> entries) {
  const auto existing = existing_objects(connection);
  std::erase_if(entries, [&](const ArchiveEntry& entry) { return existing.contains(entry.object); });
  return entries;
}

}  // namespace cairn::postgres
