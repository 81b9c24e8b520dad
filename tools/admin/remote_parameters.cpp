#include "tools/admin/remote_parameters.h"

#include "common/language/parameter_file.h"
#include "common/language/scanner.h"
#include "common/text.h"

namespace cairn::admin {
namespace {

Error only_on_machine(std::string_view what) {
  return {kForbidden, fmt::format("{} only on the deployment's machine", what), "", "Edit the file there."};
}

Parameters present_parameters(const Deployment& deployment, const Group& group) {
  try {
    return read_parameters(deployment, group);
  } catch (const Error&) {
    return {};  // then nothing counts as approved
  }
}

}  // namespace

Parameters parse_remote_parameters(const Deployment& deployment, const Group& group, const std::string& text) {
  if (!group.owner.empty())
    throw Error(kWrongState, fmt::format("{} reads the file of Extract {}", group.title(), group.owner));
  const Parameters present = present_parameters(deployment, group);
  const Confinement confinement;
  Parameters parameters = parse_group_parameters(deployment, group, text);
  for (const auto& variable : parameters.environment) {
    if (!contains(present.environment, variable)) throw only_on_machine("SETENV and GETENV can be changed");
  }
  const Path discards = parameters.discard_file.path.lexically_normal();
  if (parameters.discard_file.path != present.discard_file.path &&
      (discards.parent_path() != deployment.report_file(group.name).parent_path() || discards.extension() == ".rpt")) {
    throw only_on_machine("a DISCARDFILE outside dirrpt/ can be set");
  }
  const Path archive = parameters.retention.value_or(Retention{}).archive;
  if (!archive.empty() && archive != present.retention.value_or(Retention{}).archive)
    throw only_on_machine("ARCHIVE can be changed");
  return parameters;
}

std::string shown_parameters(const Path& file) {
  std::string text = exists(file) ? read_script(file) : "";
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  // To the end of its brackets, which may be on a later line.
  const std::string capitals = upper(text);
  for (std::size_t at = 0; (at = capitals.find("SETENV", at)) != std::string::npos; ++at) {
    if (names_secret(capitals.substr(at, capitals.find(')', at) - at)))
      throw only_on_machine("a file that sets a secret is shown");
  }
  return text;
}

}  // namespace cairn::admin
