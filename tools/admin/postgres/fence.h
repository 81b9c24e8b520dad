// The fence that stops an application's writes to a database, and changes nothing in its schema.
//
// Ordinary roles lose CONNECT. A superuser ignores that, so it gets a setting under which its login to this one
// database fails. Open sessions are ended. Cairn's own login, the server's first superuser and spared roles can still
// connect, and for them the database is read-only by default.
#pragma once

#include <stop_token>

#include "common/postgres/connection.h"
#include "tools/admin/side.h"

namespace cairn::admin {

// Both are SQL, worked out beforehand, so that a fence can be lifted whatever has been interrupted.
struct Fence {
  std::string raise;
  std::string lift;
};

// The privileges that this login lacks, whoever is connected.
std::vector<Error> lacks_for_fence(postgres::Connection& connection, Side side);

// For a database that is to take writes, and has a fence that no record tells how to lift.
std::optional<Error> stray_fence(postgres::Connection& connection, Side side);

class Fencer {
 public:
  Fencer(postgres::Connection& connection, Side side, const std::vector<std::string>& spared);

  std::vector<Error> obstacles();
  Fence plan();
  // "3 of shop_app"
  std::vector<std::string> sessions();
  // Those with a session now that will be able to connect again.
  std::vector<std::string> roles_let_back_in();
  // Returns once nothing that began before it can still commit.
  void raise(const Fence& fence, const std::stop_token& stop);
  void lift(const Fence& fence);

 private:
  std::string others() const;

  postgres::Connection& connection_;
  Side side_;
  std::string spared_;
};

}  // namespace cairn::admin
