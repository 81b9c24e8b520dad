#include "stage.h"

#include <fmt/ranges.h>

#include <csignal>

#include "common/text.h"
#include "common/threads.h"
#include "tools/admin/groups.h"
#include "tools/admin/loads.h"

namespace cairn::faults {
namespace {

using namespace std::chrono_literals;

// The entries pile up, and every audit reads them all.
constexpr int kMostRoundsOnBank = 20;
// A load then takes a second or two.
const std::vector<std::string> kSlowly{"--rate", "2MB", "--workers", "3"};
const std::vector<std::string> kWait{"wait", "flow", "--timeout", "90"};

std::vector<std::string> joined(std::vector<std::string> first, const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool says(const std::string& text, const std::string& words) { return text.find(words) != std::string::npos; }

}  // namespace

Stage::Stage(Site& source_site, Site& target_site, Path programs, unsigned seed)
    : source(source_site),
      target(target_site),
      random(seed),

      disk(disk_state_.path(), {}),
      home(std::move(programs), {"CAIRN_FAULTY_DISK=" + disk_state_.path().string()}),
      bank(source, target, seed) {}

void Stage::begin(Phase phase) {
  const bool first_load = phase == Phase::load && coin();
  if (first_load || rounds_on_bank_ % kMostRoundsOnBank == 0) {
    create_bank();
    create_flow(first_load ? kSlowly : std::vector<std::string>{});
    if (!first_load) compare(source, target, false);
  }
  ++rounds_on_bank_;
  phase_ = phase;
  reloaded_ = false;
  bank.await_transfers(10);
  switch (phase) {
    case Phase::streaming: break;
    case Phase::load:
      bank.suspend_audits(true);
      if (!first_load) run(joined({"reload", "flow", "*.*"}, kSlowly));
      linger(900ms);
      break;
    case Phase::ddl:
      begin_errand(std::bind_front(&Stage::keep_changing_schema, this, random()));
      linger(300ms);
      break;
    case Phase::verify: begin_errand(std::bind_front(&Stage::keep_verifying, this)); break;
    case Phase::cutover:
      switching_to_ = coin() ? &target : &source;
      if (switching_to_ == &source) complete_switch(target);
      begin_errand([this](const std::stop_token& stop) {
        const auto outcome = run_until(switch_command(*switching_to_), stop);
        if (outcome && outcome->status == 0) bank.point_at(*switching_to_);
      });
      linger(300ms);
      break;
  }
  linger(400ms);
  strike();
}

void Stage::strike() {
  if (phase_ == Phase::load) {
    in_flight_ = !admin::pending_loads(home.deployment(), load_group(home.deployment(), "flow_rp")).empty();
  } else {
    in_flight_ = errand_runs_;
  }
}

Phase Stage::finish() {
  if (phase_ == Phase::cutover) {
    await("the command ends", [&] { return !errand_runs_; });
    end_errand();
    complete_switch(*switching_to_);
    if (switching_to_ == &target) complete_switch(source);
    tune();
  } else {
    end_errand();
    bank.await_transfers(10);
    compare(source, target, reloaded_ || phase_ == Phase::ddl || phase_ == Phase::load);
  }
  return in_flight_ ? phase_ : Phase::streaming;
}

void Stage::linger(std::chrono::milliseconds most) { std::this_thread::sleep_for(1ms * below(most.count())); }

void Stage::await(const std::string& what, const std::function<bool()>& condition) {
  const auto holds = [&] {
    bank.require_sound();
    return condition();
  };
  sandbox::eventually(what, holds, 120s, 20ms);
}

std::vector<std::string> Stage::groups(GroupKind kind) const {
  std::vector<std::string> names = home.deployment().defined_names("group");
  std::erase_if(names, [&](const std::string& name) { return name.ends_with("_ex") != (kind == GroupKind::extract); });
  return names;
}

void Stage::kill_all() {
  if (phase_ == Phase::cutover) end_errand();
  for (const std::string& group : home.deployment().defined_names("group")) home.kill(group);
}

void Stage::restart(ErrorCode excused) {
  require_no_abend(excused);
  if (phase_ != Phase::cutover) {
    run({"start", "flow"});
  } else {
    home.attempt({"start", "flow"});  // an interrupted switch refuses, and starts the flow when it is run again
  }
}

bool Stage::catch_up_or_stop(const std::vector<ErrorCode>& codes, const std::string& way_out) {
  const sandbox::Outcome outcome = home.attempt(kWait);
  bank.require_sound();
  if (outcome.status == 0) return false;
  const auto code = std::ranges::find_if(codes, [&](ErrorCode known) { return says(outcome.err, code_name(known)); });
  if (code == codes.end()) throw Broken("the flow has stopped for another reason: " + outcome.err);
  for (const char* group : {"flow_ex", "flow_rp"}) {
    const std::string report = home.report(group);
    const std::size_t last = report.rfind("ERROR CAIRN-");
    if (last != std::string::npos && says(report.substr(last), code_name(*code)) && says(report.substr(last), way_out))
      return true;
  }
  throw Broken(fmt::format("no report ends with {} and \"{}\": {}", code_name(*code), way_out, outcome.err));
}

void Stage::expect_stop(const std::vector<ErrorCode>& codes, const std::string& way_out) {
  if (!catch_up_or_stop(codes, way_out)) throw Broken("the flow has gone on where it had to stop");
}

void Stage::reload_all() {
  bank.suspend_audits(true);
  empty_target_if_schema_changed();
  run({"reload", "flow", "--all"});
  reloaded_ = true;
}

void Stage::replace_lost_flow() {
  bank.suspend_audits(true);
  await("nothing is left of the flow", [&] {
    run({"remove", "flow", source.address(false), target.address(false), "--force"});
    return source.leftovers().empty() && target.leftovers().empty();  // once the servers have missed the processes
  });
  empty_target_if_schema_changed();
  if (phase_ == Phase::load || std::exchange(target_is_fenced_, false)) target.create_database(false);
  create_flow({"--replace"});
  reloaded_ = true;
}

// A load copies rows into the tables that it finds, and does not alter them.
void Stage::empty_target_if_schema_changed() {
  if (phase_ != Phase::ddl) return;
  end_errand();
  home.attempt({"stop", "flow"});
  target.create_database(false);
}

std::string Stage::reports() const {
  constexpr std::size_t kShownBytes = 4000;
  std::string text;
  for (const char* group : {"flow_ex", "flow_rp", "flow_back_ex", "flow_back_rp"}) {
    if (!exists(home.deployment().report_file(group))) continue;
    const std::string report = home.report(group);
    text += fmt::format("--- {}\n{}", group, report.substr(report.size() - std::min(report.size(), kShownBytes)));
  }
  return text;
}

std::string Stage::run(const std::vector<std::string>& arguments) const {
  const sandbox::Outcome outcome = home.attempt(arguments);
  if (outcome.status == 0) return outcome.out;
  throw Broken(fmt::format("cairn {} exits with {}: {}", fmt::join(arguments, " "), outcome.status, outcome.err));
}

std::optional<sandbox::Outcome> Stage::run_until(const std::vector<std::string>& arguments,
                                                 const std::stop_token& stop) const {
  sandbox::Child command(home.command("cairn", arguments));
  while (!command.has_ended()) {
    if (!sleep_unless_stopped(2ms, stop)) return std::nullopt;
  }
  return command.finish();
}

void Stage::require_no_abend(ErrorCode excused) const {
  for (const std::string& group : home.deployment().defined_names("group")) {
    const ProcessStatus status = home.status(group);
    if (status.state != ProcessState::abended || status.problem->code == kAbended || status.problem->code == excused)
      continue;
    throw Broken(fmt::format("{} has abended: {}", group, status.problem->error().render()));
  }
}

void Stage::create_bank() {
  bank.suspend_audits(true);
  if (rounds_on_bank_ > 0) run({"remove", "flow", "--force"});
  disk.make_all_durable();
  const auto paused = bank.pause();
  source.create_database(true);
  target.create_database(false);
  bank.forget_acknowledged();
  target_is_fenced_ = false;
  rounds_on_bank_ = 0;
}

void Stage::create_flow(const std::vector<std::string>& options) {
  run(joined({"start", "flow", source.address(false), target.address(false)}, options));
  home.write_parameters("flow_rp", read_file(home.deployment().parameter_file("flow_rp")) + "GROUPTRANSOPS 200\n");
  tune();
}

// With small segments and batches, this light workload crosses their boundaries all the time.
void Stage::tune() {
  run({"stop", "flow"});
  Group extract = load_group(home.deployment(), "flow_ex");
  extract.segment_megabytes = 1;
  save_group(home.deployment(), extract);
  run({"start", "flow"});
}

void Stage::begin_errand(std::function<void(const std::stop_token&)> errand) {
  errand_runs_ = true;
  errand_ = std::jthread([this, errand = std::move(errand)](const std::stop_token& stop) {
    try {
      errand(stop);
    } catch (const std::exception&) {
      errand_failure_ = std::current_exception();
    }
    errand_runs_ = false;
  });
}

void Stage::end_errand() {
  errand_ = {};
  if (errand_failure_) std::rethrow_exception(std::exchange(errand_failure_, nullptr));
}

// It may fail for any fault, but never find a difference.
void Stage::keep_verifying(const std::stop_token& stop) const {
  while (const auto outcome = run_until({"verify", "flow", "--rate", "8MB"}, stop)) {
    if (says(outcome->out, "differs")) throw Broken("verify has found differences: " + outcome->out);
    if (outcome->status > 1 && outcome->status != 128 + SIGKILL) throw Broken("verify has crashed: " + outcome->err);
    if (outcome->status != 0) sleep_unless_stopped(100ms, stop);
  }
}

void Stage::keep_changing_schema(unsigned seed, const std::stop_token& stop) {
  for (std::mt19937 own(seed); sleep_unless_stopped(20ms, stop);) {
    try {
      source.change_schema(own);
      sleep_unless_stopped(50ms, stop);
    } catch (const Error&) {
      continue;
    }
  }
}

std::vector<std::string> Stage::switch_command(const Site& to) const {
  if (&to == &source) return {"rollback", "flow"};
  return {"cutover", "flow", "--reverse"};
}

// After a fault, the way on is to run the command again.
void Stage::complete_switch(Site& to) {
  require_no_abend(kSyncFailed);
  run(switch_command(to));
  target_is_fenced_ = &to == &source;
  bank.audit(to);
  bank.point_at(to);
  bank.await_transfers(10);
  compare(to, &to == &source ? target : source, false);
}

void Stage::compare(Site& writer, Site& reader, bool with_schema) {
  catch_up_or_stop({}, "");
  bank.suspend_audits(false);
  const auto paused = bank.pause();
  run(kWait);
  bank.audit(reader);
  const auto expected = writer.digest();
  const auto found = reader.digest();
  if (found != expected) throw Broken(fmt::format("the books differ in the end: {} against {}", found, expected));
  if (!with_schema || writer.schema() == reader.schema()) return;
  throw Broken(fmt::format("the schemas differ:\n{}\nagainst\n{}", reader.schema(), writer.schema()));
}

}  // namespace cairn::faults
