// The expressions of FILTER, WHERE, COLMAP, TOKENS and SQLEXEC. One is parsed once, and bound to each table's columns.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "common/mapping/datum.h"

namespace cairn::mapping {

struct Function;

// What is known about a change beside its rows.
struct Header {
  Timestamp commit_time{};
  Csn csn{};
  std::uint64_t number = 0;  // among its transaction's changes, from 1
  std::uint32_t segment = 0;
  std::uint64_t offset = 0;
};

// Why a change goes to an exceptions table.
struct LastError {
  std::string state;
  std::string message;
  bool in_mapping = false;
};

// A query's first row, by column. Empty if it had none.
using QueryRow = std::vector<std::pair<std::string, Datum>>;

// The text of a datum that is missing for that reason.
inline constexpr const char* kNoResult = "no result";

struct Scope {
  const TableDef& table;
  std::span<const Value> values;
  std::span<const Value> before;  // empty for an insert
  Operation operation{};
  const Header& header;
  bool is_before_image = false;
  const LastError* error = nullptr;
  std::span<const QueryRow> results;
};

struct Expression {
  enum class Kind : std::uint8_t { constant, table_name, column, before, token, result, call };

  Kind kind = Kind::constant;
  Datum constant;
  std::string name;       // of the column, token or query's column
  std::size_t place = 0;  // of that column or token once it is bound, or of the query
  const Function* function = nullptr;
  std::vector<Expression> arguments;

  Datum evaluate(const Scope& scope) const;
  // `where` is the statement's place, for errors.
  Expression bound_to(const TableDef& table, const std::string& where) const;

  // Of itself and all its parts.
  bool any(const std::function<bool(const Expression&)>& holds) const;
  // Whether the row's own values decide it, whenever and however the row is seen.
  bool is_pure() const;
  bool may_be_missing() const;
  // Those that it reads, ascending. It must be bound.
  std::vector<std::size_t> columns() const;
};

// By its exact name, else whatever the case. Tokens are no columns.
std::optional<std::size_t> find_column(std::span<const Column> columns, const std::string& name);

}  // namespace cairn::mapping
