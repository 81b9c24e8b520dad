#include "trail/path/session.h"

#include "common/text.h"
#include "trail/path/messages.h"

namespace cairn::trail {
namespace {

using namespace std::chrono_literals;

constexpr auto kSaveInterval = 50ms;

// Neither may hide the cause.
void take_leave(const PathSession& session, net::Link& link, LinkState state, const Error& cause, bool tells) {
  state.open = false;
  state.problem = Problem::of(cause);
  try {
    save_link_state(session.deployment, session.name, state);
  } catch (const std::exception&) {
    log::info("{}", current_error().what());
  }
  try {
    if (tells) link.send(message(Say::failure, *state.problem));
    // Closing with unread messages would reset the connection, and lose that one.
    for (const auto end = SteadyClock::now() + 1s; tells && SteadyClock::now() < end;) link.receive(100ms);
  } catch (const Error&) {
    return;
  }
}

}  // namespace

LinkGauge::LinkGauge(const PathSession& session, const net::Link& link)
    : state(read_link_state(session.deployment, session.name)), session_(session) {
  state.remote = link.remote();
  state.bytes = 0;
}

void LinkGauge::heard() {
  state.open = true;
  state.problem.reset();
  state.contact = now();
  if (const double seconds = seconds_between(measured_, state.contact); seconds >= 2) {
    state.bytes_per_second = static_cast<double>(state.bytes - std::exchange(bytes_then_, state.bytes)) / seconds;
    measured_ = state.contact;
  }
  session_.on_progress(state);
  if (SteadyClock::now() - saved_ < kSaveInterval) return;
  save_link_state(session_.deployment, session_.name, state);
  saved_ = SteadyClock::now();
}

void run_path(const PathSession& session, net::Link& link) {
  LinkGauge gauge(session, link);
  try {
    try {
      session.sends ? send_trail(session, link, gauge) : receive_trail(session, link, gauge);
    } catch (const Malformed& problem) {
      throw Error(kPeerProtocol, fmt::format("cannot understand {}: {}", link.remote(), problem.what()));
    }
  } catch (const std::exception&) {
    const Error cause = current_error();
    take_leave(session, link, gauge.state, cause,
               !contains(std::array{kPeerUnreachable, kPeerFailed, kPeerStuck}, cause.code));
    throw;
  }
}

std::string path_target(const Group& path, const std::string& remote_trail) {
  return fmt::format("/services/v2/{}?trail={}&path={}&id={}", path.pulls ? "sources" : "targets", remote_trail,
                     path.name, path.id);
}

}  // namespace cairn::trail
