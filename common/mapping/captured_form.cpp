#include "common/mapping/captured_form.h"

#include "common/mapping/guards.h"
#include "common/text.h"

namespace cairn::mapping {

CapturedForm::CapturedForm(const Parameters& parameters, TableDef source)
    : statement(governing(parameters, source)), def(std::move(source)) {
  if (statement == nullptr) return;
  for (const TableStatement* other : parameters.statements_for(def)) {
    if (other == statement || !other->clauses) continue;
    throw Error(kMappingFailed,
                fmt::format("{}: {} has clauses here and at {}", other->place, def.name.text(), statement->place), "",
                "A table is in a trail once. Give it one TABLE by its own name, which wins over wildcards.");
  }
  refuse_shadowing(parameters, *statement, def);
  for (const std::string& name : statement->key_columns) {
    const auto column = find_column(def.columns, name);
    if (!column) throw statement->unknown_key_column(name, def.name);
    def.columns[*column].declared_key = true;
  }
  if (!Reshape::is_needed(*statement, def)) return;
  reshape = std::make_shared<Reshape>(*statement, def);
  reshape->require_key();
  def = reshape->output();
}

std::function<void(Row)> CapturedForm::copying(std::function<void(Row)> sink) const {
  if (!reshape) return sink;
  return [this, take = std::move(sink), header = Header{now()}, workspace = Workspace()](Row row) mutable {
    for (const Change& kept : reshape->apply({Operation::insert, {}, row}, header, workspace)) take(kept.after);
  };
}

}  // namespace cairn::mapping
