#include "extract/postgres/copy.h"

#include <fmt/format.h>

#include <map>

#include "common/postgres/keys.h"
#include "common/postgres/snapshot.h"
#include "common/postgres/sql.h"
#include "common/postgres/types.h"
#include "extract/postgres/engine.h"
#include "extract/postgres/pgoutput.h"

namespace cairn::extract {
namespace {

using postgres::Connection;

// They go into the statement's text.
constexpr std::size_t kKeyBytesPerQuery = 2 << 20;

class PostgresSnapshot : public SourceSnapshot {
 public:
  PostgresSnapshot(const Endpoint& endpoint, const postgres::ExportedSnapshot& exported)
      : csn_(exported.csn()), snapshot_(endpoint, exported.name()) {}

  Csn csn() const override { return csn_; }

  std::vector<CopiedTable> tables(std::span<const TableId> ids) override {
    std::map<TableId, StoredTable> stored;
    for (StoredTable& table : snapshot_.stored(ids)) {
      if (table.rewritten) throw postgres::disturbed(table.name.text());
      stored[table.id] = std::move(table);
    }
    std::vector<CopiedTable> tables;
    for (CatalogTable& found : read_tables(snapshot_.leader(), ids)) {
      CopiedTable& table = tables.emplace_back(CopiedTable{std::move(found.table)});
      table.stored = stored.at(table.def.id);
      table.version =
          fmt::format("{} {} {}", table.stored.file, fmt::join(table.column_ids, ","), fmt::join(table.key, ","));
      for (Column& column : table.def.columns) column.encoding = binary_encoding(column.type);
      type_names_[table.def.id] = std::move(found.type_names);
    }
    return tables;
  }

  void read_blocks(unsigned worker, const CopiedTable& table, BlockRange blocks, const RowSink& sink) override {
    copy(worker, table, "", postgres::in_blocks(blocks), sink);
  }

  void read_keys(const CopiedTable& table, std::span<const Row> keys, std::span<const BlockRange> within,
                 const RowSink& sink) override {
    std::vector<postgres::KeyColumn> columns;
    for (const std::size_t place : table.key) {
      const Column& column = table.def.columns[place];
      columns.push_back({column.name, type_names_.at(table.def.id)[place], column.type.kind});
    }
    std::vector<std::string> ranges;
    for (const BlockRange& blocks : within) ranges.push_back(fmt::format("[{},{})", blocks.first, blocks.end));
    // Written so that the planner finds rows by key, and not by reading the blocks.
    const std::string place =
        within.empty()
            ? ""
            : fmt::format(" and (t.ctid::text::point)[0]::int8 <@ '{{{}}}'::int8multirange", fmt::join(ranges, ","));
    while (!keys.empty()) {
      std::size_t count = 0;
      for (std::size_t bytes = 0; count < keys.size() && bytes < kKeyBytesPerQuery;) bytes += keys[count++].size();
      copy(0, table, "set local enable_seqscan = on;", postgres::has_key_among(columns, keys.first(count)) + place,
           sink);
      keys = keys.subspan(count);
    }
  }

  void interrupt() override { snapshot_.interrupt(); }

 private:
  void copy(unsigned worker, const CopiedTable& table, const std::string& settings, const std::string& condition,
            const RowSink& sink) {
    snapshot_.read(worker, table.stored, [&](Connection& connection) {
      if (!settings.empty()) connection.execute(settings);
      copy_rows(connection, table.def, condition, sink);
    });
  }

  Csn csn_;
  postgres::Snapshot snapshot_;
  std::map<TableId, std::vector<std::string>> type_names_;
};

}  // namespace

// Always in COPY's binary format, which needs no unescaping.
void copy_rows(Connection& connection, const TableDef& table, const std::string& condition,
               const SourceSnapshot::RowSink& sink) {
  std::vector<std::string> values;
  for (const Column& column : table.columns) {
    const std::string name = "t." + postgres::identifier(column.name);
    values.push_back(column.encoding == Encoding::postgres_binary || postgres::binary_is_text(column.type)
                         ? name
                         : postgres::output_text(name));
  }
  connection.execute(fmt::format("copy (select {} from only {} t where {}) to stdout (format binary)",
                                 fmt::join(values, ", "), postgres::identifier(table.name), condition));
  std::string row;
  connection.read_binary_copy([&](ByteReader fields, int count) {
    for (reuse_buffer(row, 0); count > 0; --count) {
      const auto size = fields.fixed<std::int32_t>();
      put_value(row, size < 0 ? Value{} : Value::of(fields.take(size)));
    }
    sink(row);
  });
}

std::unique_ptr<SourceSnapshot> open_postgres_snapshot(const Endpoint& endpoint, std::chrono::milliseconds patience,
                                                       const std::stop_token& stop) {
  return std::make_unique<PostgresSnapshot>(endpoint, postgres::ExportedSnapshot(endpoint, patience, stop));
}

}  // namespace cairn::extract
