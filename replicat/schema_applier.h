// Applies a transaction that changes the schema. It runs alone, on one connection, which is also the only one that
// can see the tables as its later rows need them.
#pragma once

#include "replicat/intake.h"
#include "replicat/scheduler.h"
#include "trail/reader.h"

namespace cairn::replicat {

SchemaContext schema_context(const Group& group, const Parameters& parameters, Monitor& monitor);

class SchemaApplier {
 public:
  enum class Outcome {
    committed,
    abandoned,
    given_up,  // it has to wait, and is to be read again
    rejected,  // folded rows did not apply, so it is to be read again and applied exactly
  };

  SchemaApplier(const Group& group, const Parameters& parameters, Target& target, Monitor& monitor,
                const StaleTables& stale, Intake& intake, std::stop_token stop);

  // Goes on from `first`, or else from the reader's next record, to the end of that transaction.
  Outcome apply(trail::Reader& reader, const trail::Record* first, std::uint64_t from, bool exact);
  const Commit& last() const { return last_; }

 private:
  struct Attempt;

  const Group& group_;
  const Parameters& parameters_;
  Target& target_;
  Monitor& monitor_;
  const StaleTables& stale_;
  Intake& intake_;
  std::stop_token stop_;
  std::unique_ptr<IndexBuilds> index_builds_;
  std::unique_ptr<SchemaSession> session_;
  Commit last_;
};

}  // namespace cairn::replicat
