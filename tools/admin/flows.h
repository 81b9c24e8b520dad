// A flow is an Extract, a trail and a Replicat under one name: shop_ex, shop and shop_rp.
// A *half* has a path, shop_dp, in place of one of the two, and another deployment has the rest.
// Until a cutover it has no record of its own, so the shell can show and change every part of it.
#pragma once

#include "common/deployment/group.h"
#include "tools/admin/check.h"

namespace cairn::admin {

struct FlowNames {
  explicit FlowNames(const std::string& flow)
      : trail(flow),
        extract(flow + "_ex"),
        path(flow + "_dp"),
        replicat(flow + "_rp"),
        source{flow + "_source"},
        target{flow + "_target"} {}

  std::string trail;
  std::string extract;
  std::string path;
  std::string replicat;
  Alias source;
  Alias target;
};

struct Flow {
  std::string name;
  Group extract;
  Group replicat;
  bool ended = false;  // by a cutover: only its parameter files and logins are left
  // Of a half: its path or peer, and the former if this deployment starts it.
  std::string link;
  std::optional<Group> path;

  bool sends() const { return replicat.name.empty(); }
  bool receives() const { return extract.name.empty(); }
  const std::string& trail() const { return sends() ? extract.trail : replicat.trail; }
  std::vector<Group> groups() const;
  void require_both_ends() const;
};

struct FlowRequest {
  std::string name;
  // One may be a peer. Without an address, that starts the path.
  Endpoint source;
  Endpoint target;
  TableSelection tables;  // no inclusions means every user table
  std::optional<unsigned> workers;
  std::optional<LoadOptions> load;
  bool ddl = true;
  bool encrypts = false;
};

std::string parse_flow_name(const std::string& written);

// The name of any Replicat or sending path also stands for it and what writes its trail.
// After a cutover, the name stands for the flow back.
Flow load_flow(const Deployment& deployment, const std::string& name);
// One for each Replicat, and for each path or peer that sends what an Extract writes.
std::vector<Flow> load_flows(const Deployment& deployment);
// Throws for a half.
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
void assemble_flow(const Deployment& deployment, const FlowRequest& request,
                   const std::optional<std::string>& described = {}, const std::function<void()>& before_reader = {});
void dismantle_flow(const Deployment& deployment, const std::string& name, bool force);
void erase_flow_files(const Deployment& deployment, const std::string& name);

// Throws if a group that is not the flow's uses its trail.
void require_own_trail(const Deployment& deployment, const std::string& name);
// Whether it has a group, a registration or logins.
bool has_parts(const Deployment& deployment, const std::string& name);

}  // namespace cairn::admin
