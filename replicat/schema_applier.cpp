#include "replicat/schema_applier.h"

#include "common/log.h"
#include "common/mapping/guards.h"
#include "common/text.h"
#include "replicat/leniency.h"
#include "replicat/rejection.h"
#include "replicat/workers.h"

namespace cairn::replicat {
namespace {

using trail::RecordKind;

constexpr auto kLongestStall = std::chrono::seconds(10);

Error unrecorded(const SchemaChange& change, const TableName& table) {
  return {kTableMismatch, fmt::format("the source could not record what {} did to {}", change.command, table.text()),
          change.problem, "Make the same change on the target, then run: cairn reload FLOW " + table.argument()};
}

}  // namespace

SchemaContext schema_context(const Group& group, const Parameters& parameters, Monitor& monitor) {
  return {.key = checkpoint_key(group),
          .owner = parameters.ddl_owner,
          .destinations = [&parameters](const TableDef& table) { return destinations(parameters, table); },
          .is_stale = [](TableId) { return false; },
          .note = [&monitor](const std::string& text) { monitor.note(text); },
          .waiting =
              [&monitor](const std::optional<Error>& cause) {
                monitor.update([&](ProcessStatus& status) {
                  status.problem = cause ? std::optional(Problem::of(*cause)) : std::nullopt;
                });
              }};
}

struct SchemaApplier::Attempt {
  Attempt(SchemaApplier& given, bool in_source_order) : outer(given), session(*given.session_), exact(in_source_order) {
    context.is_stale = [this](TableId table) { return outer.stale_.has(table); };
    context.has_stale = !outer.stale_.empty();
    context.after_rows = [this](std::string statement) { after_rows.push_back(std::move(statement)); };
    // They are told only if the transaction commits.
    context.note = [this](const std::string& text) { notes.push_back(text); };
  }

  void take_change(const trail::Record& record) {
    outer.intake_.add(record, routes(), job.batch);
    if (job.batch.is_full(outer.parameters_.batch_rows)) apply_rows();
  }

  void take_truncate(const trail::Record& record) {
    job.truncated = routes().truncated(
        record.truncated, [&](const TableDef& table) { return outer.stale_.live_routes(table, routes()); });
    apply_rows();
  }

  // Where other tables' rows are too, the schema change itself empties nothing.
  void empty_shares(const TableChange& change) {
    if (!change.recopied || !change.before || outer.stale_.has(change.id)) return;
    TableDef& table = rewritten.emplace_back(change.before->as_def(change.id));
    table.rewritten = true;
    if (std::ranges::none_of(destinations(outer.parameters_, table), &Destination::is_shared)) return;
    for (const Route& route : routes().routes(table)) {
      if (!route.share.empty()) job.truncated.push_back(&route);
      if (!route.shares_target) continue;
      throw Error(kTableMismatch,
                  fmt::format("the rows of {} have been rewritten, and {} may hold other tables' too",
                              table.name.text(), route.target->name.text()),
                  "", "Run cairn reload for all the tables that feed it.");
    }
  }

  void take_schema_change(const SchemaChange& change) {
    for (const TableChange& table : change.tables) {
      if (const auto lacking = mapping::require_same_clauses(outer.parameters_, table))
        notes.push_back(*lacking + " is not carried");
      empty_shares(table);
    }
    end_rows();
    for (const std::string& object : change.uncarried) notes.push_back(object + " is not carried");
    if (!change.problem.empty()) {
      for (const TableChange& table : change.tables) {
        if (table.after && !outer.stale_.has(table.id)) throw unrecorded(change, table.after->name);
      }
      return notes.push_back(fmt::format("the source could not record a {}: {}", change.command, change.problem));
    }
    outer.stale_.note_alteration();
    session.alter(change, context);
    done.insert(done.end(), change.objects.begin(), change.objects.end());
  }

  // It leaves the connection free for the catalog, which the next row may need.
  void apply_rows() {
    job.exact = exact;
    job.lenient = is_lenient(job.batch);
    if (!job.lenient) {
      job.plan = Scheduler().plan(job.batch, exact ? Scheduler::Mode::exact : Scheduler::Mode::barrier, 1, 0,
                                  SteadyClock::now());
    }

    apply_in_turn(session.rows(), job, tally);
    session.catalog();
    job = {};
  }

  // What has been learnt about tables ends with the next schema change.
  void end_rows() {
    if (mapping) {
      apply_rows();
      session.rows().forget_routes();
      mapping.reset();
    }
    for (const std::string& statement : std::exchange(after_rows, {})) session.run(statement, context);
  }

  Mapping& routes() {
    if (!mapping) mapping.emplace(outer.parameters_, session.catalog(), outer.monitor_, false);
    return *mapping;
  }

  SchemaApplier& outer;
  SchemaSession& session;
  bool exact;
  SchemaContext context = schema_context(outer.group_, outer.parameters_, outer.monitor_);
  std::deque<TableDef> rewritten;
  std::optional<Mapping> mapping;
  Job job;
  Tally tally;
  std::vector<std::string> after_rows;
  std::vector<std::string> notes;
  std::vector<std::string> done;
};

SchemaApplier::SchemaApplier(const Group& group, const Parameters& parameters, Target& target, Monitor& monitor,
                             const StaleTables& stale, Intake& intake, std::stop_token stop)
    : group_(group),
      parameters_(parameters),
      target_(target),
      monitor_(monitor),
      stale_(stale),
      intake_(intake),
      stop_(std::move(stop)),
      index_builds_(target.start_index_builds(monitor)) {}

SchemaApplier::Outcome SchemaApplier::apply(trail::Reader& reader, const trail::Record* first, std::uint64_t from,
                                            bool exact) {
  if (!session_) session_ = target_.open_schema_session();
  const std::stop_callback on_stop(stop_, [&] { session_->rows().interrupt(); });
  Attempt attempt(*this, exact);
  const auto end_without_commit = [&](Outcome outcome) {
    session_->rows().roll_back();
    session_->rows().forget_routes();
    return outcome;
  };
  session_->rows().begin();
  try {
    for (const trail::Record* record = first != nullptr ? first : reader.next(); !stop_.stop_requested();
         record = reader.next()) {
      if (record == nullptr) {
        const auto began = SteadyClock::now();
        if (reader.wait(kLongestStall) || SteadyClock::now() - began < kLongestStall) continue;
        end_without_commit(Outcome::given_up);  // so that its locks do not wait for a dead Extract
        while (!stop_.stop_requested() && !reader.wait(kLongestStall)) {
        }
        return Outcome::given_up;
      }
      if (record->kind == RecordKind::change) attempt.take_change(*record);
      if (record->kind == RecordKind::truncate) attempt.take_truncate(*record);
      if (record->kind == RecordKind::abandon) return end_without_commit(Outcome::abandoned);
      if (record->kind == RecordKind::schema && index_builds_->are_in_way_of(record->schema)) {
        end_without_commit(Outcome::given_up);  // a build may be waiting for this very transaction
        index_builds_->await(stop_);
        return Outcome::given_up;
      }
      if (record->kind == RecordKind::schema) attempt.take_schema_change(record->schema);
      if (record->kind != RecordKind::commit) continue;

      attempt.end_rows();
      session_->rows().commit(from, last_ = record->commit, true);
      index_builds_->look();
      if (!attempt.done.empty()) log::info("at CSN {}: {}", format_csn(last_.csn), listed(attempt.done));
      for (const std::string& note : attempt.notes) monitor_.note(note);
      report_commit(monitor_, last_, true, attempt.tally);
      return Outcome::committed;
    }
  } catch (const Rejection& rejection) {
    if (exact || rejection.code == kUnreachable) throw;
    return end_without_commit(Outcome::rejected);
  }
  return Outcome::given_up;
}

}  // namespace cairn::replicat
