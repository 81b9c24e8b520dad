// Replica identities. A published table without a usable one makes the application's UPDATE and DELETE fail,
// so a table is prepared before it is published. cairn.trandata remembers what to restore.
#pragma once

#include <span>

#include "extract/postgres/catalog.h"

namespace cairn::extract {

enum class Trandata {
  for_slot,     // only where needed, and undone when no publication has the table any more
  for_mapping,  // all columns, for as long
  key,          // the last two are the user's own request, and stay until they are deleted
  all_columns,
};

// Held from reading a table's identity until it is published, or another deployment could restore it in between.
class IdentityLock {
 public:
  explicit IdentityLock(postgres::Connection& connection);
  IdentityLock(const IdentityLock&) = delete;
  ~IdentityLock();

 private:
  postgres::Connection& connection_;
};

// What would make prepare_tables() refuse, once for each fix.
std::vector<Error> preparation_obstacles(postgres::Connection& connection, std::span<const CatalogTable> tables,
                                         Trandata purpose);
// Changes nothing unless this login may change every table.
void prepare_tables(postgres::Connection& connection, std::span<const CatalogTable> tables, Trandata purpose);
// Inside a transaction that has the lock on Cairn's schema.
void create_trandata_table(postgres::Connection& connection);
void withdraw_requests(postgres::Connection& connection, std::span<const TableId> tables);
std::vector<TableId> requested_tables(postgres::Connection& connection);
// Restores the tables that are neither published nor requested.
void restore_tables(postgres::Connection& connection);

// Runs `sql` in a transaction that never makes the application's statements queue for long behind its locks.
void run_politely(postgres::Connection& connection, const std::string& sql, std::string_view purpose);

}  // namespace cairn::extract
