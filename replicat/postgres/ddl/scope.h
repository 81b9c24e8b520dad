// What the MAP statements make of a schema change. It is applied in *turns*: first for each table's first target, along
// with all that belongs to no table, then for each table's second target, and so on.
#pragma once

#include "replicat/postgres/ddl/runner.h"

namespace cairn::replicat {

std::size_t most_destinations(const SchemaChange& change, const postgres::NativeChange& native,
                              const SchemaContext& context);

class DdlScope {
 public:
  DdlScope(const SchemaContext& context, std::size_t turn) : context_(context), turn_(turn) {}

  std::optional<Destination> destination(const TableDef& table) const;
  std::optional<TableName> target_name(const TableName& table) const;
  // Gives it the target's names, but a definition's own text keeps the source's. Returns whether it is carried.
  bool map(postgres::ObjectChange& change, DdlRunner& runner) const;

 private:
  bool map_names(postgres::SchemaObject& object, const TableName& mapped) const;
  bool suits(postgres::ObjectChange& change, const TableDef& table, const Destination& destination,
             DdlRunner& runner) const;
  bool suits_column(postgres::ObjectChange& change, const Destination& destination, DdlRunner& runner) const;
  bool leave_out(const postgres::SchemaObject& object, std::string_view reason) const;

  const SchemaContext& context_;
  std::size_t turn_;
};

}  // namespace cairn::replicat
