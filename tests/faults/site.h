// The seam between the fault harness and a kind of database. A site is one end of the flow: a server, the network that
// leads to it, and a database that holds the bank.
#pragma once

#include <memory>
#include <optional>
#include <random>

#include "tools/sandbox/database.h"
#include "tools/sandbox/relay.h"

namespace cairn::faults {

// Each transfer takes the next number, moves an amount between two accounts, and appends entries with that number to a
// table without a key. It also adds to the counter's totals, so that one query can tell whether all is there once.
struct Transfer {
  int from = 0;
  int to = 0;
  int amount = 0;
  int entries = 1;
};

inline constexpr int kAccounts = 4000;

struct Books {
  struct Totals {
    std::int64_t number = 0;   // the highest
    std::int64_t entries = 0;  // how many
    std::int64_t numbers = 0;  // of all entries, summed
    std::int64_t moved = 0;    // each balance times its account's id, summed
    bool operator==(const Totals&) const = default;
  };
  Totals counter;
  Totals found;  // in the other tables
  std::int64_t first_entries = 0;
  std::int64_t balance = 0;
};

// One connection of the application's. Its calls throw when the server or a fence will not have them.
class Teller {
 public:
  virtual ~Teller() = default;
  // Returns its number, once it is committed.
  virtual std::int64_t transfer(const Transfer& transfer) = 0;
  // All from one snapshot.
  virtual Books read_books() = 0;
};

class Site {
 public:
  virtual ~Site() = default;

  // For Cairn, through the network. The second login can do all that the first can.
  virtual std::string address(bool second_login) const = 0;
  virtual sandbox::Relay& network() = 0;
  // It replaces the one before.
  virtual void create_database(bool with_bank) = 0;

  // Any thread may call these.
  virtual std::unique_ptr<Teller> open_teller() = 0;
  virtual std::unique_ptr<Teller> open_auditor() = 0;  // which a fence lets in
  virtual void change_schema(std::mt19937& random) = 0;

  // Commits about this much that does not compress.
  virtual void write_ballast(int megabytes) = 0;
  virtual sandbox::Database::Digest digest() = 0;
  virtual std::string schema() = 0;
  // What Cairn has left in the database.
  virtual std::string leftovers() = 0;

  virtual void crash() = 0;
  virtual void stop() = 0;
  virtual void start() = 0;
  // Restarts the server to do so.
  virtual void back_up() = 0;
  // Crashes it, and starts it from the backup.
  virtual void restore() = 0;
  // Some or all of Cairn's.
  virtual void end_sessions(std::mt19937& random) = 0;
  // Commits then hang after they are on disk, and before they are visible.
  virtual void hold_commits(bool hold) = 0;
  virtual bool has_held_commit() = 0;

  // As a source.
  virtual void drop_slot() = 0;
  virtual void invalidate_slot() = 0;
  // Has the server take stock of how much of its log it must keep.
  virtual void review_log() = 0;
  virtual bool can_fail_over() const = 0;
  virtual void add_standby() = 0;
  virtual void fail_over() = 0;
};

// Nothing if there is no server.
std::unique_ptr<Site> open_postgres_site();

}  // namespace cairn::faults
