// The admin shell's state between commands.
#pragma once

#include <optional>
#include <vector>

#include "common/deployment/group.h"
#include "common/language/statement.h"
#include "common/net/address.h"
#include "tools/admin/audit.h"
#include "trail/path/peer.h"

namespace cairn::shell {

// A user of the service.
struct Visitor {
  admin::Caller caller;
  bool may_change = false;
};

class Shell {
 public:
  explicit Shell(Deployment deployment, bool keeps_going = false)
      : deployment_(std::move(deployment)), keeps_going_(keeps_going) {}
  Shell(Deployment deployment, Visitor visitor) : deployment_(std::move(deployment)), visitor_(std::move(visitor)) {}

  // Stops at EXIT, or at the first command that fails, whose error gets its file and line.
  // One that keeps going shows the error instead.
  void run(std::vector<Statement> statements);
  void obey(const Path& script);

  const Deployment& deployment() const { return deployment_; }
  // That of the last DBLOGIN.
  const Alias& login() const;
  void set_login(std::optional<Alias> alias) { login_ = std::move(alias); }
  const std::optional<Alias>& last_login() const { return login_; }

  // Commands go to that deployment from now on, or without one to this.
  void connect(std::optional<net::Address> service);
  // They go nowhere until connect().
  void lose_way() { is_lost_ = true; }

  // These throw for a visitor who may not.
  bool has_visitor() const { return visitor_.has_value(); }
  void require_on_machine(std::string_view what) const;
  void require_operator(std::string_view what) const;

  // Takes "[EXTRACT | REPLICAT | DISTPATH | ER] name", where the name may hold wildcards.
  // With `peers`, DISTPATH also finds the paths that other deployments start.
  std::vector<Group> take_groups(Statement& statement, std::vector<trail::Peer>* peers = nullptr) const;

  void exit() { exited_ = true; }
  bool exited() const { return exited_; }
  bool has_failed() const { return has_failed_; }

 private:
  void run_one(Statement& statement);

  Deployment deployment_;
  std::optional<Visitor> visitor_;
  std::optional<net::Address> service_;
  bool is_lost_ = false;
  bool keeps_going_ = false;
  bool has_failed_ = false;
  std::optional<Alias> login_;
  int scripts_open_ = 0;
  bool exited_ = false;
};

}  // namespace cairn::shell
