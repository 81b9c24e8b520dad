// Sequences, which the log does not carry, so they are read instead.
#pragma once

#include <map>
#include <span>

#include "common/language/name_pattern.h"
#include "common/postgres/connection.h"
#include "common/sequence.h"

namespace cairn::postgres {

struct ChosenSequences {
  std::vector<TableName> readable;  // by this login
  std::vector<TableName> unreadable;
  std::map<TableName, std::pair<TableName, std::string>> columns;  // a table and column that each feeds
};

// Those that a chosen table uses, and those that no table uses if their own names are chosen.
ChosenSequences choose_sequences(Connection& connection, const TableSelection& tables);
std::vector<SequenceValue> read_sequences(Connection& connection, std::span<const TableName> names);

}  // namespace cairn::postgres
