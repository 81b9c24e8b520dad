// cairn-soak: injects faults into a flow under load, and checks its promises. docs/failures.md gives the method.
#include <fmt/format.h>

#include "common/command_line.h"
#include "common/text.h"
#include "faults.h"
#include "tools/admin/processes.h"
#include "tools/sandbox/cluster.h"

namespace cairn::faults {
namespace {

struct Options {
  unsigned seed = std::random_device()();
  std::optional<std::size_t> faults;
  std::optional<double> minutes;
  std::vector<std::string> only;
  std::vector<std::string> phases;
  std::string variant = "sound";
};

using Counts = std::map<std::string_view, std::array<int, std::size(kPhaseNames)>>;

std::vector<const Fault*> chosen_faults(const Options& options, const Site& source) {
  std::vector<const Fault*> chosen;
  for (const Fault& fault : fault_table()) {
    if (!options.only.empty() && !contains(options.only, fault.name)) continue;
    if (fault.is_possible == nullptr || fault.is_possible(source)) {
      chosen.push_back(&fault);
    } else {
      fmt::print("{} is left out: this release of the server cannot do it.\n", fault.name);
    }
  }
  if (chosen.empty()) throw Error(kUsage, "no fault is left to inject");
  return chosen;
}

Phase choose_phase(const Options& options, const Fault& fault, Stage& stage) {
  std::vector<Phase> phases;
  for (int number = 0; const std::string_view name : kPhaseNames) {
    const Phase phase{number++};
    if ((options.phases.empty() || contains(options.phases, name)) &&
        (phase != Phase::cutover || fault.during_cutover)) {
      phases.push_back(phase);
    }
  }
  return phases.empty() ? Phase::streaming : phases[stage.below(phases.size())];
}

void print_counts(const Counts& counts) {
  fmt::print("\n{:<22}{:>10}\n", "fault", fmt::join(kPhaseNames, ""));
  for (const auto& [name, by_phase] : counts) fmt::print("{:<22}{:>10}\n", name, fmt::join(by_phase, ""));
}

int soak(const Options& options) {
  sandbox::unwind_on_signals();
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const auto source = open_postgres_site();
  const auto target = open_postgres_site();
  if (!source) return sandbox::skip_without_postgres();
  fmt::print("seed {}\n", options.seed);
  Stage stage(*source, *target, admin::program_folder().parent_path() / "soak" / options.variant, options.seed);
  std::vector<const Fault*> deck = chosen_faults(options, *source);
  const std::size_t most = options.faults.value_or(options.minutes ? SIZE_MAX : deck.size());
  const Timestamp began = now();
  Counts counts;
  std::size_t round = 0;
  for (; round < most && seconds_between(began, now()) < 60 * options.minutes.value_or(1e9); ++round) {
    if (round % deck.size() == 0) std::ranges::shuffle(deck, stage.random);
    const Fault& fault = *deck[round % deck.size()];
    const Phase phase = choose_phase(options, fault, stage);
    fmt::print("{:>5} {:>7.1f} s  {} during {}\n", round + 1, seconds_between(began, now()), fault.name,
               kPhaseNames[static_cast<int>(phase)]);
    try {
      if (fault.prepare != nullptr) fault.prepare(stage);
      stage.begin(phase);
      fault.strike(stage);
      ++counts[fault.name][static_cast<int>(stage.finish())];
    } catch (const std::exception& problem) {
      sandbox::check_interrupted();
      const bool broken = dynamic_cast<const Broken*>(&problem) != nullptr;
      fmt::print("{}\n{}: {}\n", stage.reports(), broken ? "BROKEN" : "FAILED",
                 broken ? problem.what() : current_error().render());
      return 1;
    }
  }
  print_counts(counts);
  fmt::print("\n{}, {} and {}: nothing was lost, repeated or half visible.\n", counted(round, "fault"),
             counted(stage.bank.transfers(), "transfer"), counted(stage.bank.audits(), "audit"));
  return 0;
}

}  // namespace
}  // namespace cairn::faults

int main(int argc, char** argv) {
  using namespace cairn::faults;
  std::vector<std::string> names;
  for (const Fault& fault : fault_table()) names.emplace_back(fault.name);
  CLI::App app("Injects faults into a flow under load, and checks that it keeps its promises.", "tools/dev soak");
  Options options;
  app.add_option("--faults", options.faults, "How many (default: one of each kind)");
  app.add_option("--minutes", options.minutes, "Or for how long");
  app.add_option("--seed", options.seed, "It fixes the faults, but not the timing (default: random)");
  app.add_option("--only", options.only, "These kinds alone")->check(CLI::IsMember(names));
  app.add_option("--phase", options.phases, "During these alone")
      ->check(CLI::IsMember(std::vector<std::string>(std::begin(kPhaseNames), std::end(kPhaseNames))));
  app.add_option("--variant", options.variant, "The programs in build/soak/ to use, such as without_fsync");
  return cairn::run_command_line(app, argc, argv, [&] { return soak(options); });
}
