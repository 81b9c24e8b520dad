#include "tools/admin/recovery.h"

#include "common/log.h"
#include "common/process/status.h"
#include "common/random.h"
#include "common/text.h"
#include "tools/admin/cutover_record.h"
#include "tools/admin/groups.h"
#include "tools/admin/loads.h"
#include "tools/admin/paths.h"
#include "tools/admin/processes.h"
#include "tools/admin/sources.h"
#include "trail/retention.h"

namespace cairn::admin {
namespace {

constexpr int kMostAttempts = 5;

void require_sole_reader(const Deployment& deployment, const Flow& flow) {
  for (const Group& group : load_groups(deployment)) {
    if (group.trail != flow.replicat.trail || group.name == flow.extract.name || group.name == flow.replicat.name)
      continue;
    throw Error(kWrongState, fmt::format("{} reads trail {} too, which would be replaced", group.title(), group.trail),
                "", fmt::format("First run, in the shell: DELETE REPLICAT {}", group.name));
  }
}

void mark(const Deployment& deployment, Flow& flow, bool awaits_reload) {
  for (Group* group : {&flow.extract, &flow.replicat}) {
    group->awaits_reload = awaits_reload;
    group->after_csn = {};
    save_group(deployment, *group);
  }
}

void forget_progress(const Deployment& deployment, Flow& flow, const Endpoint& target) {
  unregister_extract(deployment, flow.extract.name, false);
  open_target(target)->erase_checkpoint(replicat::checkpoint_key(flow.replicat));
  flow.replicat.id = random_id();  // so that no copy of the old Replicat can take the new checkpoint
  const trail::Trail trail = trail_named(deployment, flow.replicat.trail);
  trail.destroy();
  trail.create();
  trail::save_reader(trail, flow.replicat.name, {});
  for (const Group& group : flow.groups()) remove_file(deployment.process_file(group.name, "status"));
}

std::optional<extract::FoundSlot> choose_slot(const LostFlow& flow, std::vector<extract::FoundSlot> slots) {
  std::erase_if(
      slots, [&](const extract::FoundSlot& slot) { return slot.active || slot.name != flow.slot.value_or(slot.name); });
  if (slots.size() == 1) return slots.front();
  if (flow.slot) {
    throw Error(kNotFound, fmt::format("the source has no idle slot {} of a flow {}", *flow.slot, flow.name), "",
                "Leave --slot out to see those that it has.");
  }
  if (slots.empty()) return std::nullopt;
  std::vector<std::string> names(slots.size());
  std::ranges::transform(slots, names.begin(), &extract::FoundSlot::name);
  throw Error(kWrongState, fmt::format("the source has {} idle slots of flows named {}", slots.size(), flow.name),
              fmt::format("They are {}. A deployment's own is named in its dirchk/{}.registration.", listed(names),
                          FlowNames(flow.name).extract),
              "Name the one to drop with --slot.");
}

}  // namespace

Survey reload_all(const Deployment& deployment, const Flow& given, LoadOptions options) {
  require_live(given);
  const FlowEnds ends = flow_ends(deployment, given);
  require_right_direction(deployment, given.replicat.trail);
  require_no_paths(deployment, given.trail(), "would be replaced");
  require_sole_reader(deployment, given);
  Flow flow = given;
  // A second run no longer knows the flow's tables, but the first has found no rows that are not the flow's.
  options.replaces |= flow.replicat.awaits_reload || flow.extract.awaits_reload;
  const auto own = options.replaces || !find_registration(deployment, flow.extract.name)
                       ? std::vector<TableId>()
                       : own_tables(deployment, flow.extract.name, *open_source(ends.source));
  if (!options.owner) options.owner = ends.apply.ddl_owner;
  for (int attempt = 1;; ++attempt) {
    Survey found =
        survey({.ends = ends, .load = options, .captured = own, .home = deployment.home(), .describes = true});
    found.findings.throw_obstacles("the reload");
    stop_groups(deployment, flow.groups());
    mark(deployment, flow, true);
    forget_progress(deployment, flow, ends.target);
    try {
      register_extract(deployment, flow.extract.name, *ends.capture.login, found.described);
    } catch (const Error& error) {
      if (error.code != kSchemaMoved || attempt == kMostAttempts) throw;
      continue;
    }
    options.replaces = true;
    const trail::Load load =
        request_load(trail_named(deployment, flow.replicat.trail), flow.replicat.name, ends.target, found, options);
    // An earlier load may have been cut short, and the gap may have had schema changes.
    if (!found.builds_all_parts) load.note_alteration();
    mark(deployment, flow, false);
    start_groups(deployment, flow.groups());
    return found;
  }
}

std::vector<std::string> remove_lost_flow(const Deployment& deployment, const LostFlow& flow, bool force) {
  const auto source = open_source(flow.source);
  const auto target = open_target(flow.target);
  auto namesakes = foreign_slots(deployment, *source);
  std::erase_if(namesakes,
                [&](const extract::FoundSlot& found) { return !is_slot_of(found.name, FlowNames(flow.name).extract); });
  const auto slot = choose_slot(flow, namesakes);
  auto checkpoints = target->idle_checkpoints(Group{}.checkpoint_table, FlowNames(flow.name).replicat);
  if (const auto own = find_group(deployment, FlowNames(flow.name).replicat)) {
    std::erase_if(checkpoints, [&](const replicat::CheckpointKey& key) { return key.id == own->id; });
  }
  if (!checkpoints.empty() && (checkpoints.size() > 1 || namesakes.size() > (slot ? 1 : 0))) {
    log::notice("no checkpoint is deleted, since it could be another flow's. It does no harm.");
    checkpoints.clear();
  }

  std::vector<std::string> found;
  if (slot && slot->present) found.push_back(fmt::format("slot {} and its publications", slot->name));
  if (slot && !slot->present) {
    found.push_back(fmt::format(
        "the publications of slot {} (which is gone, or on a standby that this address does not ask for)", slot->name));
  }
  if (!checkpoints.empty()) found.push_back(fmt::format("the checkpoint of {}", checkpoints.front().replicat));
  if (!force && !found.empty()) {
    throw Error(kWrongState, fmt::format("this would drop {}", fmt::join(found, ", and ")),
                fmt::format("A stopped flow named {} of another deployment looks just the same.", flow.name),
                "If there is none, add --force.");
  }
  for (const replicat::CheckpointKey& key : checkpoints) target->erase_checkpoint(key);
  if (slot) source->drop_slot(slot->name);
  return found;
}

}  // namespace cairn::admin
