#include "tools/admin/sources.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/language/scanner.h"
#include "common/log.h"
#include "common/random.h"
#include "common/text.h"
#include "tools/admin/mappings.h"
#include "tools/admin/processes.h"

namespace cairn::admin {
namespace {

using extract::SourceSetup;
using extract::SourceTable;

std::string slot_prefix(std::string extract) {
  std::ranges::replace(extract, '-', '_');
  return fmt::format("cairn_{}_", extract);
}

// The random part keeps deployments apart.
std::string new_slot_name(const std::string& extract) {
  return fmt::format("{}{:08x}", slot_prefix(extract), static_cast<std::uint32_t>(random_id()));
}

std::optional<Parameters> parameters_if_written(const Deployment& deployment, const std::string& extract) {
  if (!exists(deployment.parameter_file(extract))) return std::nullopt;
  return read_parameters(deployment, {extract, GroupKind::extract});
}

void follow_schema(Registration& registration, const Parameters& parameters, SourceSetup& source) {
  const auto refusal = source.follow_schema(registration.slot, parameters.tables);
  registration.follows_schema = !refusal;
  registration.schema_refusal = refusal.value_or("");
  if (refusal) log::notice("schema changes are not replicated, since {}. Make them on the target too.", *refusal);
}

// Writes the Extract's schema file anew, and returns what it holds.
std::string describe_schema(const Deployment& deployment, const std::string& extract, Registration& registration,
                            SourceSetup& source) {
  registration.schema_stamp = source.schema_stamp();
  std::string described = source.describe_schema();
  replace_file(deployment.schema_file(extract), described);
  return described;
}

std::vector<SourceTable> wanted_tables(const Deployment& deployment, const std::string& extract, SourceSetup& source) {
  const auto parameters = parameters_if_written(deployment, extract);
  auto tables = source.tables();
  std::erase_if(tables, [&](const SourceTable& table) {
    return parameters ? !parameters->tables.contains(table.def) : !table.has_trandata;
  });
  return tables;
}

std::vector<TableId> logged_ids(const std::vector<SourceTable>& tables) {
  std::vector<TableId> ids;
  for (const SourceTable& table : tables) {
    if (table.in_log) ids.push_back(table.def.id);
  }
  return ids;
}

std::vector<TableName> names_of(const std::vector<SourceTable>& tables) {
  std::vector<TableName> names(tables.size());
  std::ranges::transform(tables, names.begin(), [](const SourceTable& table) { return table.def.name; });
  return names;
}

CapturedTable as_captured(const SourceTable& table) {
  CapturedTable captured{table.def.id, table.def.name, table.def.parents};
  for (std::size_t i = 0; i < table.column_ids.size(); ++i) {
    captured.columns.push_back({table.def.columns[i].name, table.column_ids[i], table.def.columns[i].type});
  }
  return captured;
}

}  // namespace

std::vector<TableId> own_tables(const Deployment& deployment, const std::string& extract, SourceSetup& source) {
  const Registration registration = load_registration(deployment, extract);
  std::vector<TableId> tables = source.captured(registration.slot);
  for (const CapturedTable& table : registration.tables) tables.push_back(table.id);
  return tables;
}

void record_tables(const Deployment& deployment, const std::string& extract, const std::vector<SourceTable>& tables) {
  Registration registration = load_registration(deployment, extract);
  for (const SourceTable& table : tables) {
    const auto known = std::ranges::find(registration.tables, table.def.id, &CapturedTable::id);
    if (known == registration.tables.end()) {
      registration.tables.push_back(as_captured(table));
    } else {
      known->columns = as_captured(table).columns;
    }
  }
  save_registration(deployment, extract, registration);
}

std::unique_ptr<SourceSetup> open_source(const Endpoint& endpoint) {
  return extract::source_engine(endpoint).open_setup(endpoint);
}

std::unique_ptr<SourceSetup> open_source(const Deployment& deployment, const Alias& login) {
  return open_source(CredentialStore(deployment).find(login));
}

std::size_t register_extract(const Deployment& deployment, const std::string& extract, const Alias& login,
                             std::optional<std::string> described) {
  if (const auto earlier = find_registration(deployment, extract); earlier && earlier->csn) {
    throw Error(kAlreadyExists, fmt::format("Extract {} is registered already", extract), "",
                fmt::format("To give up its place in the log, run: UNREGISTER EXTRACT {} DATABASE", extract));
  }
  unregister_extract(deployment, extract, false);  // what an interrupted attempt left
  const auto source = open_source(deployment, login);

  const auto parameters = parameters_if_written(deployment, extract);
  const bool ddl = parameters && parameters->ddl;
  if (ddl && !described) described = source->describe_schema();
  const auto wanted = wanted_tables(deployment, extract, *source);
  const auto tables = logged_ids(wanted);
  if (const auto obstacles = source->obstacles(tables, true, false); !obstacles.empty()) throw Error(obstacles.front());

  // Saved first, so that the slot is never without a record that leads to it.
  Registration registration{login, new_slot_name(extract)};
  for (const SourceTable& table : wanted) registration.tables.push_back(as_captured(table));
  save_registration(deployment, extract, registration);
  try {
    source->prepare_slot(registration.slot, tables);
    if (ddl) follow_schema(registration, *parameters, *source);
    if (parameters) log_needed_columns(*parameters, {}, registration.slot, *source);
    registration.csn = source->create_slot(registration.slot);
    // A change that came before the slot began is neither in the trail nor on the target.
    if (registration.follows_schema && describe_schema(deployment, extract, registration, *source) != *described) {
      throw Error(kSchemaMoved, "the source's schema changed while its capture was being set up", "", "Try again.");
    }
  } catch (const Error&) {
    unregister_extract(deployment, extract, true);
    throw;
  }
  save_registration(deployment, extract, registration);
  return tables.size();
}

void match_ddl_parameter(const Deployment& deployment, const std::string& extract, const Parameters& parameters) {
  Registration registration = load_registration(deployment, extract);
  if (parameters.ddl == (registration.follows_schema || !registration.schema_refusal.empty())) return;
  const auto source = open_source(deployment, registration.login);
  source->stop_following_schema(registration.slot);
  registration.follows_schema = false;
  registration.schema_refusal.clear();
  if (parameters.ddl) follow_schema(registration, parameters, *source);
  if (registration.follows_schema) describe_schema(deployment, extract, registration, *source);
  save_registration(deployment, extract, registration);
}

Csn begin_now(const Deployment& deployment, const std::string& extract, SourceSetup& source) {
  Registration registration = load_registration(deployment, extract);
  while (true) {
    const Csn csn = source.current_csn();
    if (!registration.follows_schema || source.schema_stamp() == registration.schema_stamp) return csn;
    describe_schema(deployment, extract, registration, source);
    save_registration(deployment, extract, registration);
  }
}

void unregister_extract(const Deployment& deployment, const std::string& extract, bool force) {
  const auto registration = find_registration(deployment, extract);
  if (!registration) return;
  if (const auto group = find_group(deployment, extract)) require_stopped(deployment, *group);
  try {
    open_source(deployment, registration->login)->drop_slot(registration->slot);
  } catch (const Error& error) {
    if (!force) throw;
    log::warning(
        "could not clean the source: {}\nIf it still exists, it keeps its log until you drop the slot and the "
        "publications whose names begin with {}.",
        error.what(), registration->slot);
  }
  erase_registration(deployment, extract);
}

std::vector<extract::FoundSlot> foreign_slots(const Deployment& deployment, SourceSetup& source) {
  auto slots = source.slots();
  for (const std::string& extract : deployment.defined_names("registration")) {
    const std::string own = find_registration(deployment, extract).value_or(Registration{}).slot;
    std::erase_if(slots, [&](const extract::FoundSlot& slot) { return slot.name == own; });
  }
  return slots;
}

bool is_slot_of(const std::string& slot, const std::string& extract) {
  return slot.substr(0, slot.rfind('_') + 1) == slot_prefix(extract);
}

Coverage check_coverage(const Deployment& deployment, const std::string& extract, SourceSetup& source) {
  auto wanted = wanted_tables(deployment, extract, source);
  const Registration registration = load_registration(deployment, extract);
  std::map<std::pair<TableId, std::string_view>, std::int64_t> first_ids;
  for (const CapturedTable& table : registration.tables) {
    for (const CapturedColumn& column : table.columns) first_ids[{table.id, column.name}] = column.id;
  }
  const auto ids = source.captured(registration.slot);
  const std::set<TableId> captured(ids.begin(), ids.end());
  Coverage coverage;
  for (SourceTable& table : wanted) {
    if (!table.in_log) {
      coverage.not_in_log.push_back(table.def.name);
    } else if (!captured.contains(table.def.id)) {
      coverage.uncaptured.push_back(std::move(table));
    } else {
      for (const CapturedColumn& column : as_captured(table).columns) {
        const auto first = first_ids.find({table.def.id, column.name});
        if (first == first_ids.end() || first->second == column.id || registration.follows_schema) continue;
        coverage.replaced_columns.emplace_back(table.def.name, column.name);
      }
    }
  }
  if (coverage.uncaptured.empty()) return coverage;
  // One may have been dropped, or made unlogged, between the two questions.
  const auto still_logged = logged_ids(source.tables());
  std::erase_if(coverage.uncaptured, [&](const SourceTable& table) { return !contains(still_logged, table.def.id); });
  return coverage;
}

std::vector<Error> coverage_errors(const std::string& extract, const Coverage& coverage) {
  std::vector<Error> errors;
  const std::string flow = extract.ends_with("_ex") ? extract.substr(0, extract.size() - 3) : "REPLICAT";
  if (!coverage.uncaptured.empty()) {
    std::string arguments;
    for (const SourceTable& table : coverage.uncaptured) arguments += ' ' + table.def.name.argument();
    errors.emplace_back(
        kNotCaptured,
        fmt::format("Extract {} does not capture {}", extract, list_tables(names_of(coverage.uncaptured))),
        "A table joins its flow by itself only where schema changes are captured, and only if it has a key or no "
        "virtual column.",
        fmt::format("Add it with: cairn reload {}{}\nOr leave it out with TABLEEXCLUDE {} in the Extract's parameters.",
                    flow, arguments, coverage.uncaptured.front().def.name.text()));
  }
  for (const auto& [table, column] : coverage.replaced_columns) {
    errors.emplace_back(
        kNotCaptured,
        fmt::format("column {} of {} has been replaced by another of that name", display_name(column), table.text()),
        "Schema changes are not replicated, so the target may still hold the old column's values.",
        fmt::format("Give the target's column the same type, then run: cairn reload {} {}", flow, table.argument()));
  }
  return errors;
}

void capture_new_tables(const Deployment& deployment, const std::string& extract, SourceSetup& source,
                        const NamePattern* only) {
  auto tables = check_coverage(deployment, extract, source).uncaptured;
  std::erase_if(tables, [&](const SourceTable& table) { return only != nullptr && !only->matches(table.def); });
  if (tables.empty()) return;
  record_tables(deployment, extract, tables);
  source.add_tables(load_registration(deployment, extract).slot, logged_ids(tables));
  log::warning("Extract {} captures {} from now on, and none of the changes made before", extract,
               list_tables(names_of(tables)));
}

std::vector<SourceTable> matching_tables(std::vector<SourceTable> tables, const NamePattern& pattern) {
  std::vector<std::string> names;
  names.reserve(tables.size());
  for (const SourceTable& table : tables) names.push_back(table.def.name.text());
  std::erase_if(tables, [&](const SourceTable& table) { return !pattern.matches(table.def); });
  if (!tables.empty()) return tables;
  const std::vector<std::string_view> views(names.begin(), names.end());
  throw Error(kNotFound, fmt::format("no table on the source matches {}", pattern.text()),
              views.empty() ? "It has no tables." : fmt::format("The nearest is {}.", nearest(pattern.text(), views)),
              "Check the database and the spelling. A name with capitals needs double quotes.");
}

std::size_t add_trandata(const Deployment& deployment, const Alias& login, const NamePattern& pattern,
                         bool all_columns) {
  const auto source = open_source(deployment, login);
  const auto matching = matching_tables(source->tables(), pattern);
  const auto tables = logged_ids(matching);
  source->add_trandata(tables, all_columns);
  for (const std::string& extract : deployment.defined_names("registration")) {
    const auto registration = find_registration(deployment, extract);
    if (!registration->csn || source->slot_state(registration->slot).lost) continue;  // or on another source
    capture_new_tables(deployment, extract, *source, &pattern);
    record_tables(deployment, extract, matching);
  }
  return tables.size();
}

std::size_t delete_trandata(const Deployment& deployment, const Alias& login, const NamePattern& pattern) {
  const auto source = open_source(deployment, login);
  const auto tables = logged_ids(matching_tables(source->tables(), pattern));
  source->remove_trandata(tables);
  return tables.size();
}

std::string list_tables(const std::vector<TableName>& tables) {
  std::vector<std::string> names;
  names.reserve(tables.size());
  for (const TableName& table : tables) names.push_back(table.text());
  return listed(names);
}

}  // namespace cairn::admin
