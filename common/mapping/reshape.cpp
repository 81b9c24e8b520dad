#include "common/mapping/reshape.h"

#include "common/mapping/functions.h"
#include "common/text.h"
#include "common/value_text.h"

namespace cairn::mapping {
namespace {

using Kind = Expression::Kind;
using State = Datum::State;

constexpr std::size_t kShownKeyBytes = 200;
const Clauses kNoClauses;
const Header kNoHeader;

// The source does not send such a value with an update that leaves it alone, if it is large.
bool may_be_large(const Column& column) {
  return contains(std::array{TypeKind::text, TypeKind::bytes, TypeKind::json, TypeKind::other}, column.type.kind);
}

}  // namespace

bool Reshape::is_needed(const TableStatement& statement, const TableDef& source) {
  return statement.reshapes() || std::ranges::any_of(source.columns, &Column::token);
}

Reshape::Reshape(const TableStatement& statement, TableDef source, std::optional<std::span<const Column>> targets)
    : place_(statement.place),
      switches_(statement.switches),
      in_extract_(!statement.target),
      source_(std::move(source)),
      output_(source_) {
  const Clauses& clauses = statement.clauses ? *statement.clauses : kNoClauses;
  if (!in_extract_ && !statement.source.has_wildcard()) check_names(clauses);
  output_.columns.clear();
  output_.is_range |= clauses.has_range();
  for (const Column& column : source_.columns) {
    const bool lacks_namesake = clauses.has_colmap && targets && !find_column(*targets, column.name);
    if (!column.token && clauses.carries(column.name) && !lacks_namesake)
      add_output(column, {.kind = Kind::column, .name = column.name});
  }
  for (const Assignment& assignment : clauses.columns) {
    if (!in_extract_ || find_column(source_.columns, assignment.name)) add_assignment(assignment, targets);
  }
  for (const Assignment& token : clauses.tokens)
    add_output({.name = token.name, .type = {"text", -1, TypeKind::text}, .token = true}, token.value);
  if (outputs_.empty() && !source_.columns.empty()) {
    throw Error(kMappingFailed, fmt::format("{}: no column of {} is left", place_, source_.name.text()), "",
                "Keep some, or leave the table out.");
  }
  for (const Filter& filter : clauses.filters) {
    Bound& bound = filters_.emplace_back(Bound{filter, filter.selects_rows()});
    bound.test = filter.test.bound_to(source_, place_);
    bound.reads = bound.test.columns();
  }
  for (Query& query : queries_ = clauses.queries) {
    for (Assignment& parameter : query.parameters) parameter.value = parameter.value.bound_to(source_, place_);
  }
}

std::optional<std::string> Reshape::lost_key_column() const {
  if (source_.full_images) {
    return std::ranges::any_of(output_.columns, &Column::logged) || source_.columns.empty()
               ? std::nullopt
               : std::optional(source_.columns[0].name);
  }
  for (std::size_t i = 0; i < source_.columns.size(); ++i) {
    bool survives = !source_.columns[i].logged;
    for (std::size_t j = 0; j < outputs_.size(); ++j)
      survives |= output_.columns[j].logged && contains(outputs_[j].reads, i);
    if (!survives) return source_.columns[i].name;
  }
  return std::nullopt;
}

void Reshape::require_key() const {
  const auto finds_rows = [&](Operation operation) {
    return switches_.takes(operation) && !switches_.inserts_as(operation);
  };
  const auto lost = lost_key_column();
  if (!lost || (!finds_rows(Operation::update) && !finds_rows(Operation::remove))) return;
  throw Error(
      kMappingFailed,
      fmt::format("{}: the rows of {} could not be found without {}", place_, source_.name.text(), display_name(*lost)),
      "A column serves for that if it is made from logged columns alone, and is never missing.",
      fmt::format("Keep the key's columns. To do without, run: ADD TRANDATA {} ALLCOLS", source_.name.text()));
}

// A misspelt name must not let a column through. An Extract's are checked when it is started.
void Reshape::check_names(const Clauses& clauses) const {
  for (const auto* names : {&clauses.kept, &clauses.dropped}) {
    for (const std::string& name : *names) Expression{.kind = Kind::column, .name = name}.bound_to(source_, place_);
  }
}

void Reshape::add_assignment(const Assignment& assignment, std::optional<std::span<const Column>> targets) {
  const Expression value = assignment.value.bound_to(source_, place_);
  Column column =
      value.kind == Kind::column ? source_.columns[value.place] : Column{.type = {"text", -1, TypeKind::text}};
  const std::span<const Column> namesakes = targets.value_or(source_.columns);
  const auto namesake = find_column(namesakes, assignment.name);
  if (targets && !namesake) {
    throw Error(kMappingFailed,
                fmt::format("{}: COLMAP gives a value to {}, which the target of {} does not have", place_,
                            display_name(assignment.name), source_.name.text()),
                "", "Correct the name, or add the column on the target. Then start Replicat again.");
  }
  column.name = namesake ? namesakes[*namesake].name : assignment.name;
  column.generated = false;
  if (value.kind != Kind::column && namesake) column.type = namesakes[*namesake].type;
  add_output(std::move(column), assignment.value);
}

void Reshape::add_output(Column column, const Expression& value) {
  Output& output = outputs_.emplace_back(Output{value.bound_to(source_, place_)});
  output.reads = output.value.columns();
  output.pure = output.value.is_pure();
  output.stable = output.pure && !output.value.may_be_missing();
  column.logged = output.stable && !column.token &&
                  std::ranges::all_of(output.reads, [&](std::size_t read) { return source_.columns[read].logged; });
  // A token is text, even one that only repeats a column.
  if (column.token && output.value.kind == Kind::column)
    output.value = {.kind = Kind::call, .function = &function_named("@STRCAT"), .arguments = {output.value}};
  output_.columns.push_back(std::move(column));
}

void Reshape::locate_by(const std::vector<std::size_t>& key) {
  for (std::size_t i = 0; i < outputs_.size(); ++i) outputs_[i].locates = contains(key, i);
}

std::optional<std::size_t> Reshape::copy_of(std::size_t source_column) const {
  const auto found = std::ranges::find_if(outputs_, [&](const Output& output) {
    return output.value.kind == Kind::column && output.value.place == source_column;
  });
  return found == outputs_.end() ? std::nullopt : std::optional<std::size_t>(found - outputs_.begin());
}

bool Reshape::reads(std::size_t source_column) const {
  return std::ranges::any_of(outputs_, [&](const Output& output) { return contains(output.reads, source_column); });
}

std::optional<std::string> Reshape::constant(std::size_t column) const {
  const Output& output = outputs_[column];
  if (!output.stable || !output.reads.empty()) return std::nullopt;
  Datum value = output.value.evaluate({.table = source_, .header = kNoHeader});
  return value.present() ? std::optional(std::move(value).stored_as(output_.columns[column].type.kind)) : std::nullopt;
}

bool Reshape::may_omit_values() const {
  return std::ranges::any_of(outputs_, [](const Output& output) { return output.value.may_be_missing(); });
}

bool Reshape::needs_full_images() const {
  if (source_.full_images) return false;
  const auto is_unlogged = [&](std::size_t column) { return !source_.columns[column].logged; };
  const auto is_large = [&](std::size_t column) {
    return is_unlogged(column) && may_be_large(source_.columns[column]);
  };
  const auto is_old_value = [&](const Expression& part) {
    return part.kind == Kind::before && is_unlogged(part.place);
  };
  const auto reads_unlogged = [&](const Expression& value) {
    return std::ranges::any_of(value.columns(), is_unlogged);
  };
  const auto filter_needs = [&](const Bound& filter) {
    const bool only_inserts = contains(filter.exempt, Operation::update) && contains(filter.exempt, Operation::remove);
    return !only_inserts && reads_unlogged(filter.test);
  };
  const auto query_needs = [&](const Query& query) {
    return std::ranges::any_of(query.parameters, reads_unlogged, &Assignment::value);
  };
  bool needs = switches_.logs_whole_rows || std::ranges::any_of(filters_, filter_needs) ||
               std::ranges::any_of(queries_, query_needs);
  const bool inserts_old_rows = switches_.inserts_as(Operation::remove) || switches_.update_befores;
  const bool inserts_new_rows = switches_.inserts_as(Operation::update);
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Output& output = outputs_[i];
    const bool is_mixed = !output.pure || std::ranges::count_if(output.reads, is_unlogged) > 1;
    needs |= output.value.any(is_old_value) ||
             ((inserts_old_rows || output_.columns[i].token) && reads_unlogged(output.value)) ||
             ((is_mixed || inserts_new_rows) && std::ranges::any_of(output.reads, is_large));
  }

  return needs && (switches_.updates || switches_.deletes);
}

// An update without an old image has left the logged columns alone.
void Reshape::unpack(const Change& change, Workspace& workspace) const {
  const std::size_t count = source_.columns.size();
  workspace.results.clear();
  workspace.before.clear();
  if (change.operation != Operation::remove) unpack_row(change.after, count, workspace.after);
  if (change.operation == Operation::insert) return;
  unpack_row(change.locator(), count, workspace.before);
  for (std::size_t i = 0; change.operation == Operation::update && i < count; ++i) {
    if (source_.columns[i].token) {
      workspace.before[i] = workspace.after[i];
    } else if (change.before.empty() && !source_.columns[i].logged) {
      workspace.before[i] = kUnchanged;
    }
  }
}

std::span<const Change> Reshape::apply(const Change& change, const Header& header, Workspace& workspace) const {
  workspace.changes.clear();
  if (!switches_.takes(change.operation)) return {};
  unpack(change, workspace);
  const bool removes = change.operation == Operation::remove;
  Scope scope{
      source_,        removes ? workspace.before : workspace.after, workspace.before, change.operation, header, removes,
      workspace.error};
  run_queries(true, scope, workspace);
  if (!passes(scope, false)) return {};
  Scope old = scope;
  old.values = workspace.before;
  old.is_before_image = true;

  const bool as_insert = switches_.inserts_as(change.operation);
  const bool updates = change.operation == Operation::update;
  const bool is_in = passes(scope, true);
  const bool was_in = updates && (!as_insert || switches_.update_befores) && passes(old, true);
  if (!is_in && !was_in) return {};
  run_queries(false, scope, workspace);
  old.results = scope.results;
  if (as_insert) {
    if (was_in) workspace.changes.push_back({Operation::insert, {}, image(old, Image::whole, workspace.rows[0])});
    const Image form = workspace.error != nullptr ? Image::sent : Image::whole;
    if (is_in) workspace.changes.push_back({Operation::insert, {}, image(scope, form, workspace.rows[1])});
  } else if (updates && is_in != was_in) {
    write(is_in ? Operation::insert : Operation::remove, change, scope, old, workspace);
  } else {
    write(removes && switches_.updates_deletes ? Operation::update : change.operation, change, scope, old, workspace);
  }
  return workspace.changes;
}

void Reshape::write(Operation operation, const Change& change, const Scope& scope, const Scope& old,
                    Workspace& workspace) const {
  Change& written = workspace.changes.emplace_back(Change{operation});
  if (operation == Operation::remove || (operation == Operation::update && !change.before.empty())) {
    // A delete's tokens have no other image to be in.
    written.before =
        image(old, in_extract_ && operation == Operation::remove ? Image::sent : Image::locator, workspace.rows[0]);
  }
  if (operation == Operation::remove) return;
  const Image form = operation == Operation::insert  ? Image::whole
                     : change.operation == operation ? Image::update
                                                     : Image::sent;
  written.after = image(scope, form, workspace.rows[1]);
}

void Reshape::run_queries(bool before_filter, Scope& scope, Workspace& workspace) const {
  workspace.results.resize(queries_.size());
  scope.results = workspace.results;
  for (std::size_t i = 0; i < queries_.size(); ++i) {
    if (queries_[i].before_filter != before_filter) continue;
    std::vector<Datum> values;
    for (const auto& [name, value] : queries_[i].parameters) {
      const Datum& datum = values.emplace_back(value.evaluate(scope));
      if (datum.state == State::unsent) throw unsent(datum.text);
      if (datum.state == State::invalid) throw fault("compute parameter " + name, datum.text, kRowIsInvalid, scope);
    }
    if (std::ranges::count(values, State::missing, &Datum::state) == 0)
      workspace.results[i] = workspace.run_query(queries_[i], values);
  }
}

bool Reshape::passes(const Scope& scope, bool as_row) const {
  for (const Bound& filter : filters_) {
    if (filter.selects_rows != as_row || contains(filter.exempt, scope.operation)) continue;
    // Or a test for a missing value would take a row for one that was never let through.
    for (const std::size_t read : filter.reads) {
      if (as_row && scope.values[read].unchanged()) throw unsent(source_.columns[read].name);
    }
    const Datum truth = as_truth(filter.test.evaluate(scope));
    if (truth.state == State::unsent) throw unsent(truth.text);
    if (truth.state == State::invalid) throw fault("apply the filter", truth.text, kRowIsInvalid, scope);
    if (truth.text == "1") continue;
    if (!filter.raises.empty())
      throw fault("pass the filter", "it raises error " + filter.raises, std::string(kRaised) + filter.raises, scope);
    return false;
  }
  return true;
}

// Whether each value that it reads is known not to have changed.
bool Reshape::keeps_value(const Output& output, const Scope& scope) const {
  return output.pure && std::ranges::all_of(output.reads, [&](std::size_t read) {
           return scope.values[read].unchanged() || scope.values[read] == scope.before[read];
         });
}

Row Reshape::image(const Scope& scope, Image form, std::string& row) const {
  reuse_buffer(row, 0);
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Output& output = outputs_[i];
    const Column& column = output_.columns[i];
    const auto lacking =
        std::ranges::find_if(output.reads, [&](std::size_t read) { return scope.values[read].unchanged(); });
    const bool lacks = lacking != output.reads.end();
    if (lacks && (form == Image::whole || (form == Image::update && !keeps_value(output, scope))))
      throw unsent(source_.columns[*lacking].name);
    if (lacks || (form == Image::locator && !(column.logged && output.locates)) ||
        (form == Image::sketch && !output.stable)) {
      put_value(row, kUnchanged);
    } else if (output.value.kind == Kind::column) {
      put_value(row, scope.values[output.value.place]);
    } else {
      Datum datum = output.value.evaluate(scope);
      if (datum.state == State::unsent && form < Image::sent) throw unsent(datum.text);
      if (datum.state == State::invalid && form != Image::sketch)
        throw fault("compute " + display_name(column.name), datum.text, kRowIsInvalid, scope);
      // Left out, it would stand for an unsent value in the trail, and leave the last lookup's result in an update.
      const bool is_null =
          datum.state == State::null ||
          (datum.state == State::missing && (in_extract_ || (form == Image::update && datum.text == kNoResult)));
      if (!datum.present()) {
        put_value(row, is_null ? Value{} : kUnchanged);
        continue;
      }
      const std::string stored = std::move(datum).stored_as(column.type.kind);
      put_value(row, Value::of(stored));
    }
  }
  return row;
}

std::optional<Row> Reshape::sketch(Row row, Workspace& workspace) const {
  unpack_row(row, source_.columns.size(), workspace.after);
  const Scope scope{.table = source_, .values = workspace.after, .header = kNoHeader};
  for (const Bound& filter : filters_) {
    if (!filter.selects_rows ||
        std::ranges::any_of(filter.reads, [&](std::size_t read) { return scope.values[read].unchanged(); }))
      continue;
    const Datum truth = as_truth(filter.test.evaluate(scope));
    if (truth.state != State::invalid && truth.text != "1") return std::nullopt;
  }
  return image(scope, Image::sketch, workspace.rows[1]);
}

std::optional<Row> Reshape::copies_in(Row row, Workspace& workspace) const {
  if (!sketch(row, workspace)) return std::nullopt;
  std::string& copies = workspace.rows[0] = "";
  for (const Output& output : outputs_)
    put_value(copies, output.value.kind == Kind::column ? workspace.after[output.value.place] : kUnchanged);
  return copies;
}

Change Reshape::sketch(const Change& change, Workspace& workspace) const {
  const auto of = [&](Row row, std::string& buffer) {
    if (row.empty()) return row;
    unpack_row(row, source_.columns.size(), workspace.after);
    return image({.table = source_, .values = workspace.after, .header = kNoHeader}, Image::sketch, buffer);
  };
  return {change.operation, of(change.before, workspace.rows[0]), of(change.after, workspace.rows[1])};
}

Error Reshape::unsent(const std::string& column) const {
  return {kMappingFailed,
          fmt::format("{}: this needs {} of {}, which the source has not logged with a change", place_,
                      display_name(column), source_.name.text()),
          "The table did not log whole rows, which ADD TRANDATA with ALLCOLS makes it do, in its Extract's deployment.",
          switches_.inserts_changes()
              ? "Pass over the changes made before that with ALTER REPLICAT, or map only the key's columns."
          : in_extract_ ? fmt::format("To start afresh, {}", kReloadAll)
                        : fmt::format("To copy the table again, run: cairn reload FLOW {}", source_.name.argument())};
}

// The row is named by what it is mapped to, which shows nothing that the mapping hides.
RowFault Reshape::fault(const std::string& what, const std::string& reason, std::string_view state,
                        const Scope& scope) const {
  std::vector<std::string> key;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Column& column = output_.columns[i];
    if (outputs_[i].value.kind != Kind::column || !column.logged) continue;
    key.push_back(display_name(column.name) + " = " +
                  display_value(column, scope.values[outputs_[i].value.place], kShownKeyBytes));
  }
  return {
      {kMappingFailed,
       fmt::format("{}: cannot {} for row ({}) of {}: {}", place_, what, listed(key), source_.name.text(), reason), "",
       fmt::format("Make the statement provide for such a row, as with @IF or @COLTEST{}. Then start the group again.",
                   in_extract_ ? "" : ", or add REPERROR")},
      std::string(state)};
}

}  // namespace cairn::mapping
