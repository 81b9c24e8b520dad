// What the log does not carry, and a cutover therefore takes across by itself.
#pragma once

#include <map>

#include "tools/admin/check.h"
#include "tools/admin/side.h"

namespace cairn::admin {

// Sets the target's exactly, backwards too. Returns their number.
std::size_t carry_sequences(Databases& both, const FlowEnds& ends);

// Refreshes those that hold rows on the source, each after those that it reads. Returns their number.
std::size_t refresh_materialized_views(postgres::Connection& source, const Endpoint& target,
                                       const std::stop_token& stop);

std::vector<Error> lacks_for_large_objects(postgres::Connection& connection, Side side);

class LargeObjects {
 public:
  // Reads all of the target's. Those that the source lacks are its own and stay, unless it `was_equal` once.
  LargeObjects(Databases& both, bool was_equal);
  // Reads all of the source's, and unless it only `rehearses` makes the target's equal. Returns how many differed.
  std::size_t carry(bool rehearses);

 private:
  struct Fingerprint {
    std::int64_t hash = 0;
    std::string rights;
    bool operator==(const Fingerprint&) const = default;
  };
  using Fingerprints = std::map<std::int64_t, Fingerprint>;

  static Fingerprints read(postgres::Connection& connection);
  void copy(std::int64_t object);

  Databases& both_;
  bool deletes_;
  Fingerprints on_target_;
  std::vector<std::string> roles_;   // that the target has
  std::vector<std::string> owners_;  // those that this login can give an object to
};

}  // namespace cairn::admin
