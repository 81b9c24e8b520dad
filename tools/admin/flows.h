// A flow is an Extract, a trail and a Replicat under one name: shop_ex, shop and shop_rp.
// It has no record of its own, so the shell can show and change every part of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/deployment/group.h"
#include "common/language/name_pattern.h"

namespace cairn::admin {

struct Flow {
  std::string name;
  Group extract;
  Group replicat;

  std::vector<Group> groups() const { return {extract, replicat}; }
};

struct FlowRequest {
  std::string name;
  Endpoint source;
  Endpoint target;
  TableSelection tables;  // no inclusions means every user table
  std::optional<unsigned> workers;
};

std::string parse_flow_name(const std::string& written);

// The name of any Replicat also stands for it and the Extract that writes its trail.
Flow load_flow(const Deployment& deployment, const std::string& name);
// One for each Replicat that has an Extract.
std::vector<Flow> load_flows(const Deployment& deployment);

// The rest need the deployment's lock.

// Checks both databases first, and after a failure leaves nothing behind. Returns the number of tables,
// or nothing if the flow exists already between the same two databases.
std::optional<std::size_t> create_flow(const Deployment& deployment, const FlowRequest& request);
// Removes whichever parts exist.
void remove_flow(const Deployment& deployment, const std::string& name, bool force);

}  // namespace cairn::admin
