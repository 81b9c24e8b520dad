// A running flow between two sites, with the bank on it and its deployment on the faulty disk.
// Each round begins a phase, has one fault strike, and ends with a full comparison.
#pragma once

#include "bank.h"
#include "common/deployment/group.h"
#include "faulty_disk.h"
#include "tools/sandbox/home.h"

namespace cairn::faults {

enum class Phase { streaming, load, ddl, verify, cutover };
inline constexpr std::string_view kPhaseNames[] = {"streaming", "load", "ddl", "verify", "cutover"};

class Stage {
 public:
  // `programs` is a folder with Cairn's programs, linked to the faulty disk.
  Stage(Site& source_site, Site& target_site, Path programs, unsigned seed);

  void begin(Phase phase);
  // Notes whether the phase's work is still in flight. Faults that strike late call it again.
  void strike();
  // Returns the phase that the fault has met.
  Phase finish();

  Phase phase() const { return phase_; }
  // After a rollback, only Cairn's own login can write there.
  bool target_is_fenced() const { return target_is_fenced_; }

  unsigned below(unsigned end) { return random() % end; }
  bool coin() { return below(2) == 0; }
  void linger(std::chrono::milliseconds most);
  // Like eventually(), but a failed audit ends it.
  void await(const std::string& what, const std::function<bool()>& condition);

  // During a cutover these are two: the flow's and the flow back's.
  std::vector<std::string> groups(GroupKind kind) const;
  // All processes, and a cutover's command.
  void kill_all();
  // Starts whatever has been killed. Nothing may have abended, except with this code.
  void restart(ErrorCode excused = kAbended);
  // Returns whether the flow has stopped, with one of these codes and a report that names `way_out`.
  bool catch_up_or_stop(const std::vector<ErrorCode>& codes, const std::string& way_out);
  void expect_stop(const std::vector<ErrorCode>& codes, const std::string& way_out);
  void reload_all();
  void replace_lost_flow();

  std::string reports() const;

  Site& source;
  Site& target;
  std::mt19937 random;

 private:
  ScratchFolder disk_state_;

 public:
  FaultyDisk disk;
  sandbox::Home home;
  Bank bank;

 private:
  std::string run(const std::vector<std::string>& arguments) const;
  std::optional<sandbox::Outcome> run_until(const std::vector<std::string>& arguments,
                                            const std::stop_token& stop) const;
  void require_no_abend(ErrorCode excused) const;
  void create_bank();
  void create_flow(const std::vector<std::string>& options);
  void tune();
  void begin_errand(std::function<void(const std::stop_token&)> errand);
  void end_errand();
  void keep_verifying(const std::stop_token& stop) const;
  void keep_changing_schema(unsigned seed, const std::stop_token& stop);
  std::vector<std::string> switch_command(const Site& to) const;
  void complete_switch(Site& to);
  void empty_target_if_schema_changed();
  void compare(Site& writer, Site& reader, bool with_schema);

  Phase phase_ = Phase::streaming;
  bool in_flight_ = true;
  bool reloaded_ = false;
  bool target_is_fenced_ = false;
  int rounds_on_bank_ = 0;
  Site* switching_to_ = nullptr;
  std::atomic<bool> errand_runs_ = false;
  std::exception_ptr errand_failure_;
  std::jthread errand_;
};

}  // namespace cairn::faults
