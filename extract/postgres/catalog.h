// What the source's catalog says about its tables. It describes the present, not the place being decoded.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/postgres/connection.h"
#include "extract/source.h"

namespace cairn::extract {

struct CatalogType {
  ColumnType base;
  bool is_domain = false;
};

struct CatalogTable {
  SourceTable table;
  std::map<std::uint32_t, CatalogType> types;  // of its columns, by object id
  std::vector<std::string> type_names;         // of its columns' base types, as SQL names them
  std::string owner;
  bool owned = false;   // this login has the owner's rights
  char identity = 'd';  // pg_class.relreplident
  std::string identity_index;
  bool has_primary_key = false;  // one that can serve as replica identity
  std::string unique_index;      // another that can
  bool has_virtual_columns = false;
};

// All users' tables that hold rows themselves: partitions, but not their parents.
std::vector<CatalogTable> read_tables(postgres::Connection& connection);
std::vector<CatalogTable> read_tables(postgres::Connection& connection, std::span<const TableId> tables);
std::optional<CatalogType> read_type(postgres::Connection& connection, std::uint32_t oid);
std::vector<TableId> published_tables(postgres::Connection& connection, const std::string& publication);

// Set if the server could choose Extract as its synchronous standby.
std::optional<Error> synchronous_standby_danger(postgres::Connection& connection);
// Whether the server is older than the releases of August 2025, which mended ways for decoding to lose rows.
bool lacks_decoding_fixes(int server_version);
inline constexpr const char* kLacksDecodingFixes =
    "the source's release can lose rows of a table that is published while it is being written. "
    "Update it to 15.14, 16.10, 17.6 or later.";

std::vector<TableId> table_ids(const postgres::Result& result);

}  // namespace cairn::extract
