// Users' names and text inside SQL. Cairn's sessions are UTF-8 with standard_conforming_strings on.
#pragma once

#include <string>
#include <string_view>

#include <optional>
#include <span>

#include "common/error.h"

#include "common/table.h"

namespace cairn::postgres {

std::string identifier(std::string_view name);
std::string identifier(const TableName& name);
std::string literal(std::string_view text);

// array['a', 'b']::text[]
std::string text_array(std::span<const std::string> texts);
// "{1,2}"
std::string oid_array(std::span<const TableId> tables);
// An expression for the value as its type prints it, which a cast to text does not always give.
std::string output_text(std::string_view value);

class Connection;

bool is_superuser(Connection& connection);
// Such as 15.
int release_of(const Connection& connection);

// A sentence naming the oldest open transactions, for an error's detail.
std::string open_transactions(Connection& connection);

// Equal for two connections to one running database, and different for a copy of it.
std::string instance_of(Connection& connection);

// Set, with the fix, if this login may not create the table.
std::optional<Error> lack_of_room(Connection& connection, const TableName& table, std::string_view side);
// With its schema, if need be. Throws, with the fix, if this login may not create it.
void create_missing_table(Connection& connection, const TableName& table, std::string_view side,
                          std::string_view columns);
// A foreign key from a table outside the list blocks TRUNCATE even in replica mode, but not DELETE.
std::string emptying_sql(Connection& connection, const std::vector<TableName>& tables);
bool table_exists(Connection& connection, const TableName& table);
// Those of its partitions count, but not those of tables that inherit from it.
bool has_rows(Connection& connection, const TableName& table);
// Drops one of Cairn's own tables once it has no rows, and schema "cairn" once it has no objects.
void drop_if_empty(Connection& connection, const TableName& table);
void drop_schema_if_empty(Connection& connection);
// Holds, until the transaction ends, the lock under which deployments create and drop their shared tables.
void lock_cairn_schema(Connection& connection);

}  // namespace cairn::postgres
