#include "replicat/postgres/discards.h"

#include <fmt/core.h>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "common/postgres/sql.h"
#include "common/row_json.h"

namespace cairn::replicat {
namespace {

using postgres::identifier;

constexpr int kDiscardVersion = 1;
constexpr std::size_t kReadAtOnce = 200;

TableName discard_table(const TableName& checkpoints) { return {checkpoints.schema, checkpoints.table + "_discards"}; }

std::string own_rows(const CheckpointKey& key) {
  return fmt::format("{} where replicat_id = {}", identifier(discard_table(key.table)), key.id);
}

// Another role's Replicat may have made the table, beside a checkpoint table that they share.
bool may_have_discards(postgres::Connection& connection, const CheckpointKey& key) {
  const TableName table = discard_table(key.table);
  return postgres::table_exists(connection, table) &&
         connection.query("select has_table_privilege($1, 'select')", {identifier(table)}).front().flag(0);
}

std::string image(const TableDef& table, Row row) {
  return row.empty() ? "null" : boost::json::serialize(row_json(table, row));
}

}  // namespace

void create_discard_table(postgres::Connection& connection, const CheckpointKey& key) {
  postgres::Transaction transaction(connection);
  postgres::lock_cairn_schema(connection);
  postgres::create_missing_table(connection, discard_table(key.table), "target", R"(
      replicat_id bigint not null,
      number bigint generated always as identity,
      format_version int not null,
      discarded_at timestamptz not null default clock_timestamp(),
      transaction bigint not null,
      source_table text not null,
      target_table text not null,
      operation text not null,
      sqlstate text not null,
      message text not null,
      before json not null,
      after json not null,
      primary key (replicat_id, number))");
  transaction.commit();
}

std::string discard_sql(const TableName& checkpoint_table, std::uint64_t replicat_id) {
  return fmt::format(
      "insert into {} (replicat_id, format_version, transaction, source_table, target_table, operation, sqlstate, "
      "message,"
      " before, after) values ({}, {}, $1::text::int8, $2::text, $3::text, $4::text, $5::text, $6::text, "
      "$7::text::json,"
      " $8::text::json)",
      identifier(discard_table(checkpoint_table)), replicat_id, kDiscardVersion);
}

std::vector<std::string> discard_values(const RoutedChange& change, std::string_view state, std::string_view message) {
  const TableDef& source = *change.route->source;
  return {std::to_string(change.transaction), source.name.text(),
          change.route->target->name.text(),  std::string(operation_name(change.operation)),
          std::string(error_number(state)),   std::string(message),
          image(source, change.before),       image(source, change.after)};
}

std::uint64_t count_discards(postgres::Connection& connection, const CheckpointKey& key) {
  if (!may_have_discards(connection, key)) return 0;
  return connection.execute("select count(*) from " + own_rows(key)).front().number(0);
}

// In one snapshot, or a later number could be seen without an earlier.
void read_discards(postgres::Connection& connection, const CheckpointKey& key, std::int64_t after,
                   const std::function<void(const Discard&)>& take) {
  if (!may_have_discards(connection, key)) return;
  postgres::Transaction transaction(connection);
  connection.execute(fmt::format(
      "declare discards no scroll cursor for select format_version, number, (extract(epoch from discarded_at) * "
      "1e6)::int8,"
      " transaction, source_table, target_table, operation, sqlstate, message, before, after from {} and number > {} "
      "order by number",
      own_rows(key), after));
  while (true) {
    const auto rows = connection.execute(fmt::format("fetch {} from discards", kReadAtOnce));
    if (rows.empty()) return;
    for (const auto row : rows) {
      if (row.number(0) != kDiscardVersion) {
        throw Error(kCheckpoint, fmt::format("a discard has format version {}", row.number(0)), "",
                    "Use the newer Cairn that wrote it.");
      }
      take({row.number(1), Timestamp{row.number(2)}, static_cast<std::uint64_t>(row.number(3)), row.text(4),
            row.text(5), row.text(6), row.text(7), row.text(8), row.text(9), row.text(10)});
    }
  }
}

void forget_discards(postgres::Connection& connection, const CheckpointKey& key, std::int64_t through) {
  connection.execute(fmt::format("delete from {} and number <= {}", own_rows(key), through));
}

void erase_discards(postgres::Connection& connection, const CheckpointKey& key) {
  postgres::Transaction transaction(connection);
  postgres::lock_cairn_schema(connection);
  if (!may_have_discards(connection, key)) return;
  connection.execute("delete from " + own_rows(key));
  // Another Replicat may need it although it is empty.
  const std::string others =
      fmt::format("select from {} where replicat_id <> {} and replicat not like '%/%'", identifier(key.table), key.id);
  if (!postgres::table_exists(connection, key.table) || connection.execute(others).empty())
    postgres::drop_if_empty(connection, discard_table(key.table));
  transaction.commit();
}

}  // namespace cairn::replicat
