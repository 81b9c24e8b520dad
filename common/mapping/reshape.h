// Carries out one TABLE or MAP statement's clauses and switches on one version of a table. Extract, Replicat, loads and
// verify all use it, so they cannot disagree. It is not changed by use, so threads may share it.
#pragma once

#include "common/language/parameters.h"
#include "common/mapping/clauses.h"

namespace cairn::mapping {

// A fault of one row, which REPERROR can pass over.
struct RowFault : Error {
  RowFault(const Error& error, std::string sqlstate) : Error(error), state(std::move(sqlstate)) {}
  std::string state;
};

// Runs SQLEXEC.
using RunQuery = std::function<QueryRow(const Query&, std::span<const Datum> parameters)>;

// One thread's buffers. What a Reshape returns lasts until the next call with them.
struct Workspace {
  RunQuery run_query;
  const LastError* error = nullptr;

  std::vector<Value> before;
  std::vector<Value> after;
  std::vector<QueryRow> results;
  std::array<std::string, 2> rows;
  std::vector<Change> changes;
};

class Reshape {
 public:
  // Whether the table's changes are other than they come.
  static bool is_needed(const TableStatement& statement, const TableDef& source);
  // A MAP has its target's columns.
  Reshape(const TableStatement& statement, TableDef source, std::optional<std::span<const Column>> targets = {});

  // Spares old images the other columns.
  void locate_by(const std::vector<std::size_t>& key);

  const TableDef& source() const { return source_; }
  // A column of it is `logged` if every image of a row can give it.
  const TableDef& output() const { return output_; }
  // The output column that is this source column's plain copy.
  std::optional<std::size_t> copy_of(std::size_t source_column) const;
  bool reads(std::size_t source_column) const;
  const std::vector<std::size_t>& inputs(std::size_t column) const { return outputs_[column].reads; }
  // Whether the row alone decides it, and it always has a value.
  bool is_stable(std::size_t column) const { return outputs_[column].stable; }
  std::optional<std::string> constant(std::size_t column) const;
  // Throws if updates or deletes could not find their rows.
  void require_key() const;
  bool may_omit_values() const;
  bool has_queries() const { return !queries_.empty(); }
  // Whether some change could lack a value that is needed, unless the source logs whole rows.
  bool needs_full_images() const;

  // None, one, or with GETUPDATEBEFORES two.
  std::span<const Change> apply(const Change& change, const Header& header, Workspace& workspace) const;
  // The stable values that a row, or a part of one, gives. Nothing if a filter certainly rejects it.
  std::optional<Row> sketch(Row row, Workspace& workspace) const;
  // The same with plain copies alone, as for a key: what is computed may be just what is wrong on the target.
  std::optional<Row> copies_in(Row row, Workspace& workspace) const;
  // The stable values of both images, whatever the filters say.
  Change sketch(const Change& change, Workspace& workspace) const;

 private:
  struct Output {
    Expression value;
    std::vector<std::size_t> reads;
    bool pure = true;
    bool stable = true;
    bool locates = true;
  };
  struct Bound : Filter {
    bool selects_rows = false;
    std::vector<std::size_t> reads;
  };
  enum class Image {
    locator,  // finds the row
    whole,
    update,
    sent,    // as much as the source has sent
    sketch,  // the same for stable values, and it never fails
  };

  void add_output(Column column, const Expression& value);
  void add_assignment(const Assignment& assignment, std::optional<std::span<const Column>> targets);
  void check_names(const Clauses& clauses) const;
  std::optional<std::string> lost_key_column() const;
  void unpack(const Change& change, Workspace& workspace) const;
  void run_queries(bool before_filter, Scope& scope, Workspace& workspace) const;
  bool passes(const Scope& scope, bool as_row) const;
  bool keeps_value(const Output& output, const Scope& scope) const;
  Row image(const Scope& scope, Image form, std::string& row) const;
  void write(Operation operation, const Change& change, const Scope& scope, const Scope& old,
             Workspace& workspace) const;
  Error unsent(const std::string& column) const;
  RowFault fault(const std::string& what, const std::string& reason, std::string_view state, const Scope& scope) const;

  std::string place_;
  Switches switches_;
  bool in_extract_;
  TableDef source_;
  TableDef output_;
  std::vector<Output> outputs_;
  std::vector<Bound> filters_;
  std::vector<Query> queries_;
};

}  // namespace cairn::mapping
