#include "replicat/postgres/statements.h"

#include <fmt/format.h>

#include "common/postgres/sql.h"
#include "common/text.h"
#include "replicat/postgres/catalog.h"
#include "replicat/postgres/owner.h"

namespace cairn::replicat {
namespace {

using postgres::identifier;
using Parts = std::vector<std::string>;

// Enough to make rendering a whole keyless row as text rare.
constexpr std::size_t kPrefilterColumns = 4;

std::string joined(const Parts& parts, std::string_view separator = ", ") {
  return fmt::format("{}", fmt::join(parts, separator));
}

class Builder {
 public:
  explicit Builder(const Shape& shape)
      : shape_(shape),
        route_(*shape.route),
        table_(postgres_table(route_)),
        reference_(table_reference(route_)),
        written_(written_columns(shape)),
        matched_(written_) {
    if (route_.source->full_images)
      std::erase_if(matched_, [&](std::size_t column) { return !route_.source->columns[column].logged; });
  }

  RowStatement build() {
    std::string sql;
    switch (shape_.verb) {
      case Verb::insert: sql = insert(); break;
      case Verb::copy: sql = copy(); break;
      case Verb::update: sql = update(); break;
      case Verb::replace: sql = replace(); break;
      case Verb::remove: sql = shape_.many && route_.key.empty() ? remove_keyless() : remove(); break;
      case Verb::find: sql = find(); break;
    }
    if (!table_.run_as.empty()) {
      Parts arguments;
      for (const Slot& slot : slots_)
        arguments.push_back(
            fmt::format("${}::{}{}::text", arguments.size() + 1, slot.wire->name, shape_.many ? "[]" : ""));
      sql = as_owner(table_.run_as, sql, fmt::format("array[{}]::text[]", joined(arguments)));
    }
    return {std::move(sql), std::move(slots_)};
  }

 private:
  const PostgresColumn& details(std::size_t column) const { return table_.details[route_.columns[column]]; }
  std::string name(std::size_t column) const { return identifier(route_.target_column(column).name); }
  std::string parameter(std::size_t number) const {
    return table_.run_as.empty() ? fmt::format("${}", number) : fmt::format("$1[{}]", number);
  }
  bool assigned(std::size_t column) const { return shape_.assigned[column] == '1'; }

  // Operators on enums and the like do not accept a domain over them.
  std::string stored(std::size_t column) const {
    return "t." + name(column) + (details(column).is_domain ? "::" + details(column).base_type : "");
  }

  std::vector<Slot>::iterator find_slot(std::size_t column, bool from_before) {
    return std::ranges::find_if(
        slots_, [&](const Slot& known) { return known.column == column && known.from_before == from_before; });
  }

  // The cast is to the base type, since an explicit cast to varchar(n) would cut the value where assignment refuses it.
  std::string value(std::size_t column, bool from_before) {
    auto slot = find_slot(column, from_before);
    if (slot == slots_.end()) slot = slots_.insert(slot, {column, from_before, &wire_type(route_, column)});
    const auto number = slot - slots_.begin() + 1;
    const bool cast = slot->wire->name != route_.target_column(column).type.name;
    return (shape_.many ? fmt::format("u.v{}", number) : fmt::format("{}::{}", parameter(number), slot->wire->name)) +
           (cast ? "::" + details(column).base_type : "");
  }

  // Call it last, when all slots are known. In a select list, unnest streams its rows instead of storing them.
  std::string arrays() const {
    Parts columns;
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      columns.push_back(fmt::format("unnest({}::{}[]) as v{}", parameter(i + 1), slots_[i].wire->name, i + 1));
    }
    if (shape_.verb == Verb::find) {
      columns.push_back(fmt::format("generate_subscripts($1::{}[], 1) as place", slots_.front().wire->name));
    }
    return fmt::format("(select {})", joined(columns));
  }

  std::string with_arrays(std::string_view keyword) const {
    return shape_.many ? fmt::format(" {} {} u", keyword, arrays()) : "";
  }

  std::string column_list() const {
    Parts names;
    for (const std::size_t column : written_) names.push_back(name(column));
    return joined(names);
  }

  std::string insert() {
    if (written_.empty()) return fmt::format("insert into {} default values", identifier(table_.name));
    Parts values;
    for (const std::size_t column : written_) values.push_back(value(column, false));
    return fmt::format("insert into {} ({}) overriding system value select {}{}", identifier(table_.name),
                       column_list(), joined(values), with_arrays("from"));
  }

  std::string copy() {
    for (const std::size_t column : written_) value(column, false);
    return fmt::format("copy {} ({}) from stdin{}", identifier(table_.name), column_list(),
                       RowEncoder::can_copy_binary(route_, slots_) ? " (format binary)" : "");
  }

  std::string update() {
    Parts assignments;
    for (const std::size_t column : written_) {
      if (assigned(column) && !route_.target_column(column).immutable) {
        assignments.push_back(fmt::format("{} = {}", name(column), value(column, false)));
      }
    }
    std::string condition = match();
    if (const std::string same = immutables_stay(); !same.empty()) condition += " and " + same;
    if (assignments.empty()) {
      return fmt::format("select from {} t{} where {}", reference_, with_arrays(","), condition);
    }
    return fmt::format("update {} t set {}{} where {}", reference_, joined(assignments), with_arrays("from"),
                       condition);
  }

  // GENERATED ALWAYS AS IDENTITY cannot be assigned. Values that the source did not send come from the old row.
  std::string replace() {
    Parts names;
    Parts values;
    for (std::size_t place = 0; place < table_.columns.size(); ++place) {
      if (table_.columns[place].generated) continue;
      const std::size_t column = std::ranges::find(route_.columns, place) - route_.columns.begin();
      names.push_back(identifier(table_.columns[place].name));
      values.push_back(column < route_.columns.size() && assigned(column) ? value(column, false)
                                                                          : "gone." + names.back());
    }
    const std::string condition = match();
    return fmt::format(
        "with gone as (delete from {} t where {} and not ({}) returning t.*)"
        " insert into {} ({}) overriding system value select {} from gone",
        reference_, condition, immutables_stay(), identifier(table_.name), joined(names), joined(values));
  }

  std::string remove() {
    const std::string condition = match();
    return fmt::format("delete from {} t{} where {}", reference_, with_arrays("using"), condition);
  }

  std::string find() {
    const std::string condition = match_key();
    return fmt::format("select u.place, {} from {} t, {} u where {}",
                       table_.partitioned ? "(t.tableoid, t.ctid)" : "t.ctid", reference_, arrays(), condition);
  }

  std::string immutables_stay() {
    Parts terms;
    for (const std::size_t column : written_) {
      if (assigned(column) && route_.target_column(column).immutable) {
        terms.push_back(fmt::format("t.{} = {}", name(column), value(column, false)));
      }
    }
    return joined(terms, " and ");
  }

  std::string match() {
    if (shape_.dense) return match_range();
    return route_.key.empty() ? match_one_copy() : match_key();
  }

  std::string match_range() {
    const std::size_t column = route_.key.front();
    const std::string old_value = value(column, true);
    const auto slot = find_slot(column, true);
    return fmt::format(
        "{0} = {1} and {0} between (select min(k::int8) from unnest({2}::{3}[]) k) and (select max(k::int8) from "
        "unnest({2}::{3}[]) k)",
        stored(column), old_value, parameter(slot - slots_.begin() + 1), slot->wire->name);
  }

  // "= any (array[x])" can use an index but cannot be a merge or hash condition. So the only plan without a
  // sequential scan is one probe per row, even if the table was analyzed while it was tiny.
  std::string match_key() {
    Parts terms;
    for (const std::size_t column : route_.key) {
      const std::string old_value = value(column, true);
      const bool probe = shape_.many && !details(column).is_array;
      std::string term = fmt::format("{} {} {}", stored(column), details(column).equals,
                                     probe ? fmt::format("any (array[{}])", old_value) : old_value);
      if (route_.target_column(column).nullable) {
        term = fmt::format("({} or t.{} is null and {} is null)", term, name(column), old_value);
      }
      terms.push_back(std::move(term));
    }
    return joined(terms, " and ");
  }

  // Some types have no equality, and for others it is looser than sameness. Their text is exact.
  std::string stored_image() const {
    Parts values;
    for (const std::size_t column : matched_) values.push_back("t." + name(column));
    return fmt::format("row({})::text collate \"C\"", joined(values));
  }

  std::string declared_value(std::size_t column) { return value(column, true) + "::" + details(column).declared_type; }

  std::string wanted_image() {
    Parts values;
    for (const std::size_t column : matched_) values.push_back(declared_value(column));
    return fmt::format("row({})::text collate \"C\"", joined(values));
  }

  // Cheap comparisons that spare most rows the text, and let an index serve.
  std::string prefilter() {
    constexpr TypeKind kPlain[] = {TypeKind::integer, TypeKind::uuid, TypeKind::timestamp, TypeKind::timestamp_tz,
                                   TypeKind::text,    TypeKind::date, TypeKind::decimal};
    std::string terms;
    std::size_t nullable_used = 0;
    for (const std::size_t column : matched_) {
      const TargetColumn& target = route_.target_column(column);
      if (!contains(kPlain, target.type.kind)) continue;
      if ((target.nullable || shape_.many) && ++nullable_used > kPrefilterColumns) continue;
      const std::string test =
          shape_.many ? fmt::format("in (select {} from u)", declared_value(column)) : "= " + declared_value(column);
      terms += target.nullable || shape_.many ? fmt::format("(t.{0} is null or t.{0} {1}) and ", name(column), test)
                                              : fmt::format("t.{} {} and ", name(column), test);
    }
    return terms;
  }

  std::string match_one_copy() {
    const std::string cheap = prefilter();
    return fmt::format("(t.tableoid, t.ctid) = (select t.tableoid, t.ctid from {} t where {}{} = {} limit 1)",
                       reference_, cheap, stored_image(), wanted_image());
  }

  // One scan finds, for each distinct row, as many copies as are to go.
  std::string remove_keyless() {
    const std::string wanted = wanted_image();
    const std::string cheap = prefilter();
    return fmt::format(
        "with u as materialized {0},"
        " wanted as (select {1} as image, count(*) as copies, row_number() over () as id from u group by 1),"
        " found as materialized (select part, tid from ("
        "select t.tableoid as part, t.ctid as tid, w.copies, row_number() over (partition by w.id) as copy"
        " from {2} t, wanted w where {3}{4} = w.image) numbered where copy <= copies)"
        " delete from {2} t where t.ctid = any (array(select tid from found))"
        " and (t.tableoid, t.ctid) in (select part, tid from found)",
        arrays(), wanted, reference_, cheap, stored_image());
  }

  const Shape& shape_;
  const Route& route_;
  const PostgresTable& table_;
  std::string reference_;
  std::vector<std::size_t> written_;
  std::vector<std::size_t> matched_;  // those that find a keyless row
  std::vector<Slot> slots_;
};

}  // namespace

std::vector<std::size_t> written_columns(const Shape& shape) {
  const bool omits = (shape.verb == Verb::insert || shape.verb == Verb::copy) && !shape.assigned.empty();
  std::vector<std::size_t> written;
  for (std::size_t column = 0; column < shape.route->columns.size(); ++column) {
    if (!shape.route->target_column(column).generated && (!omits || shape.assigned[column] == '1'))
      written.push_back(column);
  }
  return written;
}

RowStatement build_statement(const Shape& shape) { return Builder(shape).build(); }

std::string table_reference(const Route& route) {
  return (postgres_table(route).partitioned ? "" : "only ") + identifier(route.target->name);
}

}  // namespace cairn::replicat
