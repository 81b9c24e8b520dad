// Moving a flow's writer to the other database. A rollback is the cutover of the flow back.
//
// Saving the record with the new writer is the point of no return. Before it, any failure lifts the fence and leaves
// the flow running; after it, what is left to do can be repeated. Callers hold the deployment's lock.
#pragma once

#include <functional>

#include "tools/admin/cutover_record.h"

namespace cairn::admin {

struct SwitchOptions {
  bool reverse = false;  // a flow back is to run
  bool dry_run = false;
  double max_pause_seconds = 60;
  std::vector<std::string> spared;  // roles whose sessions stay
};

struct Pause {
  double seconds = 0;
  std::vector<std::string> sessions;  // that were ended
  std::size_t sequences = 0;
  std::size_t large_objects = 0;
  std::size_t unlogged_tables = 0;
  std::size_t materialized_views = 0;
  bool views_are_current = false;  // they were quick enough to refresh behind the fence too
};

struct SwitchOutcome {
  std::optional<Pause> pause;  // absent if the writer was there already
  bool undone = false;         // an interrupted switch away from it
  bool flows_back = false;
};

SwitchOutcome move_writer(const Deployment& deployment, const std::string& flow, Side to, const SwitchOptions& options);
// Needs no target: applies what has been captured from it, for up to `patience_seconds`, and lifts the source's fence.
void force_rollback(const Deployment& deployment, const std::string& flow, double patience_seconds);
// Removes both directions. A fence stays, so `report` gets the record before that is erased.
void remove_after_cutover(const Deployment& deployment, const std::string& flow, bool force,
                          const std::function<void(CutoverRecord)>& report);

}  // namespace cairn::admin
