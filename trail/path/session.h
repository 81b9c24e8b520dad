// One connection of a path, at either end. Whichever end has connected, the sender holds purging back until the
// receiver has synced, and the receiver's copy is the checkpoint.
#pragma once

#include <functional>

#include "common/language/parameters.h"
#include "common/net/link.h"
#include "trail/path/peer.h"
#include "trail/path/selection.h"

namespace cairn::trail {

struct PathSession {
  const Deployment& deployment;
  std::string name;
  Trail trail;
  bool sends = false;
  // The next three are from the path's file, at the end that has connected.
  PathSelection selection;
  bool encrypts = false;
  std::optional<Retention> retention;
  std::function<void(const LinkState&)> on_progress = [](const LinkState&) {};
};

// It ends only by throwing, and first tells the other end why.
[[noreturn]] void run_path(const PathSession& session, net::Link& link);

// What is asked of the service, to send to it or to have it send.
std::string path_target(const Group& path, const std::string& remote_trail);

// Both ends publish their state through it.
class LinkGauge {
 public:
  LinkGauge(const PathSession& session, const net::Link& link);

  // Call it for each message from the other end.
  void heard();
  LinkState state;

 private:
  const PathSession& session_;
  Timestamp measured_ = now();
  std::uint64_t bytes_then_ = 0;
  SteadyClock::time_point saved_;
};

[[noreturn]] void send_trail(const PathSession& session, net::Link& link, LinkGauge& gauge);
[[noreturn]] void receive_trail(const PathSession& session, net::Link& link, LinkGauge& gauge);

}  // namespace cairn::trail
