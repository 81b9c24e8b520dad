// Identifiers that no other deployment, trail or process will have.
#pragma once

#include <cstdint>
#include <random>

namespace cairn {

// Positive, so that it fits a signed 64-bit column.
inline std::uint64_t random_id() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1, INT64_MAX / 2)(device);
}

}  // namespace cairn
