#include "tools/admin/paths.h"

#include <fmt/core.h>

#include <thread>

#include "common/language/manager.h"
#include "common/net/link.h"
#include "tools/admin/groups.h"
#include "trail/retention.h"

namespace cairn::admin {
namespace {

constexpr std::size_t kMostPeers = 1000;
constexpr std::ptrdiff_t kMostPeersOfUser = 16;

bool is_taken(const Deployment& deployment, const std::string& name) {
  return find_group(deployment, name) || trail::find_peer(deployment, name);
}

// A trail that was made here must never be continued with another's frames.
void prepare_copy(const Deployment& deployment, const std::string& name) {
  const trail::Trail trail = trail_named(deployment, name);
  const auto peer = writing_peer(deployment, name);
  std::string writer = peer ? "Path " + peer->name : "";
  for (const Group& group : load_groups(deployment)) {
    if (group.trail == name && group.writes_trail()) writer = group.title();
  }
  if (!writer.empty()) {
    throw Error(kAlreadyExists, fmt::format("{} writes trail {} already", writer, name), "",
                "A trail has one writer. Choose another name for the copy.");
  }
  trail.await_sender();
}

void hold_trail(const Deployment& deployment, const std::string& name, const std::string& reader) {
  const trail::Trail trail = trail_named(deployment, name);
  if (!trail.exists()) throw no_such_trail(name);
  if (!trail::find_reader(trail, reader)) trail::save_reader(trail, reader, {});
}

// The two halves of a flow may have different names, and the load awaits the path that the sending half has named.
std::optional<trail::Peer> peer_for(const Deployment& deployment, const trail::Peer& asking) {
  if (!asking.sends) return writing_peer(deployment, asking.trail);
  auto half = trail::find_peer(deployment, asking.trail + "_dp");
  const bool may_be_half =
      half && half->sends && asking.name.ends_with("_dp") && (half->user.empty() || half->user == asking.user);
  if (may_be_half &&
      (half->path_id == asking.path_id || !trail::has_delivered(trail_named(deployment, half->trail), half->name)))
    return half;
  return trail::find_peer(deployment, asking.name);
}

// Each holds the trail back, and takes an inotify instance, of which a system user has only 128.
void require_few_paths(const Deployment& deployment, const std::string& user) {
  if (std::ranges::count(trail::load_peers(deployment), user, &trail::Peer::user) < kMostPeersOfUser) return;
  throw Error(kForbidden, fmt::format("user {} has {} paths, which is the most", user, kMostPeersOfUser), "",
              "There, remove those that are not needed with DELETE DISTPATH, or add another user.");
}

}  // namespace

void require_free_name(const Deployment& deployment, const std::string& name) {
  if (name == kManager) throw Error(kUsage, "\"mgr\" is the name of the service", "", "Choose another.");
  if (!is_taken(deployment, name)) return;
  const Group existing = find_group(deployment, name).value_or(Group{name, GroupKind::path});
  throw Error(kAlreadyExists, fmt::format("{} exists already", existing.title()), "",
              fmt::format("Choose another name, or run: DELETE {} {}", existing.keyword(), name));
}

void add_path(const Deployment& deployment, Group path) {
  path.kind = GroupKind::path;
  path.id = new_group(deployment, path.name, path.kind).id;
  path.pulls ? prepare_copy(deployment, path.trail) : hold_trail(deployment, path.trail, path.name);
  save_group(deployment, path);
}

void add_remote_trail(const Deployment& deployment, const std::string& trail, const std::string& extract,
                      std::optional<std::uint32_t> megabytes) {
  const Group group = load_group(deployment, extract);
  if (group.is_pump) return;
  const std::string path = parse_group_name(extract + "_dp");
  require_free_name(deployment, path);
  if (group.kind != GroupKind::extract || group.trail.empty()) add_trail(deployment, trail, extract, megabytes);
  add_path(deployment, {.name = path, .trail = load_group(deployment, extract).trail, .owner = extract});
}

std::vector<Group> with_own_paths(const Deployment& deployment, std::vector<Group> groups) {
  const auto has = [&](const std::string& name) { return std::ranges::count(groups, name, &Group::name) > 0; };
  for (const Group& other : load_groups(deployment)) {
    if (has(other.owner) && !has(other.name)) groups.push_back(other);
  }
  return groups;
}

void add_peer(const Deployment& deployment, const trail::Peer& peer) {
  require_free_name(deployment, peer.name);
  if (deployment.defined_names("peer").size() >= kMostPeers) {
    throw Error(kWrongState, fmt::format("the deployment serves {} paths, which is the most", kMostPeers), "",
                "Remove those that are not needed with DELETE DISTPATH.");
  }
  peer.sends ? hold_trail(deployment, peer.trail, peer.name) : prepare_copy(deployment, peer.trail);
  trail::save_peer(deployment, peer);
}

void delete_peer(const Deployment& deployment, const trail::Peer& peer) {
  const trail::Trail trail = trail_named(deployment, peer.trail);
  trail::erase_peer(deployment, peer.name);
  if (peer.sends) return forget_reader(trail, peer.name);
  // Its connection ends at the next message, or for the lack of one.
  for (const auto end = SteadyClock::now() + 2 * net::kPatience; SteadyClock::now() < end && trail.has_writer();)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  trail::erase_peer(deployment, peer.name);  // with the state that it has saved meanwhile
}

std::optional<trail::Peer> writing_peer(const Deployment& deployment, const std::string& trail) {
  for (const trail::Peer& peer : trail::load_peers(deployment)) {
    if (peer.trail == trail && !peer.sends) return peer;
  }
  return std::nullopt;
}

trail::Peer expect_trail(const Deployment& deployment, const std::string& trail, const std::string& name) {
  if (auto known = writing_peer(deployment, trail)) return *known;
  const bool is_free = !name.empty() && name != kManager && !is_taken(deployment, name);
  trail::Peer peer{is_free ? name : parse_group_name(trail + "_in"), trail};
  add_peer(deployment, peer);
  return peer;
}

std::pair<trail::Peer, bool> admit_peer(const Deployment& deployment, const trail::Peer& asking, bool is_operator) {
  const auto is_asking = [&](const trail::Peer& peer) {
    return peer.sends == asking.sends && peer.trail == asking.trail;
  };
  if (const auto known = peer_for(deployment, asking);
      known && is_asking(*known) && known->user == asking.user && known->path_id == asking.path_id)
    return {*known, false};

  const File lock = deployment.lock();
  auto peer = peer_for(deployment, asking);
  const bool is_new = !peer;
  // Otherwise a sender that outlives its flow here would fill the disk with a trail that nothing reads.
  if (!peer && (asking.sends ? !trail_named(deployment, asking.trail).exists() : !is_operator)) {
    throw Error(kPeerFailed, fmt::format("it {} no trail {}", asking.sends ? "has" : "expects", asking.trail), "",
                asking.sends
                    ? fmt::format("There, run: cairn start {} SOURCE peer", asking.trail)
                    : fmt::format("There, run \"cairn start {0} peer TARGET\", or in the shell: ADD RMTTRAIL {0}",
                                  asking.trail));
  }
  if (!peer && !is_operator) require_few_paths(deployment, asking.user);
  if (!peer && asking.sends) add_peer(deployment, *(peer = asking));
  if (!peer) peer = expect_trail(deployment, asking.trail, asking.name);
  if (!is_asking(*peer) || (!is_operator && !peer->user.empty() && peer->user != asking.user)) {
    throw Error(kForbidden, fmt::format("path {} belongs to another user or trail", peer->name), "",
                fmt::format("Give this path another name. Or there, run: DELETE DISTPATH {}", peer->name));
  }
  // One that has been made anew may take its own place, but two must not keep throwing each other out.
  if (peer->path_id != asking.path_id && peer->path_id != 0 &&
      trail::read_link_state(deployment, peer->name).connected()) {
    throw Error(kPeerFailed, fmt::format("another path is connected as {}", peer->name), "",
                "Give this path, or the trail that it sends to, another name.");
  }
  peer->user = asking.user;
  peer->path_id = asking.path_id;
  trail::save_peer(deployment, *peer);
  return {*peer, is_new};
}

void require_no_paths(const Deployment& deployment, const std::string& trail, std::string_view action) {
  std::vector<Group> paths = load_groups(deployment);
  for (const trail::Peer& peer : trail::load_peers(deployment))
    paths.push_back({.name = peer.name, .kind = GroupKind::path, .trail = peer.trail});
  for (const Group& path : paths) {
    if (path.kind != GroupKind::path || path.trail != trail) continue;
    throw Error(kWrongState, fmt::format("{} uses trail {}, which {}", path.title(), trail, action), "",
                fmt::format("First run, in the shell: DELETE {} {}", path.keyword(), path.name));
  }
}

}  // namespace cairn::admin
