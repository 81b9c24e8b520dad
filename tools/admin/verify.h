// Comparing a flow's source and target while writes go on, and mending what differs.
//
// Extract is held at the CSN of a snapshot of the source until Replicat has applied all before it, and a snapshot of
// the target is opened. Replicat commits whole transactions in order, so the two must be equal.
#pragma once

#include <algorithm>
#include <set>

#include "tools/admin/flows.h"
#include "tools/admin/postgres/compare.h"

namespace cairn::admin {

using TableChoice = std::function<bool(const extract::SourceTable&)>;

struct Verification {
  std::vector<TableReport> tables;
  std::vector<TableName> unlogged;  // which cannot be compared while the source is being written

  std::set<TableName> histories;  // targets that are not meant to equal the source

  bool equal() const { return std::ranges::all_of(tables, &TableReport::equal); }
};

Verification verify_flow(const Deployment& deployment, const Flow& flow, const TableChoice& choice,
                         const CompareOptions& options);
// For when nothing writes to the source, and the flow has drained.
Verification verify_quiet(const FlowEnds& ends, const TableChoice& choice, const CompareOptions& options,
                          const std::stop_token& stop);

// The rows that differ, or whole tables where they are too many to name.
std::vector<trail::LoadTable> repairs_for(const Verification& verification);

}  // namespace cairn::admin
