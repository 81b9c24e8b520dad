// cairn-extract: one source to one trail.
#include "common/log.h"
#include "common/process/process.h"
#include "common/text.h"
#include "extract/capture.h"
#include "extract/loader.h"
#include "extract/source.h"
#include "trail/retention.h"

namespace cairn::extract {
namespace {

void run(Process& process) {
  const Group& group = process.group();
  const Parameters& parameters = process.parameters();

  const trail::Trail trail(process.deployment().trail_folder(), written_trail(group, parameters));
  trail::Writer writer(trail, {.segment_bytes = std::uint64_t{group.segment_megabytes} << 20});
  process.on_tick([trail, retention = parameters.retention](const ProcessStatus&) {
    if (const auto purged = trail::purge(trail, retention)) log::info("purged {}", counted(purged, "segment"));
  });

  // The housekeeping thread outlives this function.
  const auto gate = std::make_shared<Gate>();
  const auto requested = std::make_shared<Wakeup>();
  process.on_request([gate, requested](const std::string& request) {
    if (request == "load") requested->signal();
    return gate->answer(request);
  });
  const Loader loader(process, trail, *gate, *requested);
  Capture capture(writer, parameters, process.monitor(), *gate);
  process.keep_trying([&] {
    const Registration registration = load_registration(process.deployment(), group.name);
    if (!registration.follows_schema) capture.remember(registration.tables);
    const Endpoint endpoint = process.endpoint();
    const CaptureJob job{
        endpoint,
        registration.slot,
        std::max(*registration.csn, group.after_csn),
        process.deployment().spool_folder(group.name),
        registration.follows_schema ? std::optional(process.deployment().schema_file(group.name)) : std::nullopt,
        process.stop_token()};
    try {
      source_engine(endpoint).capture(job, capture);
    } catch (const Error& error) {
      // After a failed write or sync, nothing more may touch the trail.
      if (error.code != kFileAccess) capture.disconnected();
      throw;
    }
    capture.disconnected();
  });
}

}  // namespace
}  // namespace cairn::extract

int main(int argc, char** argv) {
  return cairn::Process::main(cairn::GroupKind::extract, argc, argv, cairn::extract::run);
}
