// Sends statements without waiting for each, and checks every result and row count when it is flushed.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "common/postgres/connection.h"
#include "replicat/postgres/encoding.h"
#include "replicat/rejection.h"

namespace cairn::replicat {

// It must outlive the flush after its last use.
struct Prepared {
  std::string sql;
  std::string name;  // empty until the server has it
};

struct Expectation {
  const Route* route = nullptr;
  const RoutedChange* change = nullptr;
  std::optional<std::uint64_t> rows;
  bool counts_with_next = false;  // its rows and the next statement's are checked together
};

class Pipeline {
 public:
  explicit Pipeline(postgres::Connection& connection) : connection_(connection) {}

  void run(Prepared& statement, const BoundValues& values = {}, const Expectation& expectation = {});
  // Planned for this execution alone.
  void run_once(const Prepared& statement, const BoundValues& values, const Expectation& expectation);
  // Its parameters are text, and null for NULL. `result` is set by the next flush.
  void ask(Prepared& statement, const std::vector<const char*>& parameters, postgres::Result& result);
  // Throws for the first statement that failed or affected the wrong number of rows.
  void flush();

  // Flushes, then leaves the connection ready for ordinary calls.
  postgres::Connection& direct();
  postgres::Result fetch(const std::string& sql, const BoundValues& values, const Expectation& expectation);
  // `fill` appends the next piece of data, and returns false with the last.
  void copy(const std::string& sql, const Expectation& expectation, const std::function<bool(std::string&)>& fill);

 private:
  struct Pending {
    const Prepared* statement;
    Prepared* preparing;
    Expectation expectation;
    postgres::Result* result = nullptr;
  };

  postgres::SilenceWatch::Waiting enter();
  void prepare(Prepared& statement, const Expectation& expectation);
  void sent(int outcome, const Pending& pending);
  const int* binary_formats(const BoundValues& values);
  void check(const postgres::Result& result, std::string_view sql, const Expectation& expectation);

  postgres::Connection& connection_;
  std::vector<Pending> pending_;
  std::vector<int> formats_;
  std::uint64_t prepared_ = 0;
  std::uint64_t carried_rows_ = 0;
};

}  // namespace cairn::replicat
