#include "extract/capture.h"

#include "common/log.h"
#include "common/mapping/guards.h"

namespace cairn::extract {
namespace {

constexpr auto kHeavySyncInterval = std::chrono::milliseconds(20);
// The holder may have died.
constexpr auto kGatePoll = std::chrono::milliseconds(100);

void mark_retyped(TableDef& table, const TableDef& first) {
  for (Column& column : table.columns) {
    const auto earlier = std::ranges::find(first.columns, column.name, &Column::name);
    column.retyped = earlier != first.columns.end() && earlier->type != column.type;
  }
}

}  // namespace

Capture::Capture(trail::Writer& writer, const Parameters& parameters, Monitor& monitor, Gate& gate)
    : writer_(writer), parameters_(parameters), monitor_(monitor), gate_(gate) {}

void Capture::disconnected() {
  source_in_transaction_ = false;
  reached_ = {};
  open_.clear();
  if (writer_.inside_transaction()) writer_.abandon();
  sync();
}

void Capture::connected(const trail::SourceIdentity& source, Csn start, Csn confirmed) {
  writer_.attach(source, start);
  sent_ = writer_.landmark();
  overlap_ = {confirmed, sent_, csn()};
  sync();
  log::info("capturing after CSN {}", format_csn(csn()));
  monitor_.report_connected();
}

void Capture::remember(const std::vector<CapturedTable>& tables) {
  for (const CapturedTable& table : tables) first_names_[table.id] = table.as_def();
}

void Capture::define(TableDef table, bool followed) {
  const auto first = first_names_.find(table.id);
  const bool was_wanted = first != first_names_.end() && parameters_.tables.contains(first->second);
  if (was_wanted && (table.parents.empty() || !parameters_.tables.contains(table)))
    table.parents = first->second.parents;
  const auto statements = parameters_.statements_for(table);
  if (was_wanted && statements.empty()) {
    log::warning("{} is now {}, which no TABLE statement matches: its changes are no longer captured",
                 first->second.name.text(), table.name.text());
  }
  Table& known = tables_[table.id];
  const auto last = std::exchange(known, {}).reshape;
  if (statements.empty() && !followed) return;
  if (statements.empty() && std::ranges::any_of(parameters_.statements, &TableStatement::reshapes)) {
    if (parameters_.tables.excludes(table)) return;
    throw Error(
        kMappingFailed,
        fmt::format("{} has been renamed or detached, and no TABLE tells which clauses it has now", table.name.text()),
        "", "Add a TABLE or TABLEEXCLUDE for it, and start Extract again.");
  }
  if (was_wanted) {
    mapping::require_same_clauses(parameters_, first->second, table);
    mapping::refuse_renamed_column(parameters_, first->second, table);
    if (last) mapping::refuse_renamed_column(parameters_, last->source(), table);
    mark_retyped(table, first->second);
  }
  const mapping::CapturedForm form(parameters_, std::move(table));
  if (form.statement != nullptr && form.def.rewritten && !form.statement->mirrors()) return;
  known = {&monitor_.counts_for(form.def.name, form.def.name), form.reshape,
           form.statement == nullptr || form.statement->switches.takes_truncates()};
  writer_.define(form.def);
}

void Capture::schema_change(const SchemaChange& change) {
  if (!writer_.inside_transaction()) writer_.begin(commit_time_, origin_);
  writer_.schema_change(change);
  may_have_new_sequences_ |= std::ranges::any_of(
      change.objects, [](const std::string& what) { return what.find(" sequence ") != std::string::npos; });
}

void Capture::pass_gate(Csn follows, const std::function<void()>& keep_alive) {
  overlap_.reached(follows);
  while (gate_.is_closed()) {
    const auto goal = gate_.goal();
    if (goal && follows < goal->csn) return;
    if (goal) arrive_at_gate(goal->csn);
    if (!gate_.is_closed()) return;
    sync();
    keep_alive();
    wakeup().wait_readable(-1, kGatePoll);
  }
}

void Capture::arrive_at_gate(Csn csn) {
  gate_.arrive_once(csn, [&](const Gate::Goal& goal) {
    if (goal.step) {
      std::set<TableId> copied;
      for (const trail::LoadTable& table : goal.load->request().value_or(trail::LoadRequest{}).tables) {
        if (table.keys.empty()) copied.insert(table.id);
      }
      if (describe_parts_ && !copied.empty()) goal.load->leave_description(describe_parts_(copied));
      begin_own();
      writer_.load_step(*goal.step);
      may_have_new_sequences_ = true;
      commit_own(std::max(csn, writer_.csn()));
    }
    sync();
    return writer_.last_transaction();
  });
}

void Capture::sequences(std::span<const SequenceValue> values) {
  begin_own();
  for (const SequenceValue& value : values) writer_.sequence(value);
  commit_own(writer_.csn());
}

void Capture::begin_own() { writer_.begin(commit_time_ = now(), ""); }

void Capture::pass_landmark(Csn csn) {
  if (sent_.position < csn) writer_.pass(sent_);
}

void Capture::commit_own(Csn csn) {
  pass_landmark(csn);
  writer_.commit(csn);
  last_commit_ = {writer_.last_transaction(), csn, commit_time_};
}

void Capture::begin(const trail::Landmark& commit) {
  source_in_transaction_ = true;
  sending_ = commit;
  commit_time_ = commit.time;
  origin_.clear();
  beat_.reset();
}

void Capture::heartbeat(std::uint64_t tracer, std::string_view database) {
  beat_ = {
      {}, tracer, std::string(database), heartbeat_settings_(), {{"source", commit_time_}, {parameters_.group, now()}}};
}

// A transaction enters the trail with its first wanted change, so one without any leaves no trace.
void Capture::admit(const Table& table, Operation operation) {
  if (!writer_.inside_transaction()) writer_.begin(commit_time_, origin_);
  open_.count(table.counts, operation);
}

void Capture::change(TableId table, const Change& change) {
  const Table& known = tables_.at(table);
  if (known.counts == nullptr) return;
  for (const Change& kept :
       known.reshape ? known.reshape->apply(change, {commit_time_}, workspace_) : std::span(&change, 1)) {
    admit(known, kept.operation);
    writer_.change(table, kept);
  }
}

void Capture::truncate(std::span<const TableId> tables) {
  std::vector<TableId> wanted;
  for (const TableId table : tables) {
    if (!tables_.at(table).takes_truncates) continue;
    admit(tables_.at(table), Operation::truncate);
    wanted.push_back(table);
  }
  if (!wanted.empty()) writer_.truncate(wanted);
}

void Capture::commit(Csn csn, bool has_changes) {
  // A source sends a transaction without changes only if it happens to stream it.
  if (has_changes && sending_.position < writer_.csn()) overlap_.repeated(sending_);
  if (has_changes && sending_.position >= writer_.csn()) sent_ = sending_;
  source_in_transaction_ = false;
  reached(csn);
  if (beat_ && !writer_.inside_transaction() && overlap_.proven() && csn > writer_.csn()) {
    beat_->csn = csn;
    writer_.heartbeat(*beat_);
  }
  if (!writer_.inside_transaction()) return;
  if (csn <= writer_.csn()) throw Malformed("a commit comes after a later one");

  commit_own(csn);
  committed_.take(open_);
}

void Capture::reached(Csn csn) {
  if (source_in_transaction_) return;
  overlap_.reached(csn);
  reached_ = std::max(reached_, csn);
}

void Capture::sync() {
  writer_.sync();
  durable_csn_ = writer_.csn();
  monitor_.update([&](ProcessStatus& status) {
    status.checkpointed = now();
    status.captured_through = std::max(reached_, durable_csn());
    status.segment = writer_.mark().end.segment;
    status.offset = writer_.mark().end.offset;
    committed_.settle(status);
    if (last_commit_) status.last = *last_commit_;
    status.last.transaction = writer_.last_transaction();
    if (last_commit_ || source_in_transaction_) {
      status.capture_lag = std::max(0.0, seconds_between(commit_time_, status.checkpointed));
    }
  });
  last_commit_.reset();
  synced_ = SteadyClock::now();
}

void Capture::sync_if_due() {
  if (SteadyClock::now() - synced_ >= kHeavySyncInterval && (last_commit_ || writer_.has_unsynced_frames())) sync();
}

void Capture::rest() {
  const auto goal = gate_.is_closed() && !source_in_transaction_ ? gate_.goal() : std::nullopt;
  if (goal && reached_ >= goal->csn) arrive_at_gate(goal->csn);
  if (!last_commit_ && source_in_transaction_) return;
  if (!last_commit_) monitor_.update([](ProcessStatus& status) { status.capture_lag = 0; });
  sync();
}

void Capture::checkpoint() {
  if (!writer_.inside_transaction() && reached_ > writer_.csn()) {
    pass_landmark(reached_);
    writer_.progress(reached_);
  }
  sync();
}

}  // namespace cairn::extract
