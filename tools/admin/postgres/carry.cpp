#include "tools/admin/postgres/carry.h"

#include "common/log.h"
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
  select hash from part order by number desc limit 1), concat(lomowner::regrole, ' ', lomacl)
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
  const auto names = postgres::choose_sequences(both.source, ends.capture.tables).readable;
  std::vector<std::string> rows;
  for (const SequenceValue& sequence : postgres::read_sequences(both.source, names)) {
    const auto mapped = replicat::mapped_name(ends.apply, sequence.name);
    if (!mapped) continue;
    rows.push_back(fmt::format("({}, '{}'::int8, {})", postgres::literal(postgres::identifier(*mapped)), sequence.value,
                               sequence.issued));
  }
  if (rows.empty()) return 0;
  const auto lacking = both.target
                           .execute(fmt::format(R"(
      select name from (values {}) v (name, value, issued) left join pg_sequence on seqrelid = to_regclass(name)
      where setval(seqrelid, value, issued) is null)",
                                                fmt::join(rows, ",")))
                           .first_column();
  if (!lacking.empty()) log::warning("the target lacks these sequences, so they are not carried: {}", listed(lacking));
  return rows.size() - lacking.size();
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

LargeObjects::LargeObjects(Databases& both)
    : both_(both),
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
    if (!on_source.contains(object)) differing.push_back(object);
  }
  for (std::size_t first = 0; first < differing.size() && !rehearses; first += kObjectsPerTransaction) {
    postgres::Transaction writing(both_.target);
    for (std::size_t i = first; i < std::min(differing.size(), first + kObjectsPerTransaction); ++i) {
      if (on_target_.contains(differing[i])) both_.target.execute(fmt::format("select lo_unlink({})", differing[i]));
      if (on_source.contains(differing[i])) copy(differing[i]);
    }
    writing.commit();
  }
  on_target_ = std::move(on_source);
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
      select pg_get_userbyid(lomowner), grantee = 0, pg_get_userbyid(grantee), privilege_type, is_grantable
      from pg_largeobject_metadata left join aclexplode(lomacl) on true where oid = {})",
                                                       object));
  std::string statements;
  if (contains(owners_, rights.front().text(0))) {
    statements =
        fmt::format("alter large object {} owner to {};", object, postgres::identifier(rights.front().text(0)));
  }
  for (const auto row : rights) {
    if (row.null(3) || !(row.flag(1) || contains(roles_, row.text(2)))) continue;
    statements += fmt::format("grant {} on large object {} to {}{};", row.text(3), object,
                              row.flag(1) ? "public" : postgres::identifier(row.text(2)),
                              row.flag(4) ? " with grant option" : "");
  }
  if (!statements.empty()) both_.target.execute(statements);
}

}  // namespace cairn::admin
