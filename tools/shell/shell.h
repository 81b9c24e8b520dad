// The admin shell's state between commands.
#pragma once

#include <optional>
#include <vector>

#include "common/deployment/group.h"
#include "common/language/statement.h"

namespace cairn::shell {

class Shell {
 public:
  explicit Shell(Deployment deployment, bool keeps_going = false)
      : deployment_(std::move(deployment)), keeps_going_(keeps_going) {}

  // Stops at EXIT, or at the first command that fails, whose error gets its file and line.
  // One that keeps going shows the error instead.
  void run(std::vector<Statement> statements);
  void obey(const Path& script);

  const Deployment& deployment() const { return deployment_; }
  // That of the last DBLOGIN.
  const Alias& login() const;
  void set_login(std::optional<Alias> alias) { login_ = std::move(alias); }

  // Takes "[EXTRACT | REPLICAT | ER] name", where the name may hold wildcards.
  std::vector<Group> take_groups(Statement& statement) const;

  void exit() { exited_ = true; }
  bool exited() const { return exited_; }
  bool has_failed() const { return has_failed_; }

 private:
  void run_one(Statement& statement);

  Deployment deployment_;
  bool keeps_going_;
  bool has_failed_ = false;
  std::optional<Alias> login_;
  int scripts_open_ = 0;
  bool exited_ = false;
};

}  // namespace cairn::shell
