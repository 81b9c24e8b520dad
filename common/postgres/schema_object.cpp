#include "common/postgres/schema_object.h"

#include <boost/algorithm/string.hpp>

#include "common/deployment/record.h"
#include "common/postgres/types.h"
#include "common/text.h"

namespace cairn::postgres {

BOOST_DESCRIBE_STRUCT(Clause, (), (set, reset))
BOOST_DESCRIBE_STRUCT(Grant, (), (role, privilege, grantable))
BOOST_DESCRIBE_STRUCT(EnumLabel, (), (id, text))
BOOST_DESCRIBE_STRUCT(BaseType, (), (schema, name, modifier, is_enum))
BOOST_DESCRIBE_STRUCT(SchemaObject, (),
                      (catalog, id, kind, schema_id, schema, name, arguments, owner, definition, clauses, grants,
                       comment, derived, user_id, table_id, table, table_kind, depth, local, type_id, parents,
                       parent_names, ancestors, bound, unlogged, populated, followed, type, collation, base, not_null,
                       is_virtual, identity, sequence, initial, unique, valid, clustered, columns, index_id,
                       attached_to, siblings, labels, roles, fires_in_replica, uses))
BOOST_DESCRIBE_STRUCT(ObjectChange, (), (before, after, from_index))
BOOST_DESCRIBE_STRUCT(NativeChange, (), (objects, by_superuser, concurrently))

namespace {

constexpr const char* kDescribeSql =
#include "describe.sql.inc"
    ;

std::vector<DescribeQuery> split_queries() {
  std::vector<std::string> sections;
  boost::iter_split(sections, std::string(kDescribeSql), boost::first_finder("\n-- @"));
  std::vector<DescribeQuery> queries;
  const auto body = [](const std::string& section) { return section.substr(section.find('\n')); };
  for (const std::string& section : std::span(sections).subspan(2)) {
    const std::string catalog = section.substr(0, section.find('\n'));
    std::string sql = boost::replace_all_copy(body(sections[1]), "{objects}", body(section));
    boost::replace_all(sql, "{base_type}", kBaseTypeSql);
    boost::replace_all(sql, "{catalog}", catalog);
    queries.push_back({catalog, std::move(sql)});
  }
  return queries;
}

}  // namespace

bool SchemaObject::judges_any(std::span<const std::string> names) const {
  if (kind == "CONSTRAINT" ? type == "p" : kind != "INDEX" || !unique) return false;
  const std::string words = lower(definition) + ' ';
  return std::ranges::any_of(names, [&](const std::string& column) {
    const std::string word = lower(column);
    for (std::size_t at = words.find('('); (at = words.find(word, at)) != std::string::npos; ++at) {
      if (contains(std::string_view("( \""), words[at - 1]) &&
          contains(std::string_view("), \":["), words[at + word.size()]))
        return true;
    }
    return false;
  });
}

bool SchemaObject::follows_rows() const {
  if (kind == "CONSTRAINT") return type != "n" && table_kind != "d" && (type != "c" || !valid);
  return kind == "STATISTICS" || (is_part() && kind != "COLUMN");
}

std::string SchemaObject::text() const {
  const std::string what = lower(kind) + ' ';
  if (kind == "COLUMN") return what + relation().text() + '.' + display_name(name);
  if (is_part() && kind != "INDEX") return what + display_name(name) + " on " + relation().text();
  if (kind == "DEFAULT PRIVILEGES") return fmt::format("{}of {} on {}", what, display_name(owner), lower(name));
  const bool qualified = !schema.empty() && kind != "SCHEMA";
  return what + (qualified ? display_name(schema) + '.' : "") + (kind == "OPERATOR" ? name : display_name(name)) +
         arguments;
}

std::string encode(const SchemaObject& object) { return boost::json::serialize(to_sparse_json(object)); }
std::string encode(const NativeChange& change) { return boost::json::serialize(to_sparse_json(change)); }
SchemaObject decode_object(std::string_view text) { return parse_struct<SchemaObject>(text); }
NativeChange decode_native(std::string_view text) { return parse_struct<NativeChange>(text); }

const std::vector<DescribeQuery>& describe_queries() {
  static const auto queries = split_queries();
  return queries;
}

std::size_t rank_of(const SchemaObject& object) {
  return std::ranges::find(describe_queries(), object.catalog, &DescribeQuery::catalog) - describe_queries().begin();
}

std::vector<SchemaObject> describe(Connection& connection, std::string_view catalog, const std::string& ids_query) {
  const std::string& sql = std::ranges::find(describe_queries(), catalog, &DescribeQuery::catalog)->sql;
  std::vector<SchemaObject> objects;
  for (const auto row : connection.execute(boost::replace_all_copy(sql, "$1", "array(" + ids_query + ")"))) {
    objects.push_back(decode_object(row.text(0)));
  }
  return objects;
}

std::vector<SchemaObject> describe_all(Connection& connection) {
  std::vector<SchemaObject> all;
  for (const DescribeQuery& query : describe_queries()) {
    const std::string ids =
        query.catalog == "pg_attribute"
            ? "select attrelid::int8 << 16 | attnum from pg_attribute join pg_class c on c.oid = attrelid"
              " where c.oid >= 16384 and attnum > 0 and relkind in ('r', 'p', 'v', 'm', 'c') order by 1"
        : query.catalog == "pg_index" ? "select indexrelid from pg_index where indexrelid >= 16384 order by 1"
        : query.catalog == "pg_namespace"
            ? "select oid from pg_namespace order by 1"
            : fmt::format("select oid from {} where oid >= 16384 order by 1", query.catalog);
    std::ranges::move(describe(connection, query.catalog, ids), std::back_inserter(all));
  }
  return all;
}

}  // namespace cairn::postgres
