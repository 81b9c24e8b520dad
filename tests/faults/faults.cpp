#include "faults.h"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <csignal>

#include "tools/admin/groups.h"
#include "trail/writer.h"

namespace cairn::faults {
namespace {

using namespace std::chrono_literals;
using enum GroupKind;
using DiskFault = FaultyDisk::Fault;

const std::string kWayOut = "cairn reload flow --all";

// Each site is named by the process that connects to it.
Site& site_of(Stage& stage, GroupKind kind) { return kind == extract ? stage.source : stage.target; }
std::string group_of(GroupKind kind) { return kind == extract ? "flow_ex" : "flow_rp"; }
trail::Trail trail_of(const Stage& stage) { return admin::trail_named(stage.home.deployment(), "flow"); }

bool status_says(const Stage& stage, ErrorCode code) {
  return stage.home.attempt({"status"}).out.find(code_name(code)) != std::string::npos;
}

// A cutover starts and stops processes, so there may be none to say anything.
void await_complaint(Stage& stage, ErrorCode code) {
  if (stage.phase() == Phase::cutover) return stage.linger(1000ms);
  stage.await("status says why the flow waits", [&] { return status_says(stage, code); });
}

// Processes.

template <GroupKind kKind>
void kill(Stage& stage) {
  for (const std::string& group : stage.groups(kKind)) stage.home.kill(group);
  stage.linger(1000ms);
  stage.restart();
}

std::vector<int> suspend(Stage& stage, GroupKind kind) {
  std::vector<int> pids;
  for (const std::string& group : stage.groups(kind)) {
    if (const auto pid = running_pid(stage.home.deployment(), group)) ::kill(pids.emplace_back(*pid), SIGSTOP);
  }
  return pids;
}

void resume(const std::vector<int>& pids) {
  for (const int pid : pids) ::kill(pid, SIGCONT);
}

// Now and then for longer than the source waits for it.
template <GroupKind kKind>
void freeze(Stage& stage) {
  const auto pids = suspend(stage, kKind);
  std::this_thread::sleep_for(stage.below(4) == 0 ? 3500ms : 100ms);
  stage.linger(700ms);
  resume(pids);
}

void require_refusal_of_twin(const Stage& stage, GroupKind kind) {
  const char* program = kind == extract ? "cairn-extract" : "cairn-replicat";
  const auto twin = sandbox::Child(stage.home.command(program, {group_of(kind)})).finish();
  if (twin.status != 1 || twin.err.find("already running") == std::string::npos) {
    throw Broken("a second process in one deployment was not refused: " + twin.err);
  }
}

// Files come and go meanwhile, as they would under a user's cp.
void copy_folders(const Stage& stage, const sandbox::Home& copy, std::initializer_list<const char*> folders) {
  for (const char* folder : folders) {
    sandbox::Child({"cp", "-r", stage.home.deployment().home() / folder, copy.deployment().home()}).finish();
  }
}

void second_extract(Stage& stage) {
  require_refusal_of_twin(stage, extract);
  const sandbox::Home copy = stage.home.sibling();
  copy_folders(stage, copy, {"dirchk", "dircrd", "dirprm", "dirdat"});
  copy.deployment().lock();
  const sandbox::Child rival(copy.command("cairn-extract", {"flow_ex"}));
  stage.await("the copy finds that it cannot capture", [&] {
    const ProcessStatus status = copy.status("flow_ex");
    if (status.connected) throw Broken("two Extracts capture at once");
    return status.problem.has_value();
  });
}

// Under another login the rival cannot end the first one's connections, and only the epoch is left to stop it.
void second_replicat(Stage& stage) {
  require_refusal_of_twin(stage, replicat);
  const sandbox::Home copy = stage.home.sibling();
  copy_folders(stage, copy, {"dirchk", "dircrd", "dirprm"});
  create_directory_symlink(stage.home.deployment().trail_folder(), copy.deployment().trail_folder());
  const bool other_login = stage.coin() && stage.phase() != Phase::load && !stage.target_is_fenced();
  copy.shell(
      fmt::format("ALTER CREDENTIALSTORE REPLACE USER '{}' ALIAS flow_target", stage.target.address(other_login)));
  const auto frozen = !other_login && stage.coin() ? suspend(stage, replicat) : std::vector<int>();
  copy.shell("START flow_rp");
  resume(frozen);

  const auto deadline = SteadyClock::now() + 30s;
  stage.await("the first Replicat abends", [&] {
    if (copy.status("flow_rp").state != ProcessState::running || SteadyClock::now() > deadline) {
      throw Broken("the newer Replicat has not taken over: " + copy.report("flow_rp"));
    }
    return stage.home.status("flow_rp").state == ProcessState::abended;
  });
  const std::string report = copy.report("flow_rp");
  const std::string words = "after transaction ";
  const std::uint64_t taken_over_at = std::stoull(report.substr(report.find(words) + words.size()));
  if (const std::uint64_t last = stage.home.status("flow_rp").last.transaction; last > taken_over_at) {
    throw Broken(fmt::format("a Replicat has committed transaction {} after it was fenced at {}", last, taken_over_at));
  }
  stage.linger(300ms);
  stage.restart(kFenced);
  stage.await("the rival abends in turn", [&] { return copy.status("flow_rp").state == ProcessState::abended; });
}

void restart_under_commit(Stage& stage) {
  stage.target.hold_commits(true);
  stage.await("a commit hangs", [&] { return stage.target.has_held_commit(); });
  stage.strike();
  stage.home.kill("flow_rp");
  const sandbox::Child starting(stage.home.command("cairn", {"start", "flow"}));
  stage.await("Replicat runs again", [&] { return running_pid(stage.home.deployment(), "flow_rp").has_value(); });
  stage.linger(400ms);
  stage.target.hold_commits(false);
}

// Servers and the network.

template <GroupKind kKind, void (Site::*kEnd)()>
void take_down(Stage& stage) {
  (site_of(stage, kKind).*kEnd)();
  await_complaint(stage, kUnreachable);
  stage.linger(300ms);
  site_of(stage, kKind).start();
}

template <GroupKind kKind>
void end_sessions(Stage& stage) {
  site_of(stage, kKind).end_sessions(stage.random);
}

template <GroupKind kKind>
void cut(Stage& stage) {
  site_of(stage, kKind).network().cut();
  stage.linger(200ms);
  if (stage.coin()) site_of(stage, kKind).network().cut();  // while it reconnects
}

// Either a firewall has forgotten the open connections, or nothing at all gets through for a while.
template <GroupKind kKind>
void silence(Stage& stage) {
  sandbox::Relay& network = site_of(stage, kKind).network();
  const bool whole = stage.below(3) == 0;
  network.silence(whole);
  if (whole) await_complaint(stage, kUnreachable);
  if (!whole) std::this_thread::sleep_for(4s);
  network.mend();
}

void long_outage(Stage& stage) {
  constexpr int kMegabytes = 8;
  stage.target.stop();
  stage.source.write_ballast(kMegabytes);
  stage.await("the source has let go of what the trail has taken", [&] {
    stage.source.review_log();
    std::this_thread::sleep_for(500ms);  // each review makes the server log more
    const auto status = boost::json::parse(stage.home.cairn({"status", "--json"}));
    return status.at_pointer("/sources/0/retained_log_bytes").as_int64() < kMegabytes << 19 &&
           status.at_pointer("/trails/0/bytes").as_int64() > kMegabytes << 20;
  });
  stage.disk.limit_free_bytes(100 << 20);
  if (!status_says(stage, kDiskFilling) || !status_says(stage, kUnreachable)) throw Broken("status does not warn");
  stage.disk.mend();
  stage.target.start();
}

void fail_over(Stage& stage) {
  stage.await("status sees no risk in a failover", [&] {
    stage.source.review_log();
    return !status_says(stage, kFailoverUnready);
  });
  stage.strike();
  stage.source.fail_over();
}

// The disk.

void strike_disk(Stage& stage, DiskFault fault) {
  stage.disk.arm(fault, static_cast<int>(1 + stage.below(30)));
  stage.await("the disk's fault strikes", [&] { return stage.disk.has_struck(); });
}

void lose_power(Stage& stage) {
  strike_disk(stage, DiskFault::power_cut);
  stage.kill_all();
  stage.disk.lose_unsynced(stage.random);
  stage.disk.mend();
  stage.restart(kSyncFailed);
}

// The processes go on by themselves.
void fill_disk(Stage& stage) {
  strike_disk(stage, DiskFault::full);
  await_complaint(stage, kDiskFull);
  stage.linger(500ms);
  stage.disk.mend();
}

// What the sync has lost shows only when the cache is gone too.
void fail_sync(Stage& stage) {
  strike_disk(stage, DiskFault::failed_sync);
  stage.disk.mend();
  stage.await("the flow runs again", [&] {
    stage.home.attempt({"start", "flow"});
    return stage.phase() == Phase::cutover || stage.home.attempt({"wait", "flow"}).status == 0;
  });
  lose_power(stage);
}

// Lost changes.

void flip_byte(Stage& stage, const Path& segment) {
  std::string bytes = read_file(segment);
  char& victim = bytes[stage.below(stage.below(4) == 0 ? 100 : bytes.size())];  // the header is a small target
  victim = static_cast<char>(victim ^ (1 << stage.below(8)));
  replace_file(segment, bytes);
}

void remove_segment(Stage&, const Path& segment) { remove_file(segment); }

void swap_segment(Stage&, const Path& segment) {
  trail::SegmentHeader header = trail::SegmentReader(segment).header();
  ++header.incarnation;
  replace_file(segment, trail::encode_header(header));
}

template <void (*kDamage)(Stage&, const Path&)>
void damage_trail(Stage& stage) {
  stage.home.kill("flow_rp");
  const std::uint32_t victim = trail_of(stage).mark().end.segment + 1;
  stage.source.write_ballast(3);
  stage.await("the segment is whole", [&] { return trail_of(stage).mark().end.segment > victim; });
  const Path segment = trail_of(stage).segment_path(victim);
  const std::string copy = read_file(segment);
  kDamage(stage, segment);
  stage.home.attempt({"start", "flow"});
  stage.expect_stop({kTrailDamaged, kTrailVersion, kSegmentMissing, kOtherTrail}, kWayOut);
  if (stage.coin()) return stage.reload_all();
  replace_file(segment, copy);
  stage.home.cairn({"stop", "flow"});
  stage.home.cairn({"start", "flow"});
}

void restore_target(Stage& stage) {
  stage.target.back_up();
  stage.linger(2000ms);
  if (stage.coin()) {  // so that the trail is purged
    stage.source.write_ballast(2);
    stage.home.cairn({"wait", "flow"});
    stage.linger(3000ms);
  }
  stage.strike();
  stage.target.restore();
  stage.bank.await_transfers(1);
  if (stage.catch_up_or_stop({kTargetRestored, kSegmentMissing}, kWayOut)) stage.reload_all();
}

// Half of the time, it has written past the trail's end before Extract sees it.
void restore_source(Stage& stage) {
  stage.source.back_up();
  stage.bank.await_transfers(2 * Bank::kTellers);
  const Timestamp backed_up = now();
  stage.await("later commits are captured", [&] { return stage.home.status("flow_ex").last.time > backed_up; });
  stage.await("and more", [&, seen = stage.home.status("flow_ex").last.transaction] {
    return stage.home.status("flow_ex").last.transaction > seen + 5;
  });
  stage.strike();
  const auto frozen = suspend(stage, extract);
  {
    const auto paused = stage.bank.pause();
    stage.source.restore();
    stage.bank.forget_acknowledged();
  }
  if (stage.coin()) stage.source.write_ballast(4);
  resume(frozen);
  stage.expect_stop({kSourceDiverged}, kWayOut);
  stage.reload_all();
}

template <void (Site::*kLose)()>
void lose_slot(Stage& stage) {
  (stage.source.*kLose)();
  stage.bank.await_transfers(1);
  stage.expect_stop({kSlotLost}, kWayOut);
  stage.reload_all();
}

// With its machine, or under the running processes, which must then end rather than go on into deleted files.
void lose_folder(Stage& stage) {
  const Deployment& deployment = stage.home.deployment();
  if (stage.coin()) stage.kill_all();
  std::vector<File> locks;
  for (const char* group : {"flow_ex", "flow_rp"})
    locks.emplace_back(deployment.process_file(group, "lock"), File::Mode::read);
  stage.await("the folder is deleted",
              [&] { return sandbox::Child({"rm", "-rf", deployment.home()}).finish().status == 0; });
  stage.await("the processes end", [&] {
    return std::ranges::none_of(locks, [](const File& lock) { return lock.lock_holder().has_value(); });
  });
  stage.disk.make_all_durable();
  stage.replace_lost_flow();
}

constexpr Fault kFaults[] = {
    {"kill-extract", kill<extract>},
    {"kill-replicat", kill<replicat>},
    {"freeze-extract", freeze<extract>},
    {"freeze-replicat", freeze<replicat>},
    {"second-extract", second_extract, false},
    {"second-replicat", second_replicat, false},
    {"restart-under-commit", restart_under_commit, false},
    {"crash-source", take_down<extract, &Site::crash>},
    {"crash-target", take_down<replicat, &Site::crash>},
    {"restart-source", take_down<extract, &Site::stop>},
    {"restart-target", take_down<replicat, &Site::stop>},
    {"end-source-sessions", end_sessions<extract>},
    {"end-target-sessions", end_sessions<replicat>},
    {"cut-source", cut<extract>},
    {"cut-target", cut<replicat>},
    {"silence-source", silence<extract>},
    {"silence-target", silence<replicat>},
    {"long-outage", long_outage, false},
    {"failover", fail_over, false, [](Stage& stage) { stage.source.add_standby(); },
     [](const Site& source) { return source.can_fail_over(); }},
    {"power-loss", lose_power},
    {"full-disk", fill_disk},
    {"failed-sync", fail_sync},
    {"flipped-byte", damage_trail<flip_byte>, false},
    {"missing-segment", damage_trail<remove_segment>, false},
    {"foreign-segment", damage_trail<swap_segment>, false},
    {"restored-target", restore_target, false},
    {"restored-source", restore_source, false},
    {"dropped-slot", lose_slot<&Site::drop_slot>, false},
    {"invalidated-slot", lose_slot<&Site::invalidate_slot>, false},
    {"lost-folder", lose_folder, false},
};

}  // namespace

std::span<const Fault> fault_table() { return kFaults; }

}  // namespace cairn::faults
