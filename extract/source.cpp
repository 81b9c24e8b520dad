#include "extract/source.h"

#include <fmt/core.h>

#include "common/error.h"
#include "extract/postgres/engine.h"

namespace cairn::extract {

const SourceEngine& source_engine(const Endpoint& endpoint) {
  static constexpr SourceEngine kEngines[] = {
      {"postgresql", open_postgres_setup, capture_postgres, open_postgres_snapshot},
  };
  for (const SourceEngine& engine : kEngines) {
    if (engine.name == endpoint.engine) return engine;
  }
  throw Error(kUsage, fmt::format("{} cannot be a source", endpoint.engine));
}

}  // namespace cairn::extract
