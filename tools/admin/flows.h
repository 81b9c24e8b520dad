// A flow is an Extract, a trail and a Replicat under one name: shop_ex, shop and shop_rp.
// Until a cutover it has no record of its own, so the shell can show and change every part of it.
#pragma once

#include "common/deployment/group.h"
#include "tools/admin/check.h"

namespace cairn::admin {

struct FlowNames {
  explicit FlowNames(const std::string& flow)
      : trail(flow),
        extract(flow + "_ex"),
        replicat(flow + "_rp"),
        source{flow + "_source"},
        target{flow + "_target"} {}

  std::string trail;
  std::string extract;
  std::string replicat;
  Alias source;
  Alias target;
};

struct Flow {
  std::string name;
  Group extract;
  Group replicat;
  bool ended = false;  // by a cutover: only its parameter files and logins are left

  std::vector<Group> groups() const { return ended ? std::vector<Group>{} : std::vector{extract, replicat}; }
};

struct FlowRequest {
  std::string name;
  Endpoint source;
  Endpoint target;
  TableSelection tables;  // no inclusions means every user table
  std::optional<unsigned> workers;
  std::optional<LoadOptions> load;
  bool ddl = true;
};

std::string parse_flow_name(const std::string& written);

// The name of any Replicat also stands for it and the Extract that writes its trail.
// After a cutover, the name stands for the flow back.
Flow load_flow(const Deployment& deployment, const std::string& name);
// One for each Replicat that has an Extract.
std::vector<Flow> load_flows(const Deployment& deployment);
FlowEnds flow_ends(const Deployment& deployment, const Flow& flow);
// Throws, with the way on, for one that has ended.
void require_live(const Flow& flow);

Survey check_flow(const Deployment& deployment, const FlowRequest& request, bool describes = false);

// The rest need the deployment's lock.

// Checks both databases first, and after a failure leaves nothing behind. Returns what the check found,
// or nothing if the flow exists already between the same two databases.
std::optional<Survey> create_flow(const Deployment& deployment, const FlowRequest& request);
// Removes whichever parts exist.
void remove_flow(const Deployment& deployment, const std::string& name, bool force);

// The two halves of each: logins and parameter files, then slot, groups and trail.
void write_flow_files(const Deployment& deployment, const FlowRequest& request);
void assemble_flow(const Deployment& deployment, const std::string& name,
                   const std::optional<std::string>& described = {}, const std::function<void()>& before_replicat = {});
void dismantle_flow(const Deployment& deployment, const std::string& name, bool force);
void erase_flow_files(const Deployment& deployment, const std::string& name);

// Throws if a group that is not the flow's uses its trail.
void require_own_trail(const Deployment& deployment, const std::string& name);
// Whether it has a group, a registration or logins.
bool has_parts(const Deployment& deployment, const std::string& name);

}  // namespace cairn::admin
