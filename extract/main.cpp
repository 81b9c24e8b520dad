// cairn-extract: one source to one trail.
#include "common/log.h"
#include "common/process/process.h"
#include "common/text.h"
#include "extract/capture.h"
#include "extract/loader.h"
#include "extract/pulse.h"
#include "extract/source.h"
#include "trail/outlook.h"
#include "trail/retention.h"

namespace cairn::extract {
namespace {

using namespace std::chrono_literals;

constexpr auto kOutlookInterval = 5s;
constexpr auto kWarningInterval = 10min;

void keep_trail(Process& process, const trail::Trail& trail) {
  process.on_tick([trail, retention = trail::retention_of(process.deployment(), trail, process.parameters().retention),
                   due = SteadyClock::time_point{}](const ProcessStatus&) mutable {
    if (const auto purged = trail::purge(trail, retention)) log::info("purged {}", counted(purged, "segment"));
    if (SteadyClock::now() < due) return;
    const auto warning = trail::outlook(trail).warning(trail.name());
    if (warning) log::write(log::Level::error, warning->render());
    due = SteadyClock::now() + (warning ? kWarningInterval : kOutlookInterval);
  });
}

// Each connection opens the trail anew, which also recovers it from a write that failed.
void capture_once(Process& process, const trail::Trail& trail, Gate& gate, const Pulse& pulse) {
  const Group& group = process.group();
  const Deployment& deployment = process.deployment();
  trail::Writer writer(trail, {.segment_bytes = std::uint64_t{group.segment_megabytes} << 20},
                       {process.parameters().encrypts});
  Capture capture(writer, process.parameters(), process.monitor(), gate);
  capture.beat_with([&] { return pulse.settings(); });
  const Registration registration = load_registration(deployment, group.name);
  if (!registration.follows_schema) capture.remember(registration.tables);
  const CaptureJob job{process.endpoint(),
                       registration.slot,
                       std::max(*registration.csn, group.after_csn),
                       deployment.spool_folder(group.name),
                       registration.follows_schema ? std::optional(deployment.schema_file(group.name)) : std::nullopt,
                       process.stop_token()};
  try {
    source_engine(job.endpoint).capture(job, capture);
  } catch (const Error& error) {
    // After a failed write or sync, nothing more may touch the trail.
    if (!contains(std::array{kFileAccess, kDiskFull, kSyncFailed}, error.code)) capture.disconnected();
    throw;
  }
  capture.disconnected();
}

void run(Process& process) {
  const trail::Trail trail(process.deployment().trail_folder(), written_trail(process.group(), process.parameters()));
  keep_trail(process, trail);
  // The housekeeping thread outlives this function.
  const auto gate = std::make_shared<Gate>();
  const auto requested = std::make_shared<Wakeup>();
  const auto calls = std::make_shared<Pulse::Calls>();
  process.on_request([gate, requested, calls](const std::string& request) -> std::string {
    if (calls->take(request)) return "done";
    if (request == "load") requested->signal();
    return gate->answer(request);
  });
  const Loader loader(process, trail, *gate, *requested);
  const Pulse pulse(process, *calls);
  process.keep_trying([&] { capture_once(process, trail, *gate, pulse); });
}

}  // namespace
}  // namespace cairn::extract

int main(int argc, char** argv) {
  return cairn::Process::main(cairn::GroupKind::extract, argc, argv, cairn::extract::run);
}
