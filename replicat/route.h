// How one version of a source table reaches one target table.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/process/status.h"
#include "common/table.h"

namespace cairn {
struct ErrorRules;
namespace mapping {
class Reshape;
}
}  // namespace cairn

namespace cairn::replicat {

struct TargetSequence {
  TableName name;
  bool ascending = true;
  std::int64_t least = 0;
  std::int64_t most = 0;
  bool holds(std::int64_t value) const { return value >= least && value <= most; }
};

struct TargetColumn {
  std::string name;
  ColumnType type;
  bool nullable = true;
  bool generated = false;                          // the target computes it
  bool immutable = false;                          // it can be inserted but not updated
  std::shared_ptr<const TargetSequence> sequence;  // that gives its values
};

// An engine extends this with what its statements need.
struct TargetTable {
  virtual ~TargetTable() = default;

  std::uint64_t id = 0;
  TableName name;
  std::vector<TableName> parents;
  std::vector<TargetColumn> columns;
  std::vector<std::vector<std::size_t>> keys;  // those that can find a row, the primary key first
  std::size_t unique_constraints = 0;          // all that are enforced row by row, keys or not
  bool observed = false;                       // a trigger or rule sees each change
};

struct Route {
  const TableDef* source = nullptr;
  std::shared_ptr<const TargetTable> target;
  std::vector<std::size_t> columns;  // for each source column, its place in the target
  std::vector<std::size_t> key;      // source columns, ascending; empty when all columns identify a row

  std::vector<std::size_t> counters;  // source columns, ascending: integers that a sequence gives on the target

  bool key_is_unique = false;  // the target enforces it
  bool fills_row = false;      // the target has no columns of its own, so a delete and an insert equal an update
  bool shares_target = false;  // other source tables feed the target too
  bool truncates = true;
  const ErrorRules* errors = nullptr;  // null if every failure stops Replicat
  OperationCounts* counts = nullptr;

  std::shared_ptr<const mapping::Reshape> reshape;  // if set, `source` is its output
  std::shared_ptr<const Route> exceptions;
  std::string share;  // see share.h: a row with those constants alone, or empty
  bool mirrors = true;
  bool is_history = false;    // its inserts stay in source order, which a serial column then shows
  bool omits_values = false;  // an insert may leave some to the target's defaults
  bool has_queries = false;

  // Its changes may be settled one by one, and are mapped only then.
  bool is_lenient() const { return errors != nullptr || has_queries; }
  const TargetColumn& target_column(std::size_t source_column) const { return target->columns[columns[source_column]]; }
  // Rows can depend on each other through values that are not in the key.
  bool has_hidden_dependencies() const { return target->unique_constraints > (key_is_unique ? 1U : 0U); }
};

}  // namespace cairn::replicat
