#include "tools/admin/groups.h"

#include "common/language/parameters.h"
#include "common/log.h"
#include "common/random.h"
#include "replicat/applier.h"
#include "tools/admin/discards.h"
#include "tools/admin/mappings.h"
#include "tools/admin/paths.h"
#include "tools/admin/processes.h"
#include "tools/admin/sources.h"
#include "trail/load.h"
#include "trail/retention.h"

namespace cairn::admin {
namespace {

void erase_checkpoint(const Deployment& deployment, const Group& group, bool force) {
  const auto reader = trail::find_reader(trail_named(deployment, group.trail), group.name);
  const bool ever_ran = exists(deployment.process_file(group.name, "status"));
  if (!ever_ran) return;
  if (!force) require_no_discards(deployment, group, "would be lost");

  try {
    open_target(deployment, group)->erase_checkpoint(replicat::checkpoint_key(group));
  } catch (const Error& error) {
    if (!reader || !reader->has_checkpoint) return;  // it never got as far as its target
    if (!force) throw;
    log::warning("{}'s row in {} stays on the target: {}", group.title(), group.checkpoint_table.text(), error.what());
  }
}

}  // namespace

Group new_group(const Deployment& deployment, const std::string& name, GroupKind kind) {
  require_free_name(deployment, name);
  return {name, kind, random_id()};
}

trail::Trail trail_named(const Deployment& deployment, const std::string& name) {
  return {deployment.trail_folder(), name};
}

Error no_such_trail(const std::string& name) {
  return {kNotFound, fmt::format("there is no trail {}", name), "",
          fmt::format(
              "Create it with: ADD EXTTRAIL {0}, EXTRACT name\nIf another deployment is to send it: ADD RMTTRAIL {0}",
              name)};
}

void forget_reader(const trail::Trail& trail, const std::string& name) {
  for (const trail::Load& load : trail::Load::all(trail)) {
    if (load.request().value_or(trail::LoadRequest{}).path == name) load.erase();
  }
  trail::erase_reader(trail, name);
}

std::unique_ptr<replicat::Target> open_target(const Endpoint& endpoint) {
  return replicat::target_engine(endpoint).open(endpoint, "cairn");
}

std::unique_ptr<replicat::Target> open_target(const Deployment& deployment, const Group& replicat) {
  return open_target(CredentialStore(deployment).find(*read_parameters(deployment, replicat).login));
}

void add_extract(const Deployment& deployment, const std::string& name, bool begin_now, bool beats) {
  Group group = new_group(deployment, name, GroupKind::extract);
  group.beats = beats;
  if (begin_now && find_registration(deployment, name)) {
    const Registration registration = load_registration(deployment, name);
    const auto source = open_source(deployment, registration.login);
    capture_new_tables(deployment, name, *source);
    group.after_csn = admin::begin_now(deployment, name, *source);
  }
  save_group(deployment, group);
}

void add_trail(const Deployment& deployment, const std::string& name, const std::string& extract,
               std::optional<std::uint32_t> megabytes) {
  Group group = load_group(deployment, extract);
  if (group.kind != GroupKind::extract) throw Error(kWrongState, fmt::format("{} writes no trail", group.title()));
  for (const Group& other : load_groups(deployment)) {
    if (!other.writes_trail() || other.trail.empty() || (other.trail != name && other.name != extract)) continue;
    throw Error(kAlreadyExists, fmt::format("{} writes trail {} already", other.title(), other.trail), "",
                "A trail has one Extract, and an Extract one trail. Any number of Replicats can read it.");
  }
  const trail::Trail trail = trail_named(deployment, name);
  if (const auto peer = writing_peer(deployment, name)) {
    // Only a Replicat that was added first has made it so.
    if (!peer->user.empty()) require_no_paths(deployment, name, "can have one writer only");
    delete_peer(deployment, *peer);
  }
  if (!trail.exists() || trail.mark().awaits_sender()) trail.create();
  group.trail = name;
  group.segment_megabytes = megabytes.value_or(group.segment_megabytes);
  save_group(deployment, group);
}

void add_replicat(const Deployment& deployment, const std::string& name, const std::string& trail_name,
                  const std::optional<TableName>& checkpoint_table) {
  Group group = new_group(deployment, name, GroupKind::replicat);
  const trail::Trail trail = trail_named(deployment, trail_name);
  if (!trail.exists()) {
    // So it is at a GoldenGate target, whose scripts never declare the trail.
    if (std::ranges::count(load_groups(deployment), GroupKind::extract, &Group::kind) > 0)
      throw no_such_trail(trail_name);
    expect_trail(deployment, trail_name);
    log::notice("there is no trail {} yet, so another deployment is expected to send it", trail_name);
  }
  group.trail = trail_name;
  group.checkpoint_table = checkpoint_table.value_or(group.checkpoint_table);
  trail::save_reader(trail, name, {});
  save_group(deployment, group);
  prepare_mappings(deployment, group);
}

void set_after_csn(const Deployment& deployment, Group replicat, Csn csn) {
  require_stopped(deployment, replicat);
  if (const Csn applied = read_status(deployment, replicat.name).last.csn; applied > csn) {
    log::warning("{} has applied up to CSN {} already, and goes on from there", replicat.title(), format_csn(applied));
  }
  if (const auto oldest = trail::Reader(trail_named(deployment, replicat.trail)).oldest_header()) {
    replicat::warn_of_gap(*oldest, csn);
  }
  replicat.after_csn = csn;
  save_group(deployment, replicat);
}

void delete_group(const Deployment& deployment, const Group& group, bool force) {
  require_stopped(deployment, group);
  if (group.kind == GroupKind::extract) {
    unregister_extract(deployment, group.name, force);
  } else if (group.kind == GroupKind::path) {
    forget_reader(trail_named(deployment, group.trail), group.name);
    CredentialStore(deployment).remove(own_login(group.name));
    if (!group.is_pump) remove(deployment.parameter_file(group.name));
  } else if (!group.is_load_task) {
    erase_checkpoint(deployment, group, force);
    trail::erase_reader(trail_named(deployment, group.trail), group.name);
  }
  for (const char* kind : {"status", "socket", "lock", "link"}) remove(deployment.process_file(group.name, kind));
  remove_all(deployment.spool_folder(group.name));
  erase_group(deployment, group.name);
}

void delete_trail(const Deployment& deployment, const std::string& name) {
  for (const Group& group : load_groups(deployment)) {
    if (group.trail != name) continue;
    throw Error(kWrongState, fmt::format("{} uses trail {}", group.title(), name), "",
                fmt::format("First run: DELETE {} {}", group.keyword(), group.name));
  }
  const trail::Trail trail = trail_named(deployment, name);
  if (!trail.exists()) throw Error(kNotFound, fmt::format("there is no trail {}", name));
  if (const auto peer = writing_peer(deployment, name)) delete_peer(deployment, *peer);
  require_no_paths(deployment, name, "would be gone");
  trail.destroy();
}

}  // namespace cairn::admin
