#include "support.h"

namespace cairn::test {

// Pagila is not part of the project. CAIRN_PAGILA names a folder with its pagila-schema.sql and pagila-data.sql.
TEST_CASE("Pagila's rows arrive equal as they are loaded, updated and deleted") {
  const char* folder = std::getenv("CAIRN_PAGILA");
  if (folder == nullptr) {
    fmt::print("SKIPPED: set CAIRN_PAGILA to a folder with Pagila's schema and data.\n");
    std::exit(77);
  }
  const Pair pair;
  const auto run = [&](const sandbox::Database& database, const char* file) {
    sandbox::run_checked(database.client("psql", {"-Xq", "-v", "ON_ERROR_STOP=1", "-f", Path(folder) / file}));
  };
  run(pair.source, "pagila-schema.sql");
  run(pair.target, "pagila-schema.sql");
  pair.start();
  run(pair.source, "pagila-data.sql");
  pair.expect_equal();
  CHECK(pair.target.sql("select count(*) > 16000 from payment") == "t");
  pair.source.sql(R"(
      update film set description = upper(description), special_features = special_features || '{Extra}';
      update actor set actor_id = actor_id + 1000;
      update payment set payment_date = payment_date + interval '1 month' where payment_date < '2022-04-01';
      delete from payment where amount > 5;
      delete from rental r where not exists (select from payment p where p.rental_id = r.rental_id))");
  pair.expect_equal();
}

}  // namespace cairn::test
