// What a deployment knows of the other end of a path.
#pragma once

#include "common/process/status.h"

namespace cairn::trail {

// In place of "reload --all".
inline constexpr const char* kBeginAnew =
    "Remove the flow at both ends, and start it anew, with --replace at the sender.";

// A path that the other deployment starts. Where this one sends, it is a reader of the trail under that name.
struct Peer {
  std::string name;
  std::string trail;
  bool sends = false;         // this deployment does
  std::string user;           // who first connected; no other path-only user may take its place
  std::uint64_t path_id = 0;  // of the group there
};

std::optional<Peer> find_peer(const Deployment& deployment, const std::string& name);
std::vector<Peer> load_peers(const Deployment& deployment);
void save_peer(const Deployment& deployment, const Peer& peer);
void erase_peer(const Deployment& deployment, const std::string& name);

struct FarReplicat {
  std::string name;
  ProcessStatus status;
};

// Of a path or a peer, as of the last contact.
struct LinkState {
  std::string remote;
  Timestamp contact{};
  bool open = false;
  std::optional<Problem> problem;  // why it closed
  std::uint64_t written = 0;       // the last transaction of the sender's trail
  Timestamp told{};                // when the receiver has heard of that
  std::uint64_t received = 0;      // the last that the receiver has synced
  std::uint64_t bytes = 0;         // on this connection
  double bytes_per_second = 0;
  std::vector<FarReplicat> replicats;  // known to the sender

  bool connected() const;
};

LinkState read_link_state(const Deployment& deployment, const std::string& name);
// It need not survive a crash.
void save_link_state(const Deployment& deployment, const std::string& name, const LinkState& state);

}  // namespace cairn::trail
