// The switches that govern the TABLE and MAP statements after them.
#pragma once

#include <optional>

#include "common/change.h"

namespace cairn {

struct Switches {
  bool inserts = true;
  bool updates = true;
  bool deletes = true;
  std::optional<bool> truncates;
  bool update_befores = false;
  bool logs_whole_rows = false;
  bool inserts_all = false;
  bool inserts_updates = false;
  bool inserts_deletes = false;
  bool updates_deletes = false;
  bool repeats_targets = false;

  bool takes(Operation operation) const {
    return operation == Operation::insert ? inserts : operation == Operation::update ? updates : deletes;
  }
  bool inserts_as(Operation operation) const {
    return takes(operation) &&
           (inserts_all ||
            (operation == Operation::update ? inserts_updates : operation == Operation::remove && inserts_deletes));
  }
  bool inserts_changes() const { return inserts_as(Operation::update) || inserts_as(Operation::remove); }
  // Whether the target holds rows that the source no longer has.
  bool keeps_history() const {
    return !deletes || inserts_all || inserts_updates || inserts_deletes || updates_deletes;
  }
  bool alter_changes() const { return !inserts || !updates || keeps_history(); }
  bool takes_truncates() const { return truncates.value_or(!keeps_history()); }
};

}  // namespace cairn
