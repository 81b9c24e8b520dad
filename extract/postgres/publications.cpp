#include "extract/postgres/publications.h"

namespace cairn::extract {

std::vector<std::string> publications_of(const std::string& slot) {
  std::vector<std::string> names(1 + kAnnexes, slot);
  for (int annex = 1; annex <= kAnnexes; ++annex) names[annex] += '+' + std::to_string(annex);
  return names;
}

}  // namespace cairn::extract
