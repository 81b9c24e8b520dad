#include "tools/service/peers.h"

#include "common/events.h"
#include "common/text.h"
#include "tools/admin/groups.h"
#include "tools/admin/paths.h"
#include "trail/path/session.h"
#include "trail/retention.h"

namespace cairn::service {
namespace {

constexpr std::chrono::milliseconds kRightsInterval{200};

trail::Peer asking_peer(net::Target target, const admin::User& user) {
  const bool sends = target.segments == std::vector<std::string>{"sources"};
  if (!sends && target.segments != std::vector<std::string>{"targets"})
    throw Error(kNotFound, "a path connects to /services/v2/sources or /services/v2/targets");
  return {parse_group_name(target.query["path"]), parse_trail_name(target.query["trail"]), sends, user.name,
          parse_number<std::uint64_t>(target.query["id"]).value_or(0)};
}

}  // namespace

void Peers::serve(const net::Target& target, const admin::User& user, net::Link& link) {
  const trail::Peer asking = asking_peer(target, user);
  const bool is_operator = user.role == admin::Role::admin;
  const std::string_view verb = asking.sends ? "read" : "write";
  if (!is_operator && !contains(asking.sends ? user.reads : user.writes, asking.trail)) {
    record_audit(deployment_, {fmt::format("{} trail {}", verb, asking.trail), "refused", user.name, link.remote()});
    throw Error(kForbidden, fmt::format("user {} may not {} trail {}", user.name, verb, asking.trail), "",
                fmt::format("There, make a user with: cairn user add NAME --{}s {}", verb, asking.trail));
  }
  const auto admitted = admin::admit_peer(deployment_, asking, is_operator);
  const trail::Peer& peer = admitted.first;
  const trail::Trail trail = admin::trail_named(deployment_, peer.trail);
  const auto check_rights = [&, checked = SteadyClock::now()](const trail::LinkState&) mutable {
    if (SteadyClock::now() - checked < kRightsInterval) return;
    checked = SteadyClock::now();
    if (!trail::find_peer(deployment_, peer.name) ||
        admin::find_user(deployment_, user.name).value_or(admin::User{}).token_key != user.token_key) {
      throw Error(kForbidden, "the path or its user has been removed");
    }
  };
  take_over(peer.name, link);
  try {
    link.accept_upgrade();
    log::info("path {} of user {} is connected from {}, to {} trail {}", peer.name, user.name, link.remote(), verb,
              peer.trail);
    trail::run_path({.deployment = deployment_,
                     .name = peer.name,
                     .trail = trail,
                     .sends = peer.sends,
                     .on_progress = check_rights},
                    link);
  } catch (const std::exception&) {
    log::info("path {} is disconnected: {}", peer.name, current_error().what());
  }
  leave(peer.name);
  // A stranger that has taken nothing must not hold the trail back.
  if (!peer.sends || !admitted.second) return;
  const File lock = deployment_.lock();
  const bool is_same = trail::find_peer(deployment_, peer.name).value_or(trail::Peer{}).path_id == peer.path_id;
  if (is_same && !trail::has_delivered(trail, peer.name)) admin::delete_peer(deployment_, peer);
}

// After a cut, the old connection may still look alive. A trail's lock does not shut out this process's own threads.
void Peers::take_over(const std::string& name, net::Link& link) {
  std::unique_lock lock(mutex_);
  while (!links_.try_emplace(name, &link).second) {
    links_.at(name)->interrupt();
    left_.wait(lock);
  }
}

void Peers::leave(const std::string& name) {
  const std::lock_guard lock(mutex_);
  links_.erase(name);
  left_.notify_all();
}

}  // namespace cairn::service
