// Compares tables between two snapshots, by hashes that the servers work out.
//
// A table is first summed whole. If the sums differ, its rows are summed in buckets by the hash of their key, with
// more and more of that hash's bits, until the buckets that differ are small enough to list. Neither side needs an
// index, or the other's order of keys.
#pragma once

#include "common/postgres/snapshot.h"
#include "tools/admin/feed.h"
#include "trail/load.h"

namespace cairn::admin {

// A target table, and the source tables that feed it.
struct TablePair {
  std::vector<Feed> feeds;
  std::vector<trail::LoadTable> sources;  // as a repair would ask for them

  const replicat::Route& route() const { return *feeds.front().route; }
};

struct RowDifference {
  enum class Kind { missing, extra, different };
  Kind kind{};
  trail::Key key;
  std::uint64_t copies = 1;
};

struct TableReport {
  TableName name;  // on the target
  std::vector<trail::LoadTable> sources;
  std::vector<Column> key;              // all columns for a keyless table
  std::vector<std::string> uncompared;  // columns that the source's rows alone do not decide
  bool keys_agree = true;               // the sources all have that key, in that order
  bool key_is_wider = false;            // on the target, so the source could not even look for some extra rows
  std::uint64_t source_rows = 0;
  std::uint64_t target_rows = 0;
  bool equal = true;
  std::vector<RowDifference> rows;
  bool all_named = true;
};

struct CompareOptions {
  Effort effort;
  bool counts_only = false;
  std::uint64_t rows_to_list = 300'000;  // of both sides, at once
};

struct Comparison {
  std::vector<TableReport> reports;
  std::optional<Error> disturbance;  // why the other tables have no report
};

Comparison compare_tables(postgres::Snapshot& source, postgres::Snapshot& target, std::span<const TablePair> pairs,
                          const CompareOptions& options, const std::stop_token& stop);

}  // namespace cairn::admin
