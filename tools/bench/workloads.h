// What the source does while the contenders are stopped.
#pragma once

#include <span>
#include <string_view>

#include "tools/sandbox/database.h"

namespace cairn::bench {

struct Workload {
  std::string_view name;
  double goal;  // times the subscription's speed
  // `scale` multiplies the usual size.
  void (*prepare)(const sandbox::Database&, double scale);
  void (*run)(const sandbox::Database&, double scale);
};

std::span<const Workload> workloads();
const Workload& workload_named(std::string_view name);

}  // namespace cairn::bench
