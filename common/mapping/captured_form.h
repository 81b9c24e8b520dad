// A source table as an Extract's parameters put it into the trail.
#pragma once

#include "common/mapping/reshape.h"

namespace cairn::mapping {

struct CapturedForm {
  CapturedForm(const Parameters& parameters, TableDef source);

  // Takes rows that are copied from the source, and gives `sink` what the trail would get. It is for one thread.
  std::function<void(Row)> copying(std::function<void(Row)> sink) const;

  const TableStatement* statement;         // null if none matches
  TableDef def;                            // in the trail
  std::shared_ptr<const Reshape> reshape;  // null if its changes go there as they are
};

}  // namespace cairn::mapping
