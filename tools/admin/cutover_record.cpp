#include "tools/admin/cutover_record.h"

#include "common/deployment/record.h"

namespace cairn::admin {

BOOST_DESCRIBE_STRUCT(Fence, (), (raise, lift))
BOOST_DESCRIBE_STRUCT(CutoverRecord, (), (writer, switching, source_fence, target_fence))

std::optional<CutoverRecord> find_cutover(const Deployment& deployment, const std::string& flow) {
  return read_record<CutoverRecord>(deployment.definition_file(flow, "cutover"));
}

void save_cutover(const Deployment& deployment, const std::string& flow, const CutoverRecord& record) {
  write_record(deployment.definition_file(flow, "cutover"), record);
}

void erase_cutover(const Deployment& deployment, const std::string& flow) {
  remove_file(deployment.definition_file(flow, "cutover"));
}

void require_right_direction(const Deployment& deployment, const std::string& trail) {
  for (const std::string& flow : flows_cut_over(deployment)) {
    if (trail != flow && trail != flow_back(flow)) continue;
    const auto record = find_cutover(deployment, flow);
    if (record && (record->switching || trail != flow_from(flow, record->writer))) throw interrupted_switch(flow);
  }
}

Error interrupted_switch(const std::string& flow) {
  return {kWrongState, fmt::format("a switch of flow {} was interrupted", flow), "",
          fmt::format("First run \"cairn cutover {0}\" or \"cairn rollback {0}\".", flow)};
}

std::vector<std::string> flows_cut_over(const Deployment& deployment) { return deployment.defined_names("cutover"); }

}  // namespace cairn::admin
