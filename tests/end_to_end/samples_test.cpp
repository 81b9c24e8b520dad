// Pagila and Chinook are not part of the project. CAIRN_SAMPLES names a folder with pagila/ and chinook/ in it.
#include <boost/algorithm/string/replace.hpp>

#include "far_migration.h"

namespace cairn::test {
namespace {

std::string sample(const char* file) {
  const char* folder = std::getenv("CAIRN_SAMPLES");
  if (folder != nullptr) return read_file(Path(folder) / file);
  fmt::print("SKIPPED: set CAIRN_SAMPLES to a folder with the Pagila and Chinook sample databases.\n");
  std::exit(77);
}

Migration pagila(bool managed) {
  return {
      boost::replace_all_copy(sample("pagila/pagila-schema.sql"), "OWNER TO postgres", "OWNER TO owner") +
          sample("pagila/pagila-data.sql"),
      R"(update film set rental_duration = 1 + rental_duration % 9 where film_id = 1 + (select (random() * 999)::int);
             insert into payment (customer_id, staff_id, rental_id, amount, payment_date) values (1, 1, 1, 2.99, '2022-03-05');
             insert into actor (first_name, last_name) values ('A', 'B'))",
      managed};
}

}  // namespace

TEST_CASE("Pagila's rows arrive equal as they are loaded, updated and deleted") {
  const std::string schema = sample("pagila/pagila-schema.sql");
  const Pair pair;
  const auto run = [](const sandbox::Database& database, const std::string& script) {
    sandbox::run_checked(database.client("psql", {"-Xq", "-v", "ON_ERROR_STOP=1"}), script);
  };
  run(pair.source, schema);
  run(pair.target, schema);
  pair.start();
  run(pair.source, sample("pagila/pagila-data.sql"));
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

TEST_CASE("Pagila is migrated and rolled back") {
  const bool managed = GENERATE(false, true);
  CAPTURE(managed);
  migrate_and_return(pagila(managed));
}

TEST_CASE("Pagila is migrated between two deployments, through cuts, delay and kills") {
  const bool pulls = GENERATE(false, true);
  CAPTURE(pulls);
  migrate_far(pagila(false), pulls);
}

TEST_CASE("Chinook is migrated and rolled back") {
  const bool managed = GENERATE(false, true);
  CAPTURE(managed);
  const std::string script = sample("chinook/Chinook_PostgreSql.sql");
  // It begins by creating a database of its own.
  migrate_and_return(
      {"set role owner;" + script.substr(script.find('\n', script.find("\\c chinook"))),
       R"(update track set milliseconds = milliseconds + 1 where track_id = 1 + (select (random() * 3000)::int);
                         insert into invoice_line select max(invoice_line_id) + 1, 1, 1, 0.99, 1 from invoice_line;
                         delete from playlist_track where ctid = (select min(ctid) from playlist_track))",
       managed});
}

}  // namespace cairn::test
