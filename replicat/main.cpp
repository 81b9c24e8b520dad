// cairn-replicat: one trail to one target.
#include "common/process/process.h"
#include "common/random.h"
#include "replicat/applier.h"
#include "trail/retention.h"

namespace cairn::replicat {
namespace {

void run(Process& process) {
  const Group& group = process.group();
  const trail::Trail trail(process.deployment().trail_folder(), group.trail);
  const auto known = trail::find_reader(trail, group.name).value_or(trail::ReaderPosition{});
  Claim claim{.key = checkpoint_key(group), .owner = random_id(), .may_create = !known.has_checkpoint};

  process.keep_trying([&] {
    const Endpoint endpoint = process.endpoint();
    const auto target = target_engine(endpoint).open(endpoint, claim.key.session_name());
    const std::stop_callback on_stop(process.stop_token(), [&] { target->interrupt(); });
    target->check_apply();
    claim.incarnation = trail.mark().incarnation;
    const Checkpoint checkpoint = target->claim(claim);
    claim.takes_over = claim.may_create = false;

    process.on_tick({});
    Applier applier(group, process.parameters(), trail, *target, checkpoint, process.monitor(), process.stop_token());
    trail::save_reader(trail, group.name, {checkpoint.last.transaction, true});
    process.on_tick(
        [trail, name = group.name, saved = checkpoint.last.transaction](const ProcessStatus& status) mutable {
          if (saved == status.durable_transaction) return;
          trail::save_reader(trail, name, {status.durable_transaction, true});
          saved = status.durable_transaction;
        });
    applier.run([&] { process.run_chore(); });
  });
}

}  // namespace
}  // namespace cairn::replicat

int main(int argc, char** argv) {
  return cairn::Process::main(cairn::GroupKind::replicat, argc, argv, cairn::replicat::run);
}
