// The fence, what crosses behind it, and cutovers that do not go through.
#include <csignal>

#include "support.h"

namespace cairn::test {
namespace {

struct Application : Pair {
  Application() {
    on_both(R"(do $$begin create role app login password 'app'; create role boss login superuser password 'boss';
                          create role watcher login password 'watcher'; exception when duplicate_object then end$$)");
    source.sql("create table t (id serial primary key); grant all on t, t_id_seq to app");
  }

  static postgres::Connection as(const sandbox::Database& database, const std::string& role) {
    return {parse_endpoint(database.url(role + ':' + role)), "application"};
  }
  static bool can_write(const sandbox::Database& database, const std::string& role) {
    return error_of([&] {
             as(database, role).execute("begin read write; insert into public.t default values; commit");
           }) == "no error";
  }
  void migrate() const {
    load();
    wait();
  }
};

// A cutover that waits behind its fence for a session that cannot end, since its server process is stopped.
class StalledCutover {
 public:
  StalledCutover(const Application& pair, const std::string& max_pause)
      : session_(Application::as(pair.source, "app")) {
    ::kill(PQbackendPID(session_.get()), SIGSTOP);
    command.emplace(pair.home.command("cairn", {"cutover", "flow", "--reverse", "--max-pause", max_pause}));
    eventually("the fence is up", [&] {
      // From elsewhere, since the fence ends sessions in its own database.
      return sandbox::Database(pair.source.port(), "postgres")
                 .sql(fmt::format("select has_database_privilege('app', '{}', 'connect')", pair.source.name())) == "f";
    });
  }
  StalledCutover(const StalledCutover&) = delete;
  ~StalledCutover() {
    command.reset();
    ::kill(PQbackendPID(session_.get()), SIGCONT);
  }

  std::optional<sandbox::Child> command;

 private:
  postgres::Connection session_;
};

}  // namespace

TEST_CASE_METHOD(Application, "a target that an earlier flow has left fenced is not declared open") {
  migrate();
  home.cairn({"cutover", "flow", "--reverse"});
  home.cairn({"rollback", "flow"});
  home.cairn({"remove", "flow"});
  load({"--replace"});
  wait();
  const std::string refusal = home.attempt({"cutover", "flow"}).err;
  REQUIRE_THAT(refusal, Contains("would not take the application's writes"));
  CHECK(can_write(source, "app"));
  const std::size_t first = refusal.find("ALTER ");
  target.sql(refusal.substr(first, refusal.find(" Then GRANT") - first) + "grant connect on database " + target.name() +
             " to app");
  home.cairn({"cutover", "flow"});
  CHECK(can_write(target, "app"));
  CHECK(can_write(target, "boss"));
}

TEST_CASE_METHOD(Application, "the fence ends open sessions, keeps out new ones, and lets the operator in") {
  migrate();
  auto open = as(source, "app");
  open.execute("insert into public.t default values; commit; begin; select from public.t");
  auto watching = as(source, "watcher");
  const std::string schema = source.schema();

  source.sql("create view late as select 1");
  wait();
  target.sql("drop view late");
  const auto rehearsal = home.attempt({"cutover", "flow", "--dry-run"});
  CHECK_THAT(rehearsal.out, Contains("1 of app, 1 of watcher"));
  CHECK_THAT(rehearsal.err, Contains("the target lacks these: view public.late\n"));
  source.sql("drop view late");
  CHECK_THAT(home.attempt({"cutover", "flow", "--spare", "app"}).err, Contains("it may write to public.t"));
  CHECK(can_write(source, "app"));
  CHECK_THAT(home.cairn({"cutover", "flow", "--spare", "watcher"}),
             Contains("Sessions ended: 1 of app.") && Contains("Writes were stopped for"));

  CHECK(error_of([&] { open.execute("insert into public.t default values"); }) != "no error");
  CHECK_FALSE(can_write(source, "app"));
  CHECK_FALSE(can_write(source, "boss"));
  CHECK(error_of([&] {
          watching.execute("select");
          as(source, "watcher");
        }) == "no error");
  CHECK_THAT(error_of([&] { sandbox::run_checked(source.client("psql", {"-Xc", "delete from t"})); }),
             Contains("read-only"));
  CHECK(source.schema() == schema);
  CHECK(can_write(target, "app"));
  CHECK(target.sql("select id from t order by 1") == "1\n2\n3");
  CHECK(source.sql("select count(*) from pg_replication_slots where database = current_database()") == "0");
  CHECK_THAT(home.cairn({"cutover", "flow"}), Contains("target is open") && !Contains("Writes were stopped"));
  CHECK_THAT(home.cairn({"status", "flow"}), Contains("the source is fenced"));
  CHECK_THAT(home.attempt({"rollback", "flow"}).err, Contains("without --reverse") && Contains("--force"));

  const std::string removed = home.cairn({"remove", "flow"});
  CHECK(leftovers().empty());
  CHECK_FALSE(can_write(source, "app"));
  sandbox::run_checked(source.client("psql", {"-X", "-v", "ON_ERROR_STOP=1"}),
                       removed.substr(removed.find("there:") + 6));
  CHECK(can_write(source, "app"));
  CHECK(can_write(source, "boss"));
}

TEST_CASE_METHOD(Application, "what the log does not carry crosses with the writer, both ways") {
  source.sql(R"(
      create unlogged table cache (id serial primary key, v text unique); insert into cache (v) values ('a'), ('b');
      create materialized view base as select count(*) as n from t; create view between_them as select * from base;
      create materialized view a_top as select n * 10 as n from between_them;
      create sequence restarted; select nextval('restarted') from generate_series(1, 9);
      select lo_from_bytea(5001, 'kept'), lo_from_bytea(5002, convert_to(repeat('long', 2500000), 'UTF8'));
      grant select on large object 5001 to app)");
  migrate();
  const auto change = [](const sandbox::Database& writer, const std::string& word) {
    writer.sql(fmt::format(
        "insert into t default values; delete from cache where v = 'a'; insert into cache (v) values ('{0}');"
        "select lo_put(5002, 9000000, '{0}'), lo_from_bytea(0, '{0}'); alter sequence restarted restart 3",
        word));
  };
  const std::string state =
      R"(select (select string_agg(c::text, '' order by id) from cache c), (select last_value from cache_id_seq),
      (select (last_value, is_called) from restarted),
      (select string_agg(concat(oid, md5(lo_get(oid)), lomacl), ' ' order by oid) from pg_largeobject_metadata))";

  change(source, "there");
  home.cairn({"cutover", "flow", "--reverse"});
  CHECK(target.sql(state) == source.sql(state));
  CHECK(target.sql("select n from a_top") == "10");

  change(target, "back");
  target.sql("select lo_unlink(5001)");
  home.cairn({"rollback", "flow"});
  CHECK(source.sql(state) == target.sql(state));
  CHECK_THAT(source.sql(state), Contains("back") && !Contains("5001"));
  CHECK(source.sql("select n from a_top") == "20");
  CHECK_FALSE(can_write(target, "app"));
  CHECK(can_write(source, "app"));
  expect_equal();

  home.cairn({"cutover", "flow"});
  CHECK(can_write(target, "app"));
  CHECK_FALSE(can_write(source, "app"));
}

TEST_CASE_METHOD(Application, "a large object of the target's own outlives the cutover") {
  migrate();
  target.sql("select lo_from_bytea(7000, 'mine')");
  home.cairn({"cutover", "flow"});
  CHECK(target.sql("select encode(lo_get(7000), 'escape')") == "mine");
}

TEST_CASE_METHOD(Application, "a cutover that takes too long, or gets Ctrl-C, lifts its fence") {
  const bool interrupted = GENERATE(false, true);
  migrate();
  StalledCutover cutover(*this, interrupted ? "100" : "2");
  if (interrupted) cutover.command->signal(SIGINT);
  const auto outcome = cutover.command->finish();

  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err,
             Contains(interrupted ? "it was interrupted" : "longer than 2 s") && Contains("source takes writes again"));
  CHECK(can_write(source, "app"));
  CHECK(can_write(source, "boss"));
  expect_equal();
  CHECK(target.sql("select count(*) from pg_publication") == "0");
  CHECK_THAT(home.cairn({"status"}), !Contains("flow_back") && !Contains("fenced"));
}

TEST_CASE_METHOD(Application, "a cutover that is killed can be run again, or undone") {
  const bool goes_on = GENERATE(false, true);
  migrate();
  StalledCutover(*this, "100").command->signal(SIGKILL);
  CHECK_THAT(home.cairn({"status", "flow"}), Contains("interrupted"));
  CHECK_THAT(home.attempt({"remove", "flow"}).err, Contains("was interrupted"));
  for (const char* name : {"flow", "flow_back"})
    CHECK_THAT(home.attempt({"start", name}).err, Contains("was interrupted"));

  home.cairn(goes_on ? std::vector<std::string>{"cutover", "flow", "--reverse"}
                     : std::vector<std::string>{"rollback", "flow"});
  CHECK(can_write(goes_on ? target : source, "app"));
  expect_equal();
  CHECK(source.sql("select count(*) from t") == "1");
  if (!goes_on) return;
  CHECK_FALSE(can_write(source, "app"));
  home.cairn({"rollback", "flow"});
  CHECK(can_write(source, "app"));
}

TEST_CASE_METHOD(Application, "a cutover is refused, before any fence, while something could slip past it") {
  source.sql("create table big as select repeat('p', 1000) as pad from generate_series(1, 1000)");
  load({"--rate", "500kB", "--no-ddl"});
  CHECK_THAT(home.attempt({"cutover", "flow"}).err, Contains("still loading"));
  wait();

  source.sql("begin; insert into t default values; prepare transaction 'doubt'");
  CHECK_THAT(home.attempt({"cutover", "flow"}).err, Contains("'doubt'") && Contains("COMMIT PREPARED"));
  source.sql("commit prepared 'doubt'");
  source.sql("create table forgotten (id int)");
  CHECK_THAT(home.attempt({"cutover", "flow"}).err, Contains("does not capture public.forgotten"));
  CHECK(can_write(source, "app"));
}

TEST_CASE_METHOD(Application, "with the target gone, a forced rollback opens the source, and remove cleans it") {
  source.sql("create table keyless (v int)");
  migrate();
  home.cairn({"cutover", "flow", "--reverse"});
  home.shell("STOP flow_back_rp");
  target.sql("insert into keyless values (1), (2)");
  eventually("they are captured", [&] { return home.status("flow_back_ex").rows == 2; });
  home.cairn({"stop", "flow"});
  target.sql(
      "select pg_drop_replication_slot(slot_name) from pg_replication_slots where database = current_database()");
  target_cluster().drop_database(target.name());
  CHECK(home.attempt({"rollback", "flow"}).status == 1);

  home.cairn({"rollback", "flow", "--force"});
  CHECK(source.sql("select count(*) from keyless") == "2");
  CHECK(can_write(source, "app"));
  home.cairn({"remove", "flow"});
  target_cluster().create_database(target.name());
  CHECK(leftovers().empty());
}

}  // namespace cairn::test
