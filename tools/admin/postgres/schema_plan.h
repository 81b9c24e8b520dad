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
  const std::vector<TableId>& tables;  // they are created with all that they need
  const TableSelection& others;        // so are views, functions and the like whose names it has
  bool adopts;                         // those that the target has are bare, and get all that follows the rows
  bool fresh_database;                 // schema public's owner and grants are set too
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
void store_schema(const SchemaPlan& plan, const Path& load_folder);
// Creates what comes before the rows, once it is stored.
void create_schema(const SchemaPlan& plan, const Endpoint& target, const Path& load_folder);

}  // namespace cairn::admin
