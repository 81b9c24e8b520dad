#include "replicat/mapping.h"

#include <fmt/format.h>

#include "common/log.h"
#include "common/mapping/reshape.h"
#include "common/text.h"
#include "replicat/share.h"

namespace cairn::replicat {
namespace {

std::string fix(const std::string& statement) {
  return "Run this on the target, then start Replicat again: " + statement + ';';
}

// The table has one column that the source lacks, just where the new one is.
std::optional<std::string> former_name(const Route& route, std::size_t column) {
  const auto& targets = route.target->columns;
  if (targets.size() != route.source->columns.size()) return std::nullopt;
  const bool in_source = std::ranges::count(route.source->columns, targets[column].name, &Column::name) > 0;
  return in_source ? std::nullopt : std::optional(targets[column].name);
}

Error missing_column(const Route& route, const Column& column, TargetCatalog& catalog) {
  const std::string table = route.target->name.text();
  const std::string name = display_name(column.name);
  const auto former = former_name(route, route.columns.size());
  return {kTableMismatch, fmt::format("{} on the target has no column {}", table, name),
          fmt::format("If {} has given existing rows a value for it, give them the same, or use cairn reload.",
                      route.source->name.text()),
          fix(former ? fmt::format("ALTER TABLE {} RENAME COLUMN {} TO {}", table, display_name(*former), name)
                     : fmt::format("ALTER TABLE {} ADD COLUMN {} {}", table, name, catalog.declaration(column.type)))};
}

void pair_columns(Route& route, TargetCatalog& catalog) {
  const auto& targets = route.target->columns;
  std::vector<bool> taken(targets.size());
  boost::unordered_flat_map<std::string_view, std::size_t> by_name;
  for (std::size_t i = 0; i < targets.size(); ++i) by_name[targets[i].name] = i;
  for (const Column& column : route.source->columns) {
    if (const auto exact = by_name.find(column.name); exact != by_name.end()) taken[exact->second] = true;
  }
  for (const Column& column : route.source->columns) {
    const auto exact = by_name.find(column.name);
    std::size_t place = exact != by_name.end() ? exact->second : 0;
    while (exact == by_name.end() && place < targets.size() &&
           (taken[place] || lower(targets[place].name) != lower(column.name))) {
      ++place;
    }
    if (place == targets.size()) throw missing_column(route, column, catalog);
    if (targets[place].generated && !column.generated) {
      throw Error(kTableMismatch,
                  fmt::format("column {} of {} is generated on the target alone", display_name(column.name),
                              route.target->name.text()),
                  "The source's values would be lost.",
                  fix(fmt::format("ALTER TABLE {} ALTER COLUMN {} DROP EXPRESSION", route.target->name.text(),
                                  display_name(column.name))));
    }
    taken[place] = true;
    route.columns.push_back(place);
  }

  route.fills_row = true;
  for (std::size_t i = 0; i < targets.size(); ++i) route.fills_row &= taken[i] || targets[i].generated;
  for (std::size_t i = 0; i < route.columns.size(); ++i) {
    const bool counts = route.target_column(i).sequence && route.source->columns[i].type.kind == TypeKind::integer;
    if (counts) route.counters.push_back(i);
  }
}

std::vector<std::size_t> declared_key(const Route& route, const TableStatement& statement) {
  const auto& columns = route.source->columns;
  std::vector<std::size_t> key;
  for (const std::string& name : statement.key_columns) {
    auto column = mapping::find_column(columns, name);
    if (const auto renamed =
            column || !route.reshape ? std::nullopt : mapping::find_column(route.reshape->source().columns, name))
      column = route.reshape->copy_of(*renamed);
    if (!column) throw statement.unknown_key_column(name, route.source->name);
    if (!contains(key, *column)) key.push_back(*column);
  }
  for (std::size_t i = 0; statement.key_columns.empty() && i < columns.size(); ++i) {
    if (columns[i].declared_key) key.push_back(i);
  }
  for (const std::size_t column : key) {
    if (columns[column].logged) continue;
    throw Error(
        kTableMismatch,
        fmt::format("{}: the source does not log the old value of {} in {}, so it cannot be in KEYCOLS",
                    statement.place, display_name(columns[column].name), route.source->name.text()),
        "",
        fmt::format("Leave KEYCOLS out for the changes already captured. For later ones, run: ADD TRANDATA {} ALLCOLS",
                    route.source->name.text()));
  }
  return key;
}

// A declared key, else the target's first key whose old values the source logs, else whatever the source logs.
void choose_key(Route& route, const TableStatement& statement) {
  const auto& columns = route.source->columns;
  route.key = declared_key(route, statement);
  for (const auto& target_key : route.target->keys) {
    std::vector<std::size_t> key;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const bool eligible = route.key.empty() ? columns[i].logged : contains(route.key, i);
      if (eligible && contains(target_key, route.columns[i])) key.push_back(i);
    }
    if (key.size() != target_key.size()) continue;
    if (route.key.empty()) route.key = key;
    route.key_is_unique = true;
    break;
  }
  if (route.key.empty() && !route.source->full_images) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].logged) route.key.push_back(i);
    }
  }
  std::ranges::sort(route.key);
}

mapping::Reshape& add_reshape(Route& route, const TableStatement& statement) {
  std::vector<Column> targets;
  targets.reserve(route.target->columns.size());
  for (const TargetColumn& column : route.target->columns) targets.push_back({column.name, column.type});
  const auto reshape = std::make_shared<mapping::Reshape>(statement, *route.source, targets);
  route.reshape = reshape;
  route.source = &route.reshape->output();
  route.mirrors = statement.mirrors();
  route.is_history = statement.switches.inserts_changes();
  route.omits_values = route.reshape->may_omit_values();
  route.has_queries = route.reshape->has_queries();
  return *reshape;
}

void check_reshaped_key(const Route& route, mapping::Reshape& reshape) {
  const auto varies = [&](std::size_t column) { return !route.reshape->constant(column); };
  if (!route.key_is_unique || std::ranges::none_of(route.key, varies)) reshape.require_key();
  // A discard keeps the whole old row.
  if (route.key_is_unique && route.errors == nullptr) reshape.locate_by(route.key);
}

void report_unmapped(const Route& route, const TableStatement& statement) {
  if (!statement.clauses || !statement.clauses->uses_defaults) return;
  std::vector<std::string> names;
  const auto& columns = route.reshape->source().columns;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!columns[i].token && !statement.clauses->excludes(columns[i].name) && !route.reshape->reads(i))
      names.push_back(display_name(columns[i].name));
  }
  if (!names.empty())
    log::warning("{} gets nothing from these columns of {}: {}", route.target->name.text(), route.source->name.text(),
                 listed(names));
}

std::string describe_key(const Route& route) {
  if (route.is_history) return "as a history";
  if (route.key.empty()) return "by all columns";
  std::vector<std::string> names;
  names.reserve(route.key.size());
  for (const std::size_t column : route.key) names.push_back(display_name(route.target_column(column).name));
  return fmt::format("by ({}){}", fmt::join(names, ", "),
                     route.key_is_unique ? "" : ", row by row, since no unique index has these columns");
}

void report_route(const Route& route, const TableStatement& statement) {
  const TargetTable& target = *route.target;
  log::info("{}: {} goes to {}, {}", statement.place, route.source->name.text(), target.name.text(),
            describe_key(route));
  if (statement.errors.handles_collisions && !route.key_is_unique) {
    log::warning("HANDLECOLLISIONS cannot notice a repeated insert into {}, which has no unique key",
                 target.name.text());
  }
  report_unmapped(route, statement);
  std::vector<std::string> own;
  for (std::size_t i = 0; i < target.columns.size(); ++i) {
    if (!contains(route.columns, i) && !target.columns[i].generated)
      own.push_back(display_name(target.columns[i].name));
  }
  if (own.empty()) return;
  log::warning("the source sends no values for these columns of {}, so they keep theirs or take their default: {}",
               target.name.text(), fmt::join(own, ", "));
}

}  // namespace

std::vector<const Route*> Mapping::truncated(std::span<const TableDef* const> tables,
                                             const std::function<RouteList(const TableDef&)>& live_routes) {
  std::vector<const Route*> emptied;
  for (const TableDef* table : tables) {
    for (const Route* live : live_routes(*table)) {
      const Route& route = *live;
      if (!route.truncates) {
        log::warning("a TRUNCATE of {} is not applied to {}, as IGNORETRUNCATES says or since that keeps deleted rows",
                     table->name.text(), route.target->name.text());
      } else if (route.shares_target) {
        throw Error(kTableMismatch, fmt::format("cannot apply the TRUNCATE of {}", table->name.text()),
                    fmt::format("{} on the target holds other tables' rows too.", route.target->name.text()),
                    "Delete the truncated rows on the target yourself, put IGNORETRUNCATES before the MAP statement, "
                    "and start Replicat again.");
      } else {
        emptied.push_back(&route);
      }
    }
  }
  return emptied;
}

void Mapping::forget() {
  routes_.clear();
  sequences_.clear();
}

const TargetSequence* Mapping::sequence(const TableName& name) {
  auto& known = sequences_[name];
  // A load may yet create it.
  if (const auto mapped = known ? std::nullopt : mapped_name(parameters_, name))
    known = target_.describe_sequence(*mapped);
  return known.get();
}

std::span<const Route> Mapping::routes(const TableDef& table) {
  auto known = routes_.find(&table);
  if (known == routes_.end()) known = routes_.emplace(&table, resolve(table)).first;
  return known->second;
}

std::vector<Route> Mapping::resolve(const TableDef& table) {
  std::vector<Route> routes;
  std::vector<const TableStatement*> applied;
  const bool reports = reports_ && reported_.insert(&table).second;
  for (const TableStatement* statement : parameters_.statements_for(table)) {
    // Copies of rows that it has already are no news to a target that keeps its own.
    if (table.rewritten && !statement->mirrors()) continue;
    Route route = route_for(table, *statement);
    const auto earlier =
        std::ranges::find(routes, route.target->id, [](const Route& other) { return other.target->id; });
    if (earlier != routes.end() && !statement->switches.repeats_targets) {
      const TableStatement& winner = *applied[earlier - routes.begin()];
      if (!statement->reshapes()) {
        if (reports)
          log::info("{}: {} has been mapped at {}, which wins", statement->place, table.name.text(), winner.place);
        continue;
      }
      throw Error(kMappingFailed,
                  fmt::format("{}: {} goes to {} here and at {}", statement->place, table.name.text(),
                              route.target->name.text(), winner.place),
                  "", "Keep one of them, or put ALLOWDUPTARGETMAP before both.");
    }
    if (statement->exceptions) {
      Route exceptions = route_for(table, *statement->exceptions);
      exceptions.omits_values = true;
      route.exceptions = std::make_shared<Route>(std::move(exceptions));
    }
    if (reports) report_route(route, *statement);
    routes.push_back(std::move(route));
    applied.push_back(statement);
  }
  if (reports) report_shut_out(table, routes);
  if (routes.empty() && reports) log::info("{} is not mapped, so its changes are passed over", table.name.text());
  return routes;
}

Route Mapping::route_for(const TableDef& table, const TableStatement& statement) {
  Route route{.source = &table, .truncates = statement.switches.takes_truncates()};
  if (statement.errors.is_lenient()) route.errors = &statement.errors;
  find_target(route, statement);
  mapping::Reshape* reshape = mapping::Reshape::is_needed(statement, table) ? &add_reshape(route, statement) : nullptr;
  pair_columns(route, target_);
  choose_key(route, statement);
  if (reshape != nullptr) check_reshaped_key(route, *reshape);
  // A delete and an insert would lose a value that the mapping leaves alone, and a keyless row is known by all it has.
  route.fills_row &= !route.omits_values && (!route.key.empty() || !route.source->full_images ||
                                             std::ranges::all_of(route.source->columns, &Column::logged));
  find_share(route, statement, rivals(parameters_, statement, table, route.target->name));
  target_.check_route(route);
  route.counts = &monitor_.counts_for(table.name, route.target->name);
  return route;
}

// It is easily overlooked when a MAP is added for a second target.
void Mapping::report_shut_out(const TableDef& table, std::span<const Route> routes) {
  for (const TableStatement& statement : parameters_.statements) {
    if (routes.empty() || !statement.source.has_wildcard() || !statement.source.matches(table.name)) continue;
    const TableName name = statement.target->resolve(table.name);
    if (std::ranges::any_of(routes, [&](const Route& route) { return route.target->name == name; }) ||
        !target_.describe(name))
      continue;
    monitor_.note(fmt::format("{} gets no changes from {}: the wildcard at {} yields to a MAP that names the table",
                              name.text(), table.name.text(), statement.place));
  }
}

// A partition goes to its namesake if the target has one, and else through the table that it is a partition of.
void Mapping::find_target(Route& route, const TableStatement& statement) {
  const TableDef& table = *route.source;
  std::optional<TableName> wanted;
  for (const TableName& name : table.names()) {
    if (route.target || !statement.source.matches(name)) continue;
    const TableName resolved = statement.target->resolve(name);
    wanted = wanted.value_or(resolved);
    route.target = target_.describe(resolved);
    if (!route.target || name == table.name) continue;
    const auto namesake = target_.describe({resolved.schema, table.name.table});
    route.shares_target = !namesake || !contains(namesake->parents, resolved);
    if (!route.shares_target) route.target = namesake;
  }
  if (!route.target) {
    throw Error(kTableMismatch, fmt::format("the target has no table {}", wanted->text()),
                fmt::format("{} maps {} to it.", statement.place, table.name.text()),
                "If the source's has been renamed, rename the target's too, and start Replicat again. Otherwise use "
                "cairn reload.");
  }
}

}  // namespace cairn::replicat
