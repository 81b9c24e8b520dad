// Reading the log from a standby, and what Cairn says of a failover. The fault harness does the failovers.
#include "support.h"

namespace cairn::test {
namespace {

using sandbox::Cluster;
using sandbox::Database;

struct WithStandby {
  WithStandby() { pair.source.sql("create table t (id serial primary key); insert into t default values"); }

  std::string both_hosts(const std::string& options = "") const {
    return fmt::format("postgresql://postgres@127.0.0.1:{},127.0.0.1:{}/{}{}", standby.port(), primary.port(),
                       pair.source.name(), options);
  }
  std::string check(const std::string& source) const {
    return pair.home.attempt({"check", source, pair.target.url()}).out;
  }
  void set_on_standby(const std::string& setting) const {
    copy.sql("alter system set " + setting);
    copy.sql("select pg_reload_conf()");
  }

  Cluster primary{(require_postgres(), Cluster::Settings{})};
  Pair pair{primary, target_cluster()};
  Cluster standby{Cluster::StandbyOf{primary}, {}};
  Database copy{standby.port(), pair.source.name()};
  int version = pair.source.connect().server_version();
};

}  // namespace

TEST_CASE_METHOD(WithStandby, "check names each step towards a failover without a reload") {
  CHECK_THAT(check(copy.url()), Contains("the source is a standby") && Contains("target_session_attrs=standby"));
  const auto comes_to_say = [&](const std::string& words) {
    eventually(words, [&] { return Contains(words).match(check(both_hosts())); });
  };
  if (version < 170000) return comes_to_say("only from PostgreSQL 17 on");
  comes_to_say("hot_standby_feedback");
  set_on_standby("hot_standby_feedback = on");
  comes_to_say("sync_replication_slots");
  set_on_standby("sync_replication_slots = on");
  comes_to_say("add standby to synchronized_standby_slots");
  pair.source.sql("alter system set synchronized_standby_slots = 'standby'");
  pair.source.sql("select pg_reload_conf()");
  eventually("there is no risk", [&] { return !Contains("failover").match(check(both_hosts())); });

  // What the standby lacks must not reach the trail, not even through the bulk read's second slot.
  pair.home.cairn({"start", "flow", both_hosts(), pair.target.url()});
  pair.wait();
  pair.home.cairn({"stop", "flow"});
  pair.source.sql("insert into t select generate_series(10, 100000)");
  eventually("the standby has it", [&] { return copy.sql("select count(*) > 1 from t") == "t"; });
  standby.stop();
  pair.source.sql("insert into t select generate_series(100001, 200000)");
  pair.home.cairn({"start", "flow"});
  eventually("that has arrived", [&] { return pair.target.sql("select count(*) > 1 from t") == "t"; });
  CHECK(pair.home.attempt({"wait", "flow", "--timeout", "2"}).status == 1);
  CHECK(pair.target.sql("select max(id) from t") == "100000");
  standby.start();
  pair.expect_equal();
}

TEST_CASE_METHOD(WithStandby, "the log is read from a standby, across its restart and its promotion") {
  const std::string source = both_hosts("?target_session_attrs=standby");
  if (version < 160000) {
    CHECK_THAT(check(source), Contains("only from PostgreSQL 16 on"));
    return;
  }
  CHECK_THAT(check(source), Contains("OBSTACLE") && Contains("hot_standby_feedback"));
  set_on_standby("hot_standby_feedback = on");
  eventually("it is ready", [&] { return Contains("Ready").match(check(source)); });
  pair.home.cairn({"start", "flow", source, pair.target.url()});
  pair.source.sql("alter table t add v int default 3; insert into t default values");
  pair.expect_equal();
  const std::string slots = "select count(*) from pg_replication_slots where slot_type = 'logical' and not temporary";
  CHECK(pair.source.sql(slots) == "0");
  CHECK(copy.sql(slots) == "1");

  standby.crash();
  pair.source.sql("insert into t select generate_series(1000, 200000)");
  eventually("status says why it waits",
             [&] { return Contains("standby does not answer").match(pair.home.cairn({"status"})); });
  CHECK_THAT(pair.home.attempt({"reload", "flow", "--all"}).err, Contains("standby does not answer"));
  standby.start();
  pair.expect_equal();
  CHECK_THAT(pair.home.cairn({"verify", "flow"}), Contains("equal"));

  primary.crash();
  copy.sql("select pg_promote()");
  for (int round = 0; round < 2; ++round) {
    copy.sql("insert into t default values");
    pair.wait();
    CHECK(copy.difference_from(pair.target).value_or("equal") == "equal");
    pair.home.kill("flow_ex");
    pair.home.cairn({"start", "flow"});
  }
  // Another standby, as the old primary would be when it rejoins.
  const Cluster rejoined(Cluster::StandbyOf{standby}, {});
  pair.home.cairn({"stop", "flow"});
  pair.home.shell(
      fmt::format("ALTER CREDENTIALSTORE REPLACE USER 'host=127.0.0.1,127.0.0.1 port={},{} user=postgres dbname={} "
                  "target_session_attrs=standby' ALIAS flow_source",
                  rejoined.port(), standby.port(), copy.name()));
  pair.home.cairn({"start", "flow"});
  pair.wait();
  pair.home.cairn({"remove", "flow", "--force"});
  CHECK(copy.sql(slots) == "0");
}

}  // namespace cairn::test
