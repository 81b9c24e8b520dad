// cairn-bench: times Cairn against PostgreSQL's own subscription. docs/performance.md gives the method.
#include <fmt/format.h>

#include "common/command_line.h"
#include "common/text.h"
#include "tools/bench/scenarios.h"
#include "tools/sandbox/cluster.h"

int main(int argc, char** argv) {
  using namespace cairn;
  const std::pair<std::string, void (*)(double)> others[] = {{"latency", bench::latency},
                                                             {"distance", bench::distance},
                                                             {"paths", bench::paths},
                                                             {"collisions", bench::collisions},
                                                             {"mapping", bench::mapping},
                                                             {"split", bench::split},
                                                             {"logdump", bench::logdump},
                                                             {"memory", bench::memory},
                                                             {"large-value", bench::large_value},
                                                             {"tables", bench::tables},
                                                             {"restart", bench::restart},
                                                             {"idle", bench::idle},
                                                             {"load", bench::load},
                                                             {"cutover", bench::cutover},
                                                             {"ddl", bench::ddl}};
  std::vector<std::string> all;
  for (const bench::Workload& workload : bench::workloads()) all.emplace_back(workload.name);
  for (const auto& [name, scenario] : others) all.push_back(name);

  CLI::App app("Times Cairn against PostgreSQL's built-in subscription.", "tools/dev bench");
  std::vector<std::string> chosen;
  double scale = 1;
  int runs = 1;
  app.add_option("scenario", chosen, "What to time (default: all)")->check(CLI::IsMember(all));
  app.add_option("--scale", scale, "Multiplies the usual sizes")->check(CLI::Range(0.001, 100.0));
  app.add_option("--runs", runs, "Repeats each scenario")->check(CLI::Range(1, 100));

  return run_command_line(app, argc, argv, [&] {
    sandbox::unwind_on_signals();
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    fmt::print("{}", sandbox::run_checked({sandbox::postgres_folder() / "postgres", "--version"}));
    const auto wanted = [&](std::string_view name) { return chosen.empty() || contains(chosen, name); };
    if (std::ranges::any_of(bench::workloads(), wanted, &bench::Workload::name)) bench::print_catch_up_heading();
    for (const bench::Workload& workload : bench::workloads()) {
      for (int run = 0; run < runs && wanted(workload.name); ++run) bench::catch_up(workload, scale);
    }
    for (const auto& [name, scenario] : others) {
      for (int run = 0; run < runs && wanted(name); ++run) scenario(scale);
    }
    return 0;
  });
}
