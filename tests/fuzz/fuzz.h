// What the fuzzers share. Each defines seeds() and try_input(), and a finding is a crash, a sanitizer's report or an
// exception that users would see as an internal error.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.h"
#include "common/file.h"

namespace cairn::fuzz {

std::vector<std::string> seeds();
// `folder` is empty.
void try_input(std::string_view input, const Path& folder);

inline void unless_refused(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code == kInternal) throw;
  }
}

}  // namespace cairn::fuzz
