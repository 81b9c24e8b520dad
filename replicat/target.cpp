#include "replicat/target.h"

#include <fmt/core.h>

#include "replicat/postgres/engine.h"

namespace cairn::replicat {

std::string CheckpointKey::session_name() const { return fmt::format("cairn {} {:x}", replicat, id); }

CheckpointKey checkpoint_key(const Group& group) { return {group.checkpoint_table, group.name, group.id}; }

const TargetEngine& target_engine(const Endpoint& endpoint) {
  static constexpr TargetEngine kEngines[] = {
      {"postgresql", open_postgres_target},
  };
  for (const TargetEngine& engine : kEngines) {
    if (engine.name == endpoint.engine) return engine;
  }
  throw Error(kUsage, fmt::format("{} cannot be a target", endpoint.engine));
}

}  // namespace cairn::replicat
