#include "tools/admin/postgres/mapped_rows.h"

#include "common/postgres/keys.h"
#include "common/postgres/sql.h"
#include "common/text.h"
#include "extract/postgres/copy.h"
#include "replicat/postgres/catalog.h"

namespace cairn::admin {
namespace {

constexpr std::size_t kBytesPerQuery = 1 << 20;

// A cast to varchar(n) would cut a value that the target has refused.
std::string typed_columns(const replicat::Route& route, const std::vector<std::size_t>& places) {
  std::vector<std::string> columns;
  for (const std::size_t place : places) {
    const replicat::TargetColumn& column = route.target->columns[place];
    const replicat::PostgresColumn& details = replicat::postgres_table(route).details[place];
    columns.push_back(fmt::format("k.v{}::{} as {}", columns.size(),
                                  column.type.name == "varchar" ? details.base_type : details.declared_type,
                                  postgres::identifier(column.name)));
  }
  return fmt::format("{}", fmt::join(columns, ", "));
}

}  // namespace

std::vector<std::size_t> route_columns(const replicat::Route& route, std::vector<std::size_t> places) {
  for (std::size_t& place : places) place = std::ranges::find(route.columns, place) - route.columns.begin();
  return places;
}

void read_mapped_rows(postgres::Connection& source, const Feed& feed, const std::vector<std::size_t>& target_columns,
                      const std::string& condition, const std::function<void(const std::string&)>& take) {
  const replicat::Route& route = *feed.route;
  const std::vector<std::size_t> columns = route_columns(route, target_columns);
  postgres::TextRows rows(columns.size());
  const auto flush = [&] {
    take(fmt::format("(select {} from {} k offset 0) t where true", typed_columns(route, target_columns),
                     rows.take_relation()));
  };
  std::array<mapping::Workspace, 2> workspaces;
  std::vector<Value> values;
  extract::copy_rows(source, feed.source->def, condition, [&](std::optional<Row> row) {
    if (feed.form->reshape) row = feed.form->reshape->sketch(*row, workspaces[0]);
    if (row && route.reshape) row = route.reshape->sketch(*row, workspaces[1]);
    if (!row) return;
    unpack_row(*row, route.columns.size(), values);
    for (std::size_t i = 0; i < columns.size(); ++i) rows.add(i, values[columns[i]]);
    if (rows.bytes() > kBytesPerQuery) flush();
  });
  if (rows.bytes() > 0) flush();
}

std::string within_shares(std::span<const Feed> feeds) {
  std::vector<std::string> shares;
  std::vector<Value> values;
  for (const Feed& feed : feeds) {
    const replicat::Route& route = *feed.route;
    if (route.share.empty()) return "";
    unpack_row(route.share, route.columns.size(), values);
    std::string& share = shares.emplace_back("true");
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i].present())
        share += fmt::format(" and t.{} = {}", postgres::identifier(route.target_column(i).name),
                             postgres::literal(values[i].bytes));
    }
  }
  return fmt::format(" and ({})", fmt::join(shares, " or "));
}

}  // namespace cairn::admin
