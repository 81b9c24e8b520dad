// Which database has a flow's writer. It exists from the first cutover on, and sides are those of the original flow.
#pragma once

#include "common/deployment/deployment.h"
#include "tools/admin/postgres/fence.h"
#include "tools/admin/side.h"

namespace cairn::admin {

struct CutoverRecord {
  Side writer = kSource;
  bool switching = false;  // the writer's database may be fenced, and a flow from the other may exist
  // Recorded before it is raised, and until it has been lifted.
  std::optional<Fence> source_fence;
  std::optional<Fence> target_fence;

  std::optional<Fence>& fence(Side side) { return side == kSource ? source_fence : target_fence; }
};

Error interrupted_switch(const std::string& flow);
// Throws if this trail's flow must not run now: with both directions running, changes would circle for ever.
void require_right_direction(const Deployment& deployment, const std::string& trail);

// The flow from the target to the source.
inline std::string flow_back(const std::string& flow) { return flow + "_back"; }

// The flow that reads this side.
inline std::string flow_from(const std::string& flow, Side side) { return side == kSource ? flow : flow_back(flow); }

std::optional<CutoverRecord> find_cutover(const Deployment& deployment, const std::string& flow);
void save_cutover(const Deployment& deployment, const std::string& flow, const CutoverRecord& record);
void erase_cutover(const Deployment& deployment, const std::string& flow);
std::vector<std::string> flows_cut_over(const Deployment& deployment);

}  // namespace cairn::admin
