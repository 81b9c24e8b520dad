// An Extract's publications: one named like its slot, and annexes for the tables that event triggers add.
#pragma once

#include <string>
#include <vector>

namespace cairn::extract {

constexpr int kAnnexes = 8;

// An Extract has them all from the start, since decoding fails where one did not exist yet.
std::vector<std::string> publications_of(const std::string& slot);

}  // namespace cairn::extract
