// cairn-replicat: one trail to one target.
#include "common/log.h"
#include "common/process/process.h"
#include "common/random.h"
#include "replicat/applier.h"
#include "replicat/arrivals.h"
#include "trail/path/selection.h"
#include "trail/retention.h"

namespace cairn::replicat {
namespace {

// A checkpoint is behind what was once durable only on a restored target, or on a standby that was promoted early.
void meet_restored_target(const Group& group, const trail::Trail& trail, std::uint64_t applied, std::uint64_t durable) {
  require_last_load(trail, group.name, applied);
  trail::save_reader(trail, group.name, {applied, true});  // or segments that are put back would be purged again
  const std::string gone_back =
      fmt::format("the target has gone back from transaction {} of trail {} to {}", durable, trail.name(), applied);
  if (!trail::segment_after(trail, applied)) {
    throw Error(kTargetRestored, gone_back, "It was restored or replaced, and the trail from there on has been purged.",
                std::string("Restore the purged segments. Without them, ") + kReloadAll);
  }
  log::warning("{}: the rest is applied again", gone_back);
}

// Until then the trail has no incarnation for a checkpoint to name. Returns false after a stop.
bool await_sender(Process& process, const trail::Trail& trail) {
  if (!trail.mark().awaits_sender()) return true;
  log::info("waiting for trail {} to arrive", trail.name());
  process.monitor().report_connected();
  trail::Reader reader(trail);
  const std::stop_callback on_stop(process.stop_token(), [&] { reader.wake(); });
  while (trail.mark().awaits_sender() && !process.stop_token().stop_requested()) reader.wait(std::chrono::seconds(1));
  return !process.stop_token().stop_requested();
}

void run(Process& process) {
  const Group& group = process.group();
  const trail::Trail trail(process.deployment().trail_folder(), group.trail);
  Claim claim{.key = checkpoint_key(group), .owner = random_id()};

  const auto apply = [&] {
    process.on_tick({});
    const auto known = trail::find_reader(trail, group.name).value_or(trail::ReaderPosition{});
    const Endpoint endpoint = process.endpoint();
    const auto target = target_engine(endpoint).open(endpoint, claim.key.session_name());
    const std::stop_callback on_stop(process.stop_token(), [&] { target->interrupt(); });
    target->check_apply();
    if (!await_sender(process, trail)) return;
    claim.incarnation = trail.mark().incarnation;
    claim.may_create = !known.has_checkpoint;
    const Checkpoint checkpoint = target->claim(claim);
    claim.held_epoch = checkpoint.epoch;
    const auto discards = [](const TableStatement& map) { return map.errors.may_discard(); };
    if (std::ranges::any_of(process.parameters().statements, discards)) target->create_discard_table(claim.key);
    process.monitor().update(
        [count = target->count_discards(claim.key)](ProcessStatus& status) { status.discards = count; });

    const std::uint64_t applied = checkpoint.last.transaction;
    if (applied < known.transaction && checkpoint.incarnation == claim.incarnation)
      meet_restored_target(group, trail, applied, known.transaction);
    Parameters parameters = process.parameters();
    trail::narrow_to_received(trail, parameters.tables);
    admit_loads(trail, group.name, applied, parameters, *target);
    Applier applier(group, parameters, trail, *target, checkpoint, process.monitor(), process.stop_token());
    // Otherwise the chore does it, which a full disk does not hold up.
    if (!known.has_checkpoint) trail::save_reader(trail, group.name, {applied, true});
    process.on_tick(
        [trail, name = group.name, saved = std::min(applied, known.transaction)](const ProcessStatus& status) mutable {
          if (saved == status.durable_transaction) return;
          trail::save_reader(trail, name, {status.durable_transaction, true});
          saved = status.durable_transaction;
        });
    applier.run([&] { process.run_chore(); });
  };
  process.keep_trying([&] {
    try {
      apply();
    } catch (const LoadArrived& news) {
      log::info("{}", news.what());
    }
  });
}

}  // namespace
}  // namespace cairn::replicat

int main(int argc, char** argv) {
  return cairn::Process::main(cairn::GroupKind::replicat, argc, argv, cairn::replicat::run);
}
