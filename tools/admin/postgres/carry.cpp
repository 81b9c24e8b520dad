#include "tools/admin/postgres/carry.h"

#include "common/postgres/sequences.h"
#include "common/postgres/sql.h"
#include "common/text.h"
#include "replicat/mapping.h"

namespace cairn::admin {
namespace {

constexpr std::int64_t kPartBytes = 4 << 20;
// Each takes a lock, and the server's lock table is small.
constexpr std::size_t kObjectsPerTransaction = 200;

// Only a superuser may read pg_largeobject itself.
constexpr const char* kFingerprints = R"(
select m.oid, (
  with recursive part (number, size, hash) as (
    select 0::int8, {0}, 0::int8
    union all select number + 1, length(bytes), hash_record_extended(row(bytes), hash)
    from part, lo_get(m.oid, number * {0}, {0}) bytes where size = {0})
  select hash from part order by number desc limit 1), concat(lomowner::regrole, ' ', lomacl, ' ', obj_description(m.oid, 'pg_largeobject'))
from pg_largeobject_metadata m)";

constexpr const char* kViewsInOrder = R"(
with recursive reads (top, relation, depth) as (
  select oid, oid, 0 from pg_class where relkind = 'm' and oid::regclass::text = any ({})
  union select top, refobjid, depth + 1 from reads join pg_rewrite r on ev_class = relation and ev_type = '1'
    join pg_depend on classid = r.tableoid and objid = r.oid and refclassid = 'pg_class'::regclass and refobjid <> relation
  where depth < 100)
select top::regclass from reads group by top order by max(depth))";

}  // namespace

std::size_t carry_sequences(Databases& both, const FlowEnds& ends) {
  auto chosen = postgres::choose_sequences(both.source, ends.capture.tables);
  const auto on_target = [&](const TableName& name) {
    const auto mapped = name.table.empty() ? std::nullopt : replicat::mapped_name(ends.apply, name);
    return mapped ? postgres::literal(postgres::identifier(*mapped)) : "null::text";
  };
  std::vector<std::string> rows;
  for (const SequenceValue& sequence : postgres::read_sequences(both.source, chosen.readable)) {
    const auto& [table, column] = chosen.columns[sequence.name];
    rows.push_back(fmt::format("({}, {}, {}, '{}'::int8, {})", on_target(sequence.name), on_target(table),
                               postgres::literal(column), sequence.value, sequence.issued));
  }
  if (rows.empty()) return 0;
  // In a table that was made by hand, the column's own sequence may have another name.
  return both.target
      .execute(fmt::format(R"(
      select count(setval(seqrelid, value, issued)) from (values {}) v (name, relation, attribute, value, issued), pg_sequence
      where seqrelid = coalesce(to_regclass(name), (
        select pg_get_serial_sequence(relation, attribute)::regclass from pg_attribute
        where attrelid = to_regclass(relation) and attname = attribute)))",
                           fmt::join(rows, ",")))
      .front()
      .number(0);
}

std::size_t refresh_materialized_views(postgres::Connection& source, const Endpoint& target,
                                       const std::stop_token& stop) {
  const auto filled =
      source.execute("select oid::regclass from pg_class where relkind = 'm' and relispopulated").first_column();
  if (filled.empty()) return 0;
  postgres::Connection connection(target, "cairn");
  const std::stop_callback on_stop(stop, [&] { connection.interrupt(); });
  const auto views = connection.execute(fmt::format(kViewsInOrder, postgres::text_array(filled))).first_column();
  // Their rows can depend on the settings that the application has.
  connection.execute(
      "reset search_path; reset timezone; reset datestyle; reset intervalstyle; reset lc_monetary; reset row_security");
  for (const std::string& view : views) connection.execute("refresh materialized view " + view);
  return views.size();
}

std::vector<Error> lacks_for_large_objects(postgres::Connection& connection, Side side) {
  std::vector<Error> lacks;
  const std::string login = display_name(connection.user());
  for (const auto row : connection.execute("select distinct lomowner::regrole::text from pg_largeobject_metadata where "
                                           "not pg_has_role(lomowner, 'usage')")) {
    lacks.emplace_back(
        kPrivilege,
        fmt::format("role {} may not carry the large objects of {} on the {}", login, row.text(0), side_name(side)), "",
        fmt::format("As a superuser, run: GRANT {} TO {};", row.text(0), login));
  }
  return lacks;
}

LargeObjects::LargeObjects(Databases& both, bool was_equal)
    : both_(both),
      deletes_(was_equal),
      on_target_(read(both.target)),
      roles_(both.target.execute("select rolname from pg_roles").first_column()),
      owners_(both.target.execute("select rolname from pg_roles where pg_has_role(oid, 'usage')").first_column()) {}

LargeObjects::Fingerprints LargeObjects::read(postgres::Connection& connection) {
  Fingerprints found;
  for (const auto row : connection.execute(fmt::format(kFingerprints, kPartBytes)))
    found[row.number(0)] = {row.number(1), row.text(2)};
  return found;
}

std::size_t LargeObjects::carry(bool rehearses) {
  postgres::Transaction reading(both_.source, "begin isolation level repeatable read read only");
  Fingerprints on_source = read(both_.source);
  std::vector<std::int64_t> differing;
  for (const auto& [object, fingerprint] : on_source) {
    if (const auto known = on_target_.find(object); known == on_target_.end() || known->second != fingerprint)
      differing.push_back(object);
  }
  for (const auto& [object, fingerprint] : on_target_) {
    if (deletes_ && !on_source.contains(object)) differing.push_back(object);
  }
  for (std::size_t first = 0; first < differing.size() && !rehearses; first += kObjectsPerTransaction) {
    postgres::Transaction writing(both_.target);
    for (std::size_t i = first; i < std::min(differing.size(), first + kObjectsPerTransaction); ++i) {
      both_.target.execute(
          fmt::format("select lo_unlink(oid) from pg_largeobject_metadata where oid = {}", differing[i]));
      if (on_source.contains(differing[i])) copy(differing[i]);
    }
    writing.commit();
  }
  on_target_ = std::move(on_source);
  deletes_ = true;  // the target's own are forgotten now
  return differing.size();
}

void LargeObjects::copy(std::int64_t object) {
  both_.target.execute(fmt::format("select lo_create({})", object));
  for (std::int64_t offset = 0, size = kPartBytes; size == kPartBytes; offset += size) {
    const auto part = both_.source.execute(
        fmt::format("select bytes, length(bytes) from lo_get({}, {}, {}) bytes", object, offset, kPartBytes));
    size = part.front().number(1);
    both_.target.query(fmt::format("select lo_put({}, {}, $1)", object, offset), {part.front().text(0)});
  }
  const auto rights = both_.source.execute(fmt::format(R"(
      select pg_get_userbyid(lomowner), grantee = 0, pg_get_userbyid(grantee), privilege_type, is_grantable,
             quote_nullable(obj_description(oid, 'pg_largeobject'))
      from pg_largeobject_metadata left join aclexplode(lomacl) on true where oid = {})",
                                                       object));
  std::string statements = fmt::format("comment on large object {} is {};", object, rights.front().text(5));
  if (contains(owners_, rights.front().text(0))) {
    statements +=
        fmt::format("alter large object {} owner to {};", object, postgres::identifier(rights.front().text(0)));
  }
  for (const auto row : rights) {
    if (row.null(3) || !(row.flag(1) || contains(roles_, row.text(2)))) continue;
    statements += fmt::format("grant {} on large object {} to {}{};", row.text(3), object,
                              row.flag(1) ? "public" : postgres::identifier(row.text(2)),
                              row.flag(4) ? " with grant option" : "");
  }
  both_.target.execute(statements);
}

}  // namespace cairn::admin
