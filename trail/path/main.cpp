// cairn-path: one trail to or from another deployment's service.
#include "common/net/refusal.h"
#include "common/process/process.h"
#include "trail/path/session.h"

namespace cairn::trail {
namespace {

void connect_once(Process& process) {
  const Group& group = process.group();
  const Parameters& parameters = process.parameters();
  const Endpoint endpoint = process.endpoint();
  const net::Address address = net::parse_address(endpoint.address);
  net::Link link(address, process.stop_token());
  const std::stop_callback on_stop(process.stop_token(), [&] { link.interrupt(); });
  const auto refusal = link.upgrade(
      {.target = path_target(group, parameters.remote_trail),
       .headers = {{"authorization", net::basic_authorization(address.user, endpoint.current_password())}}});
  if (refusal) {
    const Error cause = net::refusal_in(*refusal, address);
    throw Error(cause.code, fmt::format("{} says: {}", address.place(), cause.what()), cause.detail,
                cause.code == kUnauthorized
                    ? "Store the right password with ALTER CREDENTIALSTORE ROTATE, and start the path again."
                    : cause.hint);
  }
  log::info("connected to {}", address.place());
  const auto show = [&](const LinkState& state) {
    process.monitor().report_connected();
    process.monitor().update([&](ProcessStatus& status) {
      status.checkpointed = state.contact;
      status.durable_transaction = status.last.transaction = state.received;
    });
  };
  run_path({process.deployment(),
            group.name,
            {process.deployment().trail_folder(), group.trail},
            !group.pulls,
            PathSelection::of(parameters.tables),
            parameters.encrypts,
            parameters.retention,
            show},
           link);
}

void run(Process& process) {
  process.keep_trying([&] { connect_once(process); });
}

}  // namespace
}  // namespace cairn::trail

int main(int argc, char** argv) { return cairn::Process::main(cairn::GroupKind::path, argc, argv, cairn::trail::run); }
