// The commands that watch a flow.
#include <unistd.h>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <thread>

#include "common/text.h"
#include "tools/admin/wait.h"
#include "tools/cli/options.h"
#include "tools/cli/status.h"

namespace cairn::cli {

int status(const Deployment& deployment, const Options& options) {
  const std::string name = options.name.empty() ? "" : parse_group_name(options.name);
  const bool terminal = ::isatty(STDOUT_FILENO) != 0 && !options.json;
  const bool colour = terminal && std::getenv("NO_COLOR") == nullptr;
  while (true) {
    const admin::Overview overview = admin::overview(deployment, name);
    std::string text = options.json ? boost::json::serialize(overview_json(deployment, overview)) + '\n'
                                    : status_text(overview, colour);
    if (text.empty()) text = fmt::format("There are no flows in {}.\n", deployment.home().string());
    fmt::print("{}{}", options.watch && terminal ? "\x1b[H\x1b[2J" : "", text);
    if (!options.watch || std::fflush(stdout) != 0) return 0;
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
}

int wait(const Deployment& deployment, const Options& options) {
  const admin::Flow flow = admin::load_flow(deployment, parse_group_name(options.name));
  if (flow.ended) {
    fmt::print("Flow {} has ended with its cutover.\n", flow.name);
    return 0;
  }
  fmt::print("Flow {} has caught up to CSN {}.\n", flow.name,
             format_csn(admin::wait_for_flow(deployment, flow, {options.timeout})));
  return 0;
}

int trace(const Deployment& deployment, const Options& options) {
  const Heartbeat beat =
      admin::trace_flow(deployment, admin::load_flow(deployment, parse_group_name(options.name)), {options.timeout});
  if (options.json) {
    fmt::print("{}\n", boost::json::serialize(admin::stages_json(beat)));
    return 0;
  }
  for (std::size_t stage = 0; stage < beat.stamps.size(); ++stage) {
    fmt::print("{}  {:<{}}{}\n", format_utc(beat.stamps[stage].time), beat.stamps[stage].stage, stage == 0 ? 1 : 20,
               stage == 0 ? "" : fmt::format(" {:+10.3f} ms", 1000 * beat.stage_seconds(stage)));
  }
  fmt::print("End to end: {:.3f} ms.\n", 1000 * beat.travel_seconds());
  return 0;
}

}  // namespace cairn::cli
