#include "common/postgres/sequences.h"

#include <fmt/format.h>

#include "common/postgres/sql.h"

namespace cairn::postgres {
namespace {

// Planning a long union takes time that grows with its square.
constexpr std::size_t kSequencesPerQuery = 50;

constexpr const char* kSequences = R"(
with users (sequence, relation, number) as (
  select objid, refobjid, refobjsubid from pg_depend
  where classid = 'pg_class'::regclass and refclassid = classid and deptype in ('a', 'i')
  union select refobjid, adrelid, adnum from pg_depend join pg_attrdef d on d.oid = objid
  where classid = 'pg_attrdef'::regclass and refclassid = 'pg_class'::regclass)
select n.nspname, s.relname, coalesce(un.nspname, n.nspname), coalesce(u.relname, s.relname),
       has_schema_privilege(n.oid, 'usage') and has_table_privilege(s.oid, 'select'),
       (select attname from pg_attribute where attrelid = relation and attnum = number and not u.relispartition)
from pg_class s join pg_namespace n on n.oid = s.relnamespace left join users on sequence = s.oid
  left join pg_class u on u.oid = relation left join pg_namespace un on un.oid = u.relnamespace
where s.relkind = 'S' and s.relpersistence <> 't' and n.nspname <> 'cairn' and not exists (
  select from pg_depend where classid = 'pg_class'::regclass and objid = s.oid and deptype = 'e'))";

}  // namespace

ChosenSequences choose_sequences(Connection& connection, const TableSelection& tables) {
  std::map<TableName, bool> readable;
  ChosenSequences chosen;
  for (const auto row : connection.execute(kSequences)) {
    const TableName sequence{row.text(0), row.text(1)};
    const TableName user{row.text(2), row.text(3)};
    if (!tables.contains({.name = user})) continue;
    readable[sequence] = row.flag(4);
    if (!row.null(5)) chosen.columns[sequence] = {user, row.text(5)};
  }
  for (const auto& [name, may_read] : readable) (may_read ? chosen.readable : chosen.unreadable).push_back(name);
  return chosen;
}

std::vector<SequenceValue> read_sequences(Connection& connection, std::span<const TableName> names) {
  std::vector<SequenceValue> values(names.size());
  for (std::size_t first = 0; first < names.size(); first += kSequencesPerQuery) {
    std::vector<std::string> parts;
    for (std::size_t i = first; i < std::min(names.size(), first + kSequencesPerQuery); ++i) {
      parts.push_back(fmt::format("select {}, last_value, is_called from {}", i, identifier(names[i])));
    }
    for (const auto row : connection.execute(fmt::format("{}", fmt::join(parts, " union all ")))) {
      values[row.number(0)] = {names[row.number(0)], row.number(1), row.flag(2)};
    }
  }
  return values;
}

}  // namespace cairn::postgres
