#include "replicat/rejection.h"

#include <fmt/format.h>

#include "common/language/error_rules.h"
#include "common/text.h"
#include "common/value_text.h"

namespace cairn::replicat {
namespace {

constexpr std::size_t kShownValueBytes = 200;
constexpr std::size_t kShownStatementBytes = 2000;

// "id = 42, region = 'eu'"
std::string describe_key(const Route& route, Row row) {
  const auto& columns = route.source->columns;
  std::vector<Value> values;
  unpack_row(row, columns.size(), values);
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!route.key.empty() && !contains(route.key, i)) continue;
    parts.push_back(display_name(columns[i].name) + " = " + display_value(columns[i], values[i], kShownValueBytes));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

Rejection reject(const Attempt& attempt, ErrorCode code, std::string_view state, std::string_view reason,
                 std::string detail, std::string hint) {
  const std::string table = attempt.route->target->name.text();
  const RoutedChange* change = attempt.change;
  if (!detail.empty()) detail += '\n';
  detail += fmt::format("Statement: {}", attempt.statement.substr(0, kShownStatementBytes));
  if (change == nullptr)
    return {{code, fmt::format("cannot apply changes to {}: {}", table, reason), detail, hint}, attempt, state};
  return {{code,
           fmt::format("cannot {} row ({}) of {}: {}", operation_name(change->operation),
                       describe_key(*attempt.route, change->locator()), table, reason),
           std::move(detail), std::move(hint)},
          attempt,
          state};
}

}  // namespace

Rejection wrong_count(const Attempt& attempt, std::uint64_t expected, std::uint64_t affected) {
  if (affected > expected) {
    return reject(attempt, kRowDuplicate, kRowIsAmbiguous, fmt::format("{} match the key", counted(affected, "row")),
                  "",
                  "Remove the extra rows from the target, or give KEYCOLS that are unique. Then start Replicat again.");
  }
  return reject(attempt, kRowMissing, kRowIsMissing,
                expected == 1 ? "the row is missing on the target" : "rows are missing", "",
                "The target no longer equals the source. Put the row back and start Replicat again, or copy the table "
                "again with: "
                "cairn reload FLOW " +
                    attempt.route->source->name.argument());
}

Rejection refused(const Attempt& attempt, const Error& cause, std::string_view state) {
  if (state == kRowIsDuplicate) {
    return reject(attempt, kRowDuplicate, state, cause.what(), cause.detail,
                  attempt.route->mirrors
                      ? "The target has a row that the source did not. Delete it there, then start Replicat again."
                      : "The MAP keeps rows that the source deletes. Add HANDLECOLLISIONS to overwrite them, or take "
                        "the unique index off a history table.");
  }
  const bool plain = cause.code == kStatementFailed;
  return reject(attempt, plain ? kChangeRejected : cause.code, state, cause.what(), cause.detail,
                plain ? "Make the target table accept what the source's does, or what a mapping makes of that, then "
                        "start Replicat again."
                      : cause.hint);
}

}  // namespace cairn::replicat
