// Examines a source and a target for a flow or a load, and changes neither.
#pragma once

#include "common/language/parameters.h"
#include "extract/source.h"
#include "tools/admin/findings.h"
#include "tools/admin/postgres/schema_plan.h"
#include "trail/load.h"

namespace cairn::admin {

// What a flow joins, and how.
struct FlowEnds {
  Endpoint source;
  Endpoint target;
  Parameters capture;
  Parameters apply;

  // Then it also carries what belongs to no table, such as views and large objects.
  bool is_whole_database() const;
};

struct LoadOptions {
  bool replaces = false;             // rows that are found on the target
  std::optional<std::string> owner;  // of all that is created, in place of the source's owners and grants
  Effort effort;
};

struct CheckRequest {
  FlowEnds ends;
  std::optional<LoadOptions> load;
  // For a reload: the tables to examine, and those of the flow, whose rows on the target are its own.
  std::vector<NamePattern> only;
  std::vector<TableId> captured;
  Path home;
  bool describes = false;  // for Survey::described
};

struct Survey {
  Findings findings;
  std::vector<extract::SourceTable> tables;
  std::vector<trail::LoadTable> load;
  std::size_t spared_tables = 0;  // that are mapped, but not to be loaded
  std::optional<std::string>
      described;                     // the source's schema before all else was examined, if its changes are to follow
  std::optional<SchemaPlan> schema;  // if the target lacks tables
  bool is_of_new_flow = false;
  bool builds_all_parts = false;  // that plan has the keys and indexes of every table
};

Survey survey(const CheckRequest& request);

}  // namespace cairn::admin
