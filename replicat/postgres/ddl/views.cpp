#include "replicat/postgres/ddl/views.h"

#include <fmt/format.h>

#include "common/postgres/sql.h"
#include "replicat/postgres/ddl/objects.h"

namespace cairn::replicat {
namespace {

using postgres::SchemaObject;

// Each after those that it uses.
constexpr const char* kViews = R"(
with recursive family (oid) as (select {0}::oid union select inhrelid from family join pg_inherits on inhparent = oid),
found (view, depth) as (
  select ev_class, 1 from family join pg_attribute on attrelid = family.oid and attname = {1}
    join pg_depend on refclassid = 'pg_class'::regclass and refobjid = attrelid and refobjsubid = attnum and classid = 'pg_rewrite'::regclass
    join pg_rewrite r on r.oid = objid and ev_type = '1'
  union select ev_class, depth + 1 from found
    join pg_depend on refclassid = 'pg_class'::regclass and refobjid = view and classid = 'pg_rewrite'::regclass
    join pg_rewrite r on r.oid = objid and ev_type = '1' and ev_class <> view where depth < 100)
select view from found group by 1 order by max(depth))";

constexpr std::pair<const char*, const char*> kParts[] = {
    {"pg_class", "select {}"},
    {"pg_attribute", "select attrelid::int8 << 16 | attnum from pg_attribute where attrelid = {} and attnum > 0"},
    {"pg_index", "select indexrelid from pg_index where indrelid = {}"},
    {"pg_trigger", "select oid from pg_trigger where tgrelid = {}"},
    {"pg_rewrite", "select oid from pg_rewrite where ev_class = {}"}};

}  // namespace

void without_views_on(DdlRunner& runner, const SchemaObject& column, const std::function<void()>& action) {
  std::vector<SchemaObject> objects;
  for (const auto row : runner.connection().execute(
           fmt::format(kViews, relation_id(column.relation()), postgres::literal(column.name)))) {
    for (const auto& [catalog, ids] : kParts) {
      for (SchemaObject& object :
           postgres::describe(runner.connection(), catalog, fmt::format(fmt::runtime(ids), row.text(0)))) {
        objects.push_back(std::move(object));
      }
    }
  }
  for (auto object = objects.rbegin(); object != objects.rend(); ++object) {
    if (!object->is_part()) drop_object(runner, *object);
  }
  action();
  // Their owners and grants are the target's own, whoever owns what comes from the source.
  SchemaContext context = runner.context();
  context.owner.reset();
  DdlRunner own(runner.connection(), context, true);
  for (const SchemaObject& object : objects) {
    const postgres::ObjectChange change{std::nullopt, object};
    create_object(own, change);
    set_owner(own, change);
    set_clauses(own, change);
    set_grants_and_comment(own, change);
    if (object.kind == "MATERIALIZED VIEW" && object.populated)
      context.after_rows("REFRESH MATERIALIZED VIEW " + identity_of(object));
  }
}

}  // namespace cairn::replicat
