// One object of a PostgreSQL schema, as describe.sql finds it. Columns, indexes, constraints, triggers, rules and
// policies are objects of their own: *parts* of a table.
#pragma once

#include <optional>
#include <span>

#include "common/postgres/connection.h"
#include "common/table.h"

namespace cairn::postgres {

struct ObjectKey {
  std::string catalog;
  std::int64_t id = 0;
  auto operator<=>(const ObjectKey&) const = default;
};

// What follows "ALTER object" to give it a property, and to take that away.
struct Clause {
  std::string set;
  std::string reset;  // it also names the property; one that does not start with a capital is not run
  bool operator==(const Clause&) const = default;
};

struct Grant {
  std::optional<std::string> role;  // absent for PUBLIC
  std::string privilege;
  bool grantable = false;
  bool operator==(const Grant&) const = default;
};

struct EnumLabel {
  std::int64_t id = 0;
  std::string text;
  bool operator==(const EnumLabel&) const = default;
};

struct BaseType {
  std::string schema;
  std::string name;
  std::int32_t modifier = -1;
  bool is_enum = false;
  bool operator==(const BaseType&) const = default;
};

struct SchemaObject {
  std::string catalog;
  std::int64_t id = 0;
  std::string kind;  // as SQL calls it: "MATERIALIZED VIEW"
  std::int64_t schema_id = 0;
  std::string schema;
  std::string name;
  std::string arguments;  // whatever follows the name where that alone is not unique
  std::string owner;      // of a part, its table's
  std::string definition;
  std::vector<Clause> clauses;
  std::optional<std::vector<Grant>> grants;  // other than the owner's
  std::optional<std::string> comment;
  bool derived = false;  // the server makes it along with another, such as a partition's index with its parent's
  std::string uses;      // the ids of what its text names
  // The table that a sequence or statistics object belongs to, or that a foreign key refers to.
  std::int64_t user_id = 0;

  // A part.
  std::int64_t table_id = 0;
  std::string table;
  std::string table_kind;  // pg_class.relkind, or "d" for a domain
  std::size_t depth = 0;   // filled by Extract: how many generations it, or its table, inherits from
  bool local = true;       // it is not only inherited

  // A table or a materialized view.
  std::vector<std::int64_t> parents;
  std::vector<TableName> parent_names;  // filled by Extract, for the moment of the change
  std::vector<TableName> ancestors;     // the same, of a partition or of its part
  std::string bound;                    // of a partition
  bool unlogged = false;
  bool populated = false;
  bool followed = false;  // by Extract: it stays in the flow whatever it is renamed to

  // A column. Its definition is its generation expression.
  std::string type;  // also a typed table's, and a constraint's letter
  std::int64_t type_id = 0;
  std::string collation;
  BaseType base;
  bool not_null = false;
  bool is_virtual = false;
  std::string identity;
  std::string sequence;
  std::optional<std::string> initial;

  // An index or a constraint.
  bool unique = false;
  bool valid = false;
  bool clustered = false;
  std::vector<std::int64_t> columns;
  std::int64_t index_id = 0;
  std::string attached_to;
  std::vector<std::int64_t> siblings;  // all indexes of its table

  std::vector<EnumLabel> labels;
  std::vector<std::string> roles;  // of a policy
  bool fires_in_replica = false;

  bool operator==(const SchemaObject&) const = default;
  ObjectKey key() const { return {catalog, id}; }
  bool is_part() const { return table_id != 0; }
  // A table's or a part's table's.
  TableName relation() const { return {schema, is_part() ? table : name}; }
  // Whether pg_dump would build it after the rows.
  bool follows_rows() const;
  // Whether it is a constraint or unique index, but no primary key, whose text names one of these columns.
  bool judges_any(std::span<const std::string> names) const;
  // "index shop.by_day"
  std::string text() const;
};

struct ObjectChange {
  std::optional<SchemaObject> before;  // with its table's and schema's names as they are after
  std::optional<SchemaObject> after;
  std::string from_index;  // the index that a new constraint has taken over

  bool operator==(const ObjectChange&) const = default;
  // Of a column.
  bool retypes() const {
    return before->type_id != after->type_id || before->base.modifier != after->base.modifier ||
           before->collation != after->collation;
  }
  const SchemaObject& object() const { return after ? *after : *before; }
};

// SchemaChange::native.
struct NativeChange {
  std::vector<ObjectChange> objects;
  bool by_superuser = false;
  bool concurrently = false;
};

std::string encode(const SchemaObject& object);
std::string encode(const NativeChange& change);
SchemaObject decode_object(std::string_view text);
NativeChange decode_native(std::string_view text);

struct DescribeQuery {
  std::string catalog;
  std::string sql;  // it takes an int8[] of ids
};

// Each before those that can depend on it.
const std::vector<DescribeQuery>& describe_queries();
// Its place in those.
std::size_t rank_of(const SchemaObject& object);
std::vector<SchemaObject> describe(Connection& connection, std::string_view catalog, const std::string& ids_query);
// All that users have made. The connection must be inside a transaction, and best a repeatable-read one.
std::vector<SchemaObject> describe_all(Connection& connection);

}  // namespace cairn::postgres
