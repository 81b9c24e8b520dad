// Paths that this deployment starts, and the peers whose paths it serves. Callers of those that change anything hold
// the deployment's lock.
#pragma once

#include "common/deployment/group.h"
#include "trail/path/peer.h"

namespace cairn::admin {

// Its parameter file is the caller's to write.
void add_path(const Deployment& deployment, Group path);
// For a pump it only checks. An Extract gets the trail here too, and a path of its own that sends it.
void add_remote_trail(const Deployment& deployment, const std::string& trail, const std::string& extract,
                      std::optional<std::uint32_t> megabytes);
// With the paths that belong to those that are Extracts.
std::vector<Group> with_own_paths(const Deployment& deployment, std::vector<Group> groups);
// Where the login goes that a path's address came with.
inline Alias own_login(const std::string& path) { return {path, "network"}; }

void add_peer(const Deployment& deployment, const trail::Peer& peer);
// Returns once it has stopped writing.
void delete_peer(const Deployment& deployment, const trail::Peer& peer);
// The one whose frames fill this trail.
std::optional<trail::Peer> writing_peer(const Deployment& deployment, const std::string& trail);
// Lets another deployment send this trail, unless one may already.
trail::Peer expect_trail(const Deployment& deployment, const std::string& trail, const std::string& name = {});
// The peer that a connection is for, and whether it has had to be added. This takes the lock.
std::pair<trail::Peer, bool> admit_peer(const Deployment& deployment, const trail::Peer& asking, bool is_operator);

// Throws if a path or a peer sends or fills the trail, which `action` would break.
void require_no_paths(const Deployment& deployment, const std::string& trail, std::string_view action);
// Throws if a group or a peer has the name.
void require_free_name(const Deployment& deployment, const std::string& name);

}  // namespace cairn::admin
