#include "trail/path/peer.h"

#include "common/net/link.h"
#include "trail/path/messages.h"

namespace cairn::trail {

BOOST_DESCRIBE_STRUCT(Peer, (), (name, trail, sends, user, path_id))
BOOST_DESCRIBE_STRUCT(LinkState, (),
                      (remote, contact, open, problem, written, told, received, bytes, bytes_per_second, replicats))

std::optional<Peer> find_peer(const Deployment& deployment, const std::string& name) {
  return read_record<Peer>(deployment.definition_file(name, "peer"));
}

std::vector<Peer> load_peers(const Deployment& deployment) {
  std::vector<Peer> peers;
  for (const std::string& name : deployment.defined_names("peer")) {
    if (auto peer = find_peer(deployment, name)) peers.push_back(std::move(*peer));
  }
  return peers;
}

void save_peer(const Deployment& deployment, const Peer& peer) {
  write_record(deployment.definition_file(peer.name, "peer"), peer);
}

void erase_peer(const Deployment& deployment, const std::string& name) {
  remove_file(deployment.definition_file(name, "peer"));
  remove(deployment.process_file(name, "link"));
}

// A process that is killed leaves it open.
bool LinkState::connected() const { return open && seconds_between(contact, now()) < net::kPatience.count(); }

LinkState read_link_state(const Deployment& deployment, const std::string& name) {
  try {
    return read_record<LinkState>(deployment.process_file(name, "link")).value_or(LinkState{});
  } catch (const Error& error) {
    if (error.code != kFileFormat) throw;
    return {};
  }
}

void save_link_state(const Deployment& deployment, const std::string& name, const LinkState& state) {
  File draft(deployment.process_file(name, "link-draft"), File::Mode::replace);
  draft.write_at(0, encode_record(state));
  rename(draft.path(), deployment.process_file(name, "link"));
}

}  // namespace cairn::trail
