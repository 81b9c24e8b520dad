#include "tools/admin/reverse.h"

#include <set>

#include "common/log.h"
#include "replicat/mapping.h"
#include "tools/admin/processes.h"
#include "tools/admin/sources.h"

namespace cairn::admin {

namespace {

// To the user, the source is still the old database.
std::string with_sides_swapped(const std::string& text) {
  constexpr std::string_view kSides[] = {"the source", "the target"};
  std::string swapped = text;
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t at = 0; (at = text.find(kSides[side], at)) != std::string::npos; ++at) {
      swapped.replace(at, kSides[side].size(), kSides[1 - side]);
    }
  }
  return swapped;
}

}  // namespace

FlowRequest plan_reverse(const Deployment& deployment, const FlowEnds& ends, const std::string& name, bool has_files,
                         Findings& findings) {
  FlowRequest request{.name = name,
                      .source = ends.target,
                      .target = ends.source,
                      .tables = ends.capture.tables,
                      .ddl = ends.capture.ddl};
  if (ends.apply.workers != Parameters{}.workers) request.workers = ends.apply.workers;
  if (has_files) {
    const FlowNames names(name);
    const Flow flow{name, {names.extract, GroupKind::extract}, {names.replicat, GroupKind::replicat}};
    findings = survey({.ends = flow_ends(deployment, flow), .home = deployment.home()}).findings;
    return request;
  }
  std::set<TableName> carried;
  std::vector<TableName> renamed;
  for (const extract::SourceTable& table : open_source(ends.source)->tables()) {
    if (!ends.capture.tables.contains(table.def) || ends.apply.statements_for(table.def).empty()) continue;
    for (const TableName& known : table.def.names()) carried.insert(known);
    const auto alters = [](const TableStatement* statement) { return statement->reshapes(); };
    if (replicat::mapped_name(ends.apply, table.def.name).value_or(table.def.name) != table.def.name ||
        std::ranges::any_of(ends.capture.statements_for(table.def), alters) ||
        std::ranges::any_of(ends.apply.statements_for(table.def), alters))
      renamed.push_back(table.def.name);
  }
  std::vector<TableName> own;
  for (const extract::SourceTable& table : open_source(ends.target)->tables()) {
    const auto is_carried = [&](const TableName& known) { return carried.contains(known); };
    if (!request.tables.contains(table.def) || std::ranges::any_of(table.def.names(), is_carried)) continue;
    own.push_back(table.def.name);
    request.tables.excluded.push_back(NamePattern::exactly(table.def.name));
  }
  if (!own.empty()) log::warning("the flow back leaves out the target's own tables: {}", list_tables(own));
  if (renamed.empty()) {
    for (const Error& obstacle : check_flow(deployment, request).findings.obstacles) {
      findings.obstacles.emplace_back(obstacle.code, "for the flow back, " + with_sides_swapped(obstacle.what()),
                                      with_sides_swapped(obstacle.detail), with_sides_swapped(obstacle.hint));
    }
  } else {
    findings.obstacles.emplace_back(kTableMismatch,
                                    "a flow back cannot undo the renaming or mapping of " + list_tables(renamed), "",
                                    "Leave out --reverse, and set up a flow back in the shell.");
  }
  return request;
}

void create_reverse(const Deployment& deployment, const FlowRequest& request, bool has_files) {
  if (!has_files) write_flow_files(deployment, request);
  assemble_flow(deployment, request);
}

void start_reverse(const Deployment& deployment, const std::string& name) {
  const FlowNames names(name);
  Group extract = load_group(deployment, names.extract);
  extract.after_csn = begin_now(deployment, extract.name, *open_source(deployment, names.source));
  save_group(deployment, extract);
  for (const Group& group : start_switching_groups(deployment, {extract, load_group(deployment, names.replicat)})) {
    if (const ProcessStatus status = read_status(deployment, group.name); !status.connected) {
      throw abend_error(deployment, group, status);
    }
  }
}

}  // namespace cairn::admin
