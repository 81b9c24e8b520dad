#include "tools/admin/findings.h"

#include <boost/algorithm/string/replace.hpp>

#include "common/text.h"

namespace cairn::admin {

void Findings::throw_obstacles(std::string_view what) const {
  if (obstacles.empty()) return;
  if (obstacles.size() == 1) throw Error(obstacles.front());
  std::string message = fmt::format("{} stand in the way of {}:", counted(obstacles.size(), "obstacle"), what);
  for (const Error& obstacle : obstacles) message += "\n- " + describe_finding(obstacle);
  throw Error(kObstacles, message);
}

std::string describe_finding(const Error& finding) {
  std::string text = finding.what();
  if (!finding.detail.empty()) text += '\n' + finding.detail;
  if (!finding.hint.empty()) text += "\nFix: " + finding.hint;
  return boost::replace_all_copy(text, "\n", "\n    ");
}

}  // namespace cairn::admin
