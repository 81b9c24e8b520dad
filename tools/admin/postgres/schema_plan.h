// Which of the source's objects a load creates on the target, and whether the target can take them.
#pragma once

#include <memory>

#include "common/language/name_pattern.h"
#include "common/postgres/schema_archive.h"
#include "tools/admin/findings.h"
#include "tools/admin/postgres/databases.h"

namespace cairn::admin {

struct SchemaRequest {
  Databases& both;
  const Endpoint& source;
  const TableSelection& selection;
  const std::vector<TableId>& tables;  // they are created with all that they need
  bool everything;                     // so are views, functions and all else
  std::optional<std::string> owner;
};

struct SchemaPlan {
  std::shared_ptr<const ScratchFolder> folder;  // with the dump
  postgres::SchemaArchive archive;
  std::string role_statements;
  std::size_t tables = 0;
};

// Nothing if an obstacle keeps it from planning.
std::optional<SchemaPlan> plan_schema(const SchemaRequest& request, Findings& findings);
// Creates what comes before the rows, and leaves the rest in the load's folder.
void create_schema(const SchemaPlan& plan, const Endpoint& target, const Path& load_folder);

}  // namespace cairn::admin
