// What the target's catalog says about a table, and whether a source's values fit it.
#pragma once

#include "common/postgres/connection.h"
#include "replicat/target.h"

namespace cairn::replicat {

struct PostgresColumn {
  std::string declared_type;  // with its length or precision, but without a domain, whose check old rows may fail
  std::string base_type;      // without those too: a cast to it cuts nothing off
  std::string equals;         // the operator, qualified
  bool is_domain = false;
  bool is_array = false;
};

struct PostgresTable : TargetTable {
  std::vector<PostgresColumn> details;  // parallel to `columns`
  bool partitioned = false;
  bool has_selective_index = false;  // a unique one on NOT NULL columns, though perhaps deferrable
  bool writable = false;             // by this login
  std::string run_as;                // its owner, if writing to it runs code that must not have this login's rights
  bool hides_rows = false;           // from this login, by row security
};

inline const PostgresTable& postgres_table(const Route& route) {
  return static_cast<const PostgresTable&>(*route.target);
}

class PostgresCatalog : public TargetCatalog {
 public:
  explicit PostgresCatalog(postgres::Connection& connection);
  std::shared_ptr<const TargetTable> describe(const TableName& name) override;
  std::shared_ptr<const TargetSequence> describe_sequence(const TableName& name) override;
  void check_route(const Route& route) override;
  bool has_rows(const TargetTable& table) override;
  std::string declaration(const ColumnType& type) override;

 private:
  postgres::Connection& connection_;
};

// Whether every value of one type either arrives in the other unchanged or is refused.
bool converts_exactly(const ColumnType& from, const ColumnType& to);

}  // namespace cairn::replicat
