#include "common/deployment/group.h"

#include "common/deployment/record.h"
#include "common/language/statement.h"
#include "common/text.h"

namespace cairn {

BOOST_DESCRIBE_ENUM(GroupKind, extract, path, replicat)
BOOST_DESCRIBE_STRUCT(Group, (),
                      (name, kind, id, trail, after_csn, segment_megabytes, checkpoint_table, description, is_load_task,
                       awaits_reload, beats, pulls, is_pump, owner))
BOOST_DESCRIBE_STRUCT(CapturedColumn, (), (name, id, type))
BOOST_DESCRIBE_STRUCT(CapturedTable, (), (id, name, parents, columns))
BOOST_DESCRIBE_STRUCT(Registration, (), (login, slot, csn, tables, follows_schema, schema_refusal, schema_stamp))

std::string parse_group_name(std::string_view written) {
  std::string name = lower(std::string(written));
  if (name.empty() || name.size() > kMaxNameLength || name.front() == '-' ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos) {
    // What was typed here by mistake is often a URL, which may hold a password.
    const bool showable = written.find_first_of("@=") == std::string_view::npos;
    throw Error(kUsage, showable ? fmt::format("\"{}\" cannot be a name", written) : "a name is missing before the URL",
                "", fmt::format("Use up to {} letters from a to z, digits, \"_\" and \"-\".", kMaxNameLength));
  }
  return name;
}

std::string parse_trail_name(std::string_view written) {
  for (const std::string_view folder : {"./", ".\\", "dirdat/", "dirdat\\"}) {
    if (lower(std::string(written)).starts_with(folder)) written.remove_prefix(folder.size());
  }
  return parse_group_name(written);
}

std::string Group::title() const { return fmt::format("{} {}", kind_title(kind), name); }

std::string Group::flow() const {
  const bool extracts = kind == GroupKind::extract;
  return name == trail + (extracts                  ? "_ex"
                          : kind == GroupKind::path ? "_dp"
                                                    : "_rp")
             ? trail
         : extracts ? "REPLICAT"
                    : name;
}

void Group::require_whole() const {
  if (!awaits_reload) return;
  throw Error(kWrongState, fmt::format("the reload of {} was interrupted before it had begun to copy", title()), "",
              fmt::format("Run it again: cairn reload {} --all", flow()));
}

std::optional<Group> find_group(const Deployment& deployment, const std::string& name) {
  return read_record<Group>(deployment.definition_file(name, "group"));
}

Group load_group(const Deployment& deployment, const std::string& name) {
  if (auto group = find_group(deployment, name)) return *group;
  const auto names = deployment.defined_names("group");
  const std::vector<std::string_view> others(names.begin(), names.end());
  throw Error(kNotFound, fmt::format("there is no group \"{}\" in {}", name, deployment.home().string()), "",
              others.empty() ? "Create it with ADD EXTRACT or ADD REPLICAT."
                             : fmt::format("The nearest name is \"{}\".", nearest(name, others)));
}

std::vector<Group> load_groups(const Deployment& deployment) {
  std::vector<Group> groups;
  for (const auto& name : deployment.defined_names("group")) groups.push_back(load_group(deployment, name));
  std::erase_if(groups, [](const Group& group) { return group.is_load_task; });
  std::ranges::stable_sort(groups, {}, &Group::kind);
  return groups;
}

void save_group(const Deployment& deployment, const Group& group) {
  write_record(deployment.definition_file(group.name, "group"), group);
}

void erase_group(const Deployment& deployment, const std::string& name) {
  remove_file(deployment.definition_file(name, "group"));
}

TableDef CapturedTable::as_def() const {
  TableDef def{id, name, parents};
  for (const CapturedColumn& column : columns) def.columns.push_back({column.name, column.type});
  return def;
}

std::optional<Registration> find_registration(const Deployment& deployment, const std::string& extract) {
  return read_record<Registration>(deployment.definition_file(extract, "registration"));
}

Registration load_registration(const Deployment& deployment, const std::string& extract) {
  const auto registration = find_registration(deployment, extract);
  if (registration && registration->csn) return *registration;
  throw Error(kWrongState, fmt::format("Extract {} is not registered with its source", extract), "",
              fmt::format("After DBLOGIN, run: REGISTER EXTRACT {} DATABASE", extract));
}

void save_registration(const Deployment& deployment, const std::string& extract, const Registration& registration) {
  write_record(deployment.definition_file(extract, "registration"), registration);
}

void erase_registration(const Deployment& deployment, const std::string& extract) {
  remove_file(deployment.definition_file(extract, "registration"));
  remove_file(deployment.schema_file(extract));
}

}  // namespace cairn
