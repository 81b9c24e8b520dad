#include "replicat/postgres/owner.h"

#include <fmt/format.h>
#include <xxhash.h>

#include "common/postgres/sql.h"

namespace cairn::replicat {
namespace {

constexpr std::string_view kBody =
    "declare affected int8; begin execute $2 using $1; get diagnostics affected = row_count; return affected; end";

std::string runner_of(const std::string& owner) {
  return fmt::format("pg_temp.as_{:x}", XXH3_64bits(owner.data(), owner.size()));
}

}  // namespace

std::string create_runner_sql(const std::string& owner) {
  return fmt::format(
      "create or replace function {0}(text[], text) returns int8 language plpgsql security definer as {1};"
      "alter function {0}(text[], text) owner to {2}",
      runner_of(owner), postgres::literal(kBody), postgres::identifier(owner));
}

// The owner could have altered the function last time, or can change the search path this time.
std::string as_owner(const std::string& owner, const std::string& sql, const std::string& arguments) {
  return fmt::format(
      "select from (select {0}({1}, {2}) as affected, set_config('search_path', 'pg_catalog, pg_temp', false) from "
      "pg_proc"
      " where oid = '{0}(text[], text)'::regprocedure and 1 / (prosecdef and proowner = {3}::regrole)::int = 1 offset "
      "0) ran,"
      " generate_series(1, affected)",
      runner_of(owner), arguments, postgres::literal(sql), postgres::literal(postgres::identifier(owner)));
}

}  // namespace cairn::replicat
