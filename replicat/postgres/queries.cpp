#include "replicat/postgres/queries.h"

#include "common/postgres/sql.h"
#include "common/postgres/types.h"
#include "common/text.h"

namespace cairn::replicat {
namespace {

using mapping::Query;

bool is_in_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0; }

// A ? is an operator of jsonb too, so it stands for a parameter only in a query that names none.
std::string with_numbers(const Query& query, bool by_position) {
  const std::string& text = query.text;
  std::string sql;
  std::size_t positional = 0;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    const char c = text[at];
    std::size_t place = query.parameters.size();
    end = at + (text.compare(at, 2, "::") == 0 ? 2 : 1);
    if (c == '\'' || c == '"') {
      end = std::min(text.find(c, end), text.size() - 1) + 1;
    } else if (c == '?' && by_position) {
      place = positional++;
    } else if (c == ':' && end == at + 1) {
      end = std::find_if_not(text.data() + end, text.data() + text.size(), is_in_name) - text.data();
      place =
          std::ranges::find(query.parameters, lower(text.substr(at + 1, end - at - 1)), &mapping::Assignment::name) -
          query.parameters.begin();
    }
    sql += place < query.parameters.size() ? fmt::format("${}", place + 1) : text.substr(at, end - at);
  }
  return sql;
}

// A procedure's OUT parameters have to be given too.
std::string call_sql(postgres::Connection& connection, const Query& query) {
  const auto routine = connection.query(R"(
      select oid::regproc, prokind = 'p', (select string_agg(format('%I => null', name), ', ')
                                           from unnest(proargnames, proargmodes) a (name, mode) where mode = 'o')
      from pg_catalog.pg_proc where oid = $1::regproc)",
                                        {query.text});
  const auto found = routine.front();
  std::vector<std::string> arguments;
  arguments.reserve(query.parameters.size() + 1);
  for (const mapping::Assignment& parameter : query.parameters)
    arguments.push_back(fmt::format("{} => ${}", postgres::identifier(parameter.name), arguments.size() + 1));
  if (found.flag(1) && !found.null(2)) arguments.push_back(found.text(2));
  return fmt::format("{} {}({})", found.flag(1) ? "call" : "select * from", found.text(0), fmt::join(arguments, ", "));
}

}  // namespace

std::string query_sql(postgres::Connection& connection, const Query& query) {
  if (query.is_routine) return call_sql(connection, query);
  const std::string by_name = with_numbers(query, false);
  return by_name != query.text ? by_name : with_numbers(query, true);
}

std::vector<const char*> query_parameters(std::span<const mapping::Datum> values) {
  std::vector<const char*> texts;
  texts.reserve(values.size());
  for (const mapping::Datum& value : values) texts.push_back(value.present() ? value.text.c_str() : nullptr);
  return texts;
}

mapping::QueryRow first_row(const postgres::Result& result) {
  mapping::QueryRow row;
  for (int column = 0; !result.empty() && column < PQnfields(result.get()); ++column) {
    const auto first = result.front();
    row.emplace_back(PQfname(result.get(), column),
                     first.null(column)
                         ? mapping::Datum{}
                         : mapping::Datum::of(first.text(column), postgres::kind_of(PQftype(result.get(), column))));
  }
  return row;
}

}  // namespace cairn::replicat
