#include "tools/admin/mappings.h"

#include <set>

#include "common/log.h"
#include "common/mapping/captured_form.h"
#include "common/text.h"
#include "tools/admin/name_checks.h"
#include "tools/admin/sources.h"

namespace cairn::admin {
namespace {

bool may_need_columns(const TableStatement& statement) {
  return statement.reshapes() || statement.switches.logs_whole_rows || statement.switches.update_befores;
}

bool has_mappings(const Parameters& parameters) { return std::ranges::any_of(parameters.statements, may_need_columns); }

// As if it logged no more than its key, since that may change.
std::vector<const TableStatement*> needing_whole_rows(const Parameters& capture, std::span<const Parameters> applies,
                                                      const extract::SourceTable& table) {
  std::vector<const TableStatement*> found;
  const auto consider = [&](const TableStatement* statement, TableDef def) {
    if (std::exchange(def.full_images, false)) {
      for (Column& column : def.columns) column.logged = false;
    }
    if (may_need_columns(*statement) && mapping::Reshape(*statement, def).needs_full_images())
      found.push_back(statement);
  };
  const mapping::CapturedForm form(capture, table.def);
  consider(form.statement, table.def);
  for (const Parameters& apply : applies) {
    for (const TableStatement* map : apply.statements_for(table.def)) consider(map, form.def);
  }
  return found;
}

}  // namespace

void log_needed_columns(const Parameters& capture, std::span<const Parameters> applies, const std::string& slot,
                        extract::SourceSetup& source) {
  if (!has_mappings(capture) && std::ranges::none_of(applies, has_mappings)) return;
  // One that matches no table yet is taken to need them.
  std::set<const TableStatement*> needy;
  std::set<const TableStatement*> untried;
  const auto list = [&](const Parameters& parameters) {
    for (const TableStatement& statement : parameters.statements) {
      if (may_need_columns(statement)) untried.insert(&statement);
    }
  };
  list(capture);
  std::ranges::for_each(applies, list);
  std::vector<TableId> ids;
  std::vector<TableName> names;
  for (const extract::SourceTable& table : source.tables()) {
    if (!table.in_log || !capture.tables.contains(table.def)) continue;
    std::erase_if(untried, [&](const TableStatement* statement) { return statement->source.matches(table.def); });
    try {
      const auto statements = needing_whole_rows(capture, applies, table);
      needy.insert(statements.begin(), statements.end());
      if (statements.empty() || table.def.full_images) continue;
      ids.push_back(table.def.id);
      names.push_back(table.def.name);
    } catch (const Error& error) {
      // The changes that are still to be read may be older than today's columns.
      log::warning("the next change of {} may stop its group: {}", table.def.name.text(), error.render());
    }
  }
  needy.merge(untried);
  std::vector<NamePattern> patterns;
  patterns.reserve(needy.size());
  for (const TableStatement* statement : needy) patterns.push_back(statement->source);
  std::ranges::sort(patterns, {}, &NamePattern::text);
  source.log_whole_rows(slot, ids, patterns);
  if (ids.empty()) return;
  log::notice(
      "the mapping needs whole old rows, so these tables have REPLICA IDENTITY FULL while they are captured: {}",
      list_tables(names));
}

void prepare_mappings(const Deployment& deployment, const Group& group) {
  std::optional<Group> extract;
  std::vector<Parameters> applies;
  for (const Group& other : load_groups(deployment)) {
    if (other.trail != group.trail || !exists(deployment.parameter_file(other.name))) continue;
    if (other.kind == GroupKind::extract) extract = other;
    try {
      if (other.kind == GroupKind::replicat) applies.push_back(read_parameters(deployment, other));
    } catch (const Error&) {
      continue;  // its own start says why
    }
  }
  const auto registration = extract ? find_registration(deployment, extract->name) : std::nullopt;
  const bool is_extract = group.kind == GroupKind::extract;
  if (!registration || (!is_extract && std::ranges::none_of(applies, has_mappings))) return;
  const Parameters capture = read_parameters(deployment, *extract);
  if (!has_mappings(capture) && std::ranges::none_of(applies, has_mappings)) return;
  const auto unless_failing = [](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      log::warning("cannot make sure that the source logs what the mapping needs: {}", error.render());
    }
  };
  std::unique_ptr<extract::SourceSetup> source;
  unless_failing([&] { source = open_source(deployment, registration->login); });
  const auto own = std::ranges::find(applies, group.name, &Parameters::group);
  if (is_extract || own != applies.end())
    check_names(is_extract ? capture : *own, source ? source->tables() : std::vector<extract::SourceTable>(),
                registration->tables);
  if (source) unless_failing([&] { log_needed_columns(capture, applies, registration->slot, *source); });
}

}  // namespace cairn::admin
