// What the target's catalog says about a table, and whether a source's values fit it.
#pragma once

#include "common/postgres/connection.h"
#include "replicat/route.h"

namespace cairn::replicat {

struct PostgresColumn {
  std::string declared_type;  // with its length or precision
  std::string base_type;      // without them, and without a domain: a cast to it cuts nothing off
  std::string equals;         // the operator, qualified
  bool is_domain = false;
  bool is_array = false;
};

struct PostgresTable : TargetTable {
  std::vector<PostgresColumn> details;  // parallel to `columns`
  bool partitioned = false;
  bool has_selective_index = false;  // a unique one on NOT NULL columns, though perhaps deferrable
  bool writable = false;             // by this login
  bool hides_rows = false;           // from this login, by row security
};

inline const PostgresTable& postgres_table(const Route& route) {
  return static_cast<const PostgresTable&>(*route.target);
}

class TargetCatalog {
 public:
  explicit TargetCatalog(postgres::Connection& connection);

  std::shared_ptr<const PostgresTable> describe(const TableName& name);
  std::shared_ptr<const TargetSequence> describe_sequence(const TableName& name);
  void check_route(const Route& route) const;

 private:
  postgres::Connection& connection_;
};

// Whether every value of one type either arrives in the other unchanged or is refused.
bool converts_exactly(const ColumnType& from, const ColumnType& to);

}  // namespace cairn::replicat
