#include "replicat/postgres/pipeline.h"

namespace cairn::replicat {
namespace {

// Bounds the results that pile up in libpq, which reads them whenever it cannot write.
constexpr std::size_t kMostPending = 4096;

int count_of(const BoundValues& values) { return static_cast<int>(values.pointers.size()); }

}  // namespace

void Pipeline::run(Prepared& statement, const BoundValues& values, const Expectation& expectation) {
  const auto watched = enter();
  prepare(statement, expectation);
  sent(PQsendQueryPrepared(connection_.get(), statement.name.c_str(), count_of(values), values.pointers.data(),
                           values.lengths.data(), binary_formats(values), 0),
       {&statement, nullptr, expectation});
  if (pending_.size() >= kMostPending) flush();
}

void Pipeline::ask(Prepared& statement, const std::vector<const char*>& parameters, postgres::Result& result) {
  const auto watched = enter();
  prepare(statement, {});
  sent(PQsendQueryPrepared(connection_.get(), statement.name.c_str(), static_cast<int>(parameters.size()),
                           parameters.data(), nullptr, nullptr, 0),
       {&statement, nullptr, {}, &result});
}

void Pipeline::prepare(Prepared& statement, const Expectation& expectation) {
  if (statement.name.empty()) {
    statement.name = std::to_string(++prepared_);
    sent(PQsendPrepare(connection_.get(), statement.name.c_str(), statement.sql.c_str(), 0, nullptr),
         {&statement, &statement, {expectation.route, expectation.change}});
  }
}

void Pipeline::run_once(const Prepared& statement, const BoundValues& values, const Expectation& expectation) {
  const auto watched = enter();
  sent(PQsendQueryParams(connection_.get(), statement.sql.c_str(), count_of(values), nullptr, values.pointers.data(),
                         values.lengths.data(), binary_formats(values), 0),
       {&statement, nullptr, expectation});
}

void Pipeline::flush() {
  if (pending_.empty()) return;
  const std::vector<Pending> awaited = std::exchange(pending_, {});
  const auto watched = connection_.waiting();
  if (PQpipelineSync(connection_.get()) != 1) throw connection_.error();
  // Every result is read even after a failure, so that the connection can go on.
  std::exception_ptr first_failure;
  for (const Pending& pending : awaited) {
    postgres::Result result(PQgetResult(connection_.get()));
    if (!result || PQstatus(connection_.get()) == CONNECTION_BAD) throw connection_.error(result.get());
    const postgres::Result end_of_statement(PQgetResult(connection_.get()));
    if (pending.preparing != nullptr && result.status() != PGRES_COMMAND_OK) pending.preparing->name.clear();
    try {
      if (!first_failure) check(result, pending.statement->sql, pending.expectation);
    } catch (const Error&) {
      first_failure = std::current_exception();
    }
    if (pending.result != nullptr) *pending.result = std::move(result);
  }
  if (postgres::Result(PQgetResult(connection_.get())).status() != PGRES_PIPELINE_SYNC) throw connection_.error();
  if (first_failure) std::rethrow_exception(first_failure);
}

postgres::Connection& Pipeline::direct() {
  flush();
  if (PQexitPipelineMode(connection_.get()) != 1) throw connection_.error();
  return connection_;
}

postgres::Result Pipeline::fetch(const std::string& sql, const BoundValues& values, const Expectation& expectation) {
  PGconn* connection = direct().get();
  const auto watched = connection_.waiting();
  postgres::Result result(PQexecParams(connection, sql.c_str(), count_of(values), nullptr, values.pointers.data(),
                                       values.lengths.data(), binary_formats(values), 0));
  check(result, sql, expectation);
  return result;
}

void Pipeline::copy(const std::string& sql, const Expectation& expectation,
                    const std::function<bool(std::string&)>& fill) {
  PGconn* connection = direct().get();
  const auto watched = connection_.waiting();
  postgres::Result result(PQexec(connection, sql.c_str()));
  if (result.status() == PGRES_COPY_IN) {
    std::string piece;
    for (bool more = true; more; piece.clear()) {
      more = fill(piece);
      if (PQputCopyData(connection, piece.data(), static_cast<int>(piece.size())) != 1) throw connection_.error();
    }
    if (PQputCopyEnd(connection, nullptr) != 1) throw connection_.error();
    result = postgres::Result(PQgetResult(connection));
    const postgres::Result end_of_statement(PQgetResult(connection));
  }
  check(result, sql, expectation);
}

// Sending waits too, once the socket's buffer is full.
postgres::SilenceWatch::Waiting Pipeline::enter() {
  if (PQenterPipelineMode(connection_.get()) != 1) throw connection_.error();
  return connection_.waiting();
}

void Pipeline::sent(int outcome, const Pending& pending) {
  if (outcome != 1) throw connection_.error();
  pending_.push_back(pending);
}

const int* Pipeline::binary_formats(const BoundValues& values) {
  if (formats_.size() < values.pointers.size()) formats_.resize(values.pointers.size(), 1);
  return formats_.data();
}

void Pipeline::check(const postgres::Result& result, std::string_view sql, const Expectation& expectation) {
  const Attempt attempt{expectation.route, expectation.change, sql};
  if (result.failed()) {
    carried_rows_ = 0;
    const auto error = connection_.error(result.get());
    if (attempt.route == nullptr || error.code == kUnreachable) throw postgres::ServerError(error);
    throw refused(attempt, error, error.sqlstate);
  }
  if (expectation.counts_with_next) carried_rows_ = result.affected();
  if (!expectation.rows) return;
  const std::uint64_t affected = result.affected() + std::exchange(carried_rows_, 0);
  if (affected == *expectation.rows) return;
  if (attempt.route != nullptr) throw wrong_count(attempt, *expectation.rows, affected);
  throw Error(kCheckpointMoved, "the checkpoint is not where the batch before should have left it");
}

}  // namespace cairn::replicat
