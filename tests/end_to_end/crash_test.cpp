// Exactly once and always consistent, whatever dies.
#include <csignal>
#include <future>
#include <random>
#include <thread>

#include "support.h"
#include "tools/admin/groups.h"

namespace cairn::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* kBalancesAgree = R"(
    select count(distinct total) = 1 from (values
      ((select sum(abalance) from pgbench_accounts)), ((select sum(tbalance) from pgbench_tellers)),
      ((select sum(bbalance) from pgbench_branches)), ((select coalesce(sum(delta), 0) from pgbench_history))) t (total))";

void create_bank(const Pair& pair) {
  for (const auto* side : {&pair.source, &pair.target}) sandbox::run_checked(side->client("pgbench", {"-iq"}));
}

}  // namespace

TEST_CASE_METHOD(Pair,
                 "kill -9 at random moments loses and repeats nothing, and a reader never sees half of anything") {
  create_bank(*this);
  start();
  add_parameters("GROUPTRANSOPS 200");
  Writers writers(source, {"-c", "3", "-R", "2000"});
  std::stop_source done;
  auto reader = std::async(std::launch::async, [&] {
    auto connection = target.connect();
    std::pair<int, int> agreed_and_not;
    for (; !done.stop_requested(); std::this_thread::sleep_for(10ms)) {
      ++(connection.execute(kBalancesAgree).front().flag(0) ? agreed_and_not.first : agreed_and_not.second);
    }
    return agreed_and_not;
  });
  const std::unique_ptr<std::stop_source, void (*)(std::stop_source*)> guard(&done,
                                                                             [](auto* stop) { stop->request_stop(); });

  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    // Larger than a batch, and streamed.
    if (round % 4 == 0) source.sql("insert into pgbench_history (delta) select g from generate_series(-3000, 3000) g");
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % 200));
    const auto victims = 1 + random() % 3;
    if ((victims & 1) != 0) home.kill("flow_ex");
    if ((victims & 2) != 0) home.kill("flow_rp");
    CHECK(home.status((victims & 1) != 0 ? "flow_ex" : "flow_rp").state == ProcessState::abended);
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % 100));
    home.cairn({"start", "flow"});
  }
  writers.stop();
  expect_equal();
  done.request_stop();
  const auto [agreed, disagreed] = reader.get();
  CHECK(agreed > 20);
  CHECK(disagreed == 0);
  CHECK(target.sql("select count(*) > 1000 from pgbench_history where aid is not null") == "t");
}

TEST_CASE_METHOD(Pair, "a large transaction that Extract dies in gives up its locks, and is applied once") {
  const bool long_outage = GENERATE(false, true);
  on_both("create table log (n int, pad text)");
  start();
  source.sql("truncate log; insert into log select g, md5(g::text) from generate_series(1, 600000) g");
  const auto trail = admin::trail_named(home.deployment(), "flow");
  eventually("it is entering the trail", [&] { return trail.mark().end.offset > 500'000; }, 60s, 200us);
  home.kill("flow_ex");
  if (trail.mark().last_transaction != 0) WARN("Extract finished the transaction before it was killed");
  if (long_outage) {
    eventually("Replicat has begun",
               [&] { return target.sql("select count(*) from pg_locks where relation = 'log'::regclass") != "0"; });
    CHECK(target.sql("set statement_timeout = '60s'; select count(*) in (0, 600000) from log") == "t");
  }
  home.cairn({"start", "flow"});
  expect_equal();
  CHECK(trail.mark().last_transaction == 1);
}

TEST_CASE("both processes ride out crashes of their servers") {
  require_postgres();
  sandbox::Cluster sources;
  sandbox::Cluster targets(sandbox::Cluster::Settings{{"wal_writer_delay", "10s"}});
  const Pair pair(sources, targets);
  pair.on_both("create table log (n int)");
  pair.start();
  for (sandbox::Cluster* victim : {&targets, &sources, &targets, &sources}) {
    pair.source.sql("do $$ begin for i in 1 .. 300 loop insert into log values (i); commit; end loop; end $$");
    victim->crash();
    victim->start();
  }
  pair.expect_equal();

  // What "wait" has reported survives a crash by itself, without Replicat's help.
  pair.source.sql("insert into log values (0)");
  pair.wait();
  pair.home.kill("flow_rp");
  targets.crash();
  targets.start();
  CHECK(pair.target.sql("select count(*) from log") == "1201");

  sources.stop();  // hangs unless Extract confirms the end of the log
  eventually("Extract says why it waits", [&] { return pair.home.status("flow_ex").problem.has_value(); });
  CHECK_THAT(pair.home.cairn({"status"}), Contains("Keeps trying"));
}

TEST_CASE_METHOD(Pair, "a second copy of a Replicat fences the first") {
  on_both("create table log (n int)");
  start();
  CHECK_THAT(sandbox::Child(home.command("cairn-replicat", {"flow_rp"})).finish().err, Contains("already running"));

  const sandbox::Home copy;
  for (const char* folder : {"dirchk", "dircrd", "dirprm"}) {
    std::filesystem::copy(home.deployment().home() / folder, copy.deployment().home() / folder);
  }
  create_directory_symlink(home.deployment().trail_folder(), copy.deployment().trail_folder());
  copy.shell("START flow_rp");
  source.sql("insert into log values (1)");
  CHECK_THAT(failure(), Contains("taken over"));
  eventually("the copy applies it", [&] { return copy.status("flow_rp").last.transaction == 1; });
  CHECK(target.sql("select count(*) from log") == "1");
}

}  // namespace cairn::test
