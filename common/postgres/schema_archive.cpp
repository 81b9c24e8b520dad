#include "common/postgres/schema_archive.h"

#include "common/deployment/record.h"

namespace cairn::postgres {

BOOST_DESCRIBE_STRUCT(ArchiveEntry, (), (number, object))
BOOST_DESCRIBE_STRUCT(SchemaArchive, (), (programs, options, before_rows, after_rows))

std::optional<SchemaArchive> SchemaArchive::read(const Path& folder) {
  return read_record<SchemaArchive>(folder / "schema");
}

void SchemaArchive::write(const Path& folder) const { write_record(folder / "schema", *this); }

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

}  // namespace cairn::postgres
