// Which database has a flow's writer. It exists from the first cutover on, and sides are those of the original flow.
#pragma once

#include "common/deployment/deployment.h"
#include "tools/admin/postgres/fence.h"
#include "tools/admin/side.h"

namespace cairn::admin {

struct CutoverRecord {
  Side writer = kSource;
  bool switching = false;  // the writer's database may be fenced, and the other is not open yet
  // Recorded before it is raised, and until it has been lifted.
  std::optional<Fence> source_fence;
  std::optional<Fence> target_fence;

  std::optional<Fence>& fence(Side side) { return side == kSource ? source_fence : target_fence; }
};

// The flow from the target to the source.
inline std::string flow_back(const std::string& flow) { return flow + "_back"; }

std::optional<CutoverRecord> find_cutover(const Deployment& deployment, const std::string& flow);
void save_cutover(const Deployment& deployment, const std::string& flow, const CutoverRecord& record);
void erase_cutover(const Deployment& deployment, const std::string& flow);
std::vector<std::string> flows_cut_over(const Deployment& deployment);

}  // namespace cairn::admin
