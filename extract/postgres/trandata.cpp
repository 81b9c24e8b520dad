#include "extract/postgres/trandata.h"

#include <thread>

#include "common/clock.h"
#include "common/log.h"
#include "common/postgres/sql.h"
#include "common/text.h"
#include "extract/postgres/ddl/triggers.h"

namespace cairn::extract {
namespace {

using namespace std::chrono_literals;
using postgres::identifier;
using postgres::literal;

const TableName kTrandataTable{"cairn", "trandata"};
constexpr auto kLockPatience = 30s;

std::string identity_clause(char identity, const std::string& index) {
  if (identity == 'i' && !index.empty()) return "USING INDEX " + identifier(index);
  return identity == 'f' ? "FULL" : identity == 'n' ? "NOTHING" : "DEFAULT";
}

// The first lock blocks no reads or writes, and waiting for it makes autovacuum give way. The second blocks all.
std::string set_identity(const TableName& table, const std::string& clause) {
  return fmt::format(
      "set local cairn.own = on; lock table only {0} in share update exclusive mode; set local lock_timeout = '100ms';"
      "alter table only {0} replica identity {1};",
      identifier(table), clause);
}

bool logs_all(Trandata purpose) { return purpose == Trandata::for_mapping || purpose == Trandata::all_columns; }
bool is_request(Trandata purpose) { return purpose >= Trandata::key; }

// FULL is preferred to a unique index, which the application could drop.
std::optional<std::string> choose_identity(const CatalogTable& table, Trandata purpose) {
  if (!logs_all(purpose) && table.has_primary_key) return "DEFAULT";
  if (!table.has_virtual_columns) return "FULL";
  if (!logs_all(purpose) && !table.unique_index.empty()) return identity_clause('i', table.unique_index);
  return std::nullopt;
}

bool needs_new_identity(const CatalogTable& table, Trandata purpose) {
  return table.table.needs_preparing || (logs_all(purpose) && table.identity != 'f');
}

// PostgreSQL refuses UPDATE and DELETE where a publication leaves out part of the identity.
void refuse_partly_published(postgres::Connection& connection, std::span<const CatalogTable> tables) {
  const std::string generated = connection.server_version() >= 180000 ? "attgenerated <> 'v'" : "attgenerated = ''";
  const auto partial = connection.execute(R"(
      select c.oid, pubname from pg_publication_tables join pg_publication p using (pubname),
        lateral (select format('%I.%I', schemaname, tablename)::regclass::oid) c (oid)
      where (pubupdate or pubdelete) and (
        exists (select from pg_publication_rel where prpubid = p.oid and prrelid = c.oid and prattrs is not null)
        or exists (select from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped
                     and attname <> all (attnames) and )" +
                                          generated + "))");
  for (const auto row : partial) {
    for (const CatalogTable& table : tables) {
      if (table.table.def.id != static_cast<TableId>(row.number(0)) || table.identity == 'f') continue;
      throw Error(kServerSetting, fmt::format("cannot log all columns of {}", table.table.def.name.text()),
                  fmt::format("Publication {} has only some of them, and PostgreSQL would then refuse every UPDATE and "
                              "DELETE on it.",
                              display_name(row.text(1))),
                  "Leave out ALLCOLS, or make that publication carry all columns.");
    }
  }
}

bool trandata_readable(postgres::Connection& connection) {
  return !connection
              .execute(R"(select from pg_class c join pg_namespace n on n.oid = relnamespace
      where nspname = 'cairn' and relname = 'trandata' and has_schema_privilege(n.oid, 'usage')
        and has_table_privilege(c.oid, 'select'))")
              .empty();
}

}  // namespace

void create_trandata_table(postgres::Connection& connection) {
  postgres::create_missing_table(connection, kTrandataTable, "source", R"(
      relation regclass primary key,
      format_version int not null default 1,
      requested boolean not null,
      original_identity "char" not null,
      original_index name not null)");
}

IdentityLock::IdentityLock(postgres::Connection& connection) : connection_(connection) {
  connection_.execute("select pg_advisory_lock(hashtextextended('cairn.trandata', 0))");
}

IdentityLock::~IdentityLock() { execute_quietly(connection_, "select pg_advisory_unlock_all()"); }

void run_politely(postgres::Connection& connection, const std::string& sql, std::string_view purpose) {
  for (const auto deadline = SteadyClock::now() + kLockPatience;; std::this_thread::sleep_for(400ms)) {
    try {
      postgres::Transaction transaction(connection, "begin; set local lock_timeout = '2s'");
      connection.execute(sql);
      transaction.commit();
      return;
    } catch (const postgres::ServerError& error) {
      if (error.sqlstate != "55P03" && error.sqlstate != "40P01") throw;
      if (SteadyClock::now() < deadline) continue;
      throw Error(kServerBusy, fmt::format("could not get the lock to {} within {} s", purpose, kLockPatience.count()),
                  open_transactions(connection), "Try again when the long transaction has ended.");
    }
  }
}

std::vector<Error> preparation_obstacles(postgres::Connection& connection, std::span<const CatalogTable> tables,
                                         Trandata purpose) {
  const std::string role = display_name(connection.user());
  std::vector<Error> obstacles;
  std::vector<std::string> owners;
  for (const CatalogTable& table : tables) {
    const std::string name = table.table.def.name.text();
    if (!table.owned && !contains(owners, table.owner)) {
      owners.push_back(table.owner);
      obstacles.emplace_back(kPrivilege, fmt::format("role {} does not own {} on the source", role, name),
                             "Only a table's owner may publish it or set its replica identity.",
                             fmt::format("As a superuser, run: GRANT {} TO {};", display_name(table.owner), role));
    }
    if (!needs_new_identity(table, purpose) || choose_identity(table, purpose)) continue;
    obstacles.emplace_back(
        kServerSetting, "cannot log all columns of " + name,
        "It has a virtual generated column, and PostgreSQL would then refuse every UPDATE and DELETE on it.",
        "Give the table a primary key and leave out ALLCOLS, make the column STORED, or exclude the table.");
  }
  return obstacles;
}

void prepare_tables(postgres::Connection& connection, std::span<const CatalogTable> tables, Trandata purpose) {
  if (logs_all(purpose)) refuse_partly_published(connection, tables);
  if (const auto found = preparation_obstacles(connection, tables, purpose); !found.empty()) throw Error(found.front());
  std::vector<std::pair<const CatalogTable*, std::string>> planned;
  for (const CatalogTable& table : tables) {
    const bool changes = needs_new_identity(table, purpose);
    if (changes || is_request(purpose)) {
      planned.emplace_back(&table, changes ? *choose_identity(table, purpose) : "");
    }
  }
  if (!planned.empty()) {
    postgres::Transaction transaction(connection);
    postgres::lock_cairn_schema(connection);
    create_trandata_table(connection);
    transaction.commit();
  }
  for (const auto& [table, clause] : planned) {
    const TableDef& def = table->table.def;
    const std::string remember = fmt::format(
        "insert into cairn.trandata as t (relation, requested, original_identity, original_index)"
        " values ({}, {}, '{}', {}) on conflict (relation) do update set requested = t.requested or excluded.requested",
        static_cast<std::uint64_t>(def.id), is_request(purpose), table->identity, literal(table->identity_index));
    run_politely(connection, (clause.empty() ? "" : set_identity(def.name, clause)) + remember,
                 "set the replica identity of " + def.name.text());
  }
}

void withdraw_requests(postgres::Connection& connection, std::span<const TableId> tables) {
  if (!trandata_readable(connection)) return;
  connection.query("update cairn.trandata set requested = false where relation::oid = any ($1)",
                   {postgres::oid_array(tables)});
}

std::vector<TableId> requested_tables(postgres::Connection& connection) {
  if (!trandata_readable(connection)) return {};
  return table_ids(connection.execute("select relation::oid from cairn.trandata where requested"));
}

void restore_tables(postgres::Connection& connection) {
  if (!trandata_readable(connection)) return;
  connection.execute("delete from cairn.trandata where not exists (select from pg_class where oid = relation)");
  const auto unused = connection.execute(R"(
      select c.oid, nspname, relname, original_identity,
             (select x.relname from pg_index join pg_class x on x.oid = indexrelid
              where indrelid = c.oid and x.relname = original_index),
             relreplident <> original_identity
      from cairn.trandata join pg_class c on c.oid = relation join pg_namespace n on n.oid = relnamespace
      where not requested and pg_has_role(relowner, 'usage')
        and not exists (select from pg_publication_rel join pg_publication p on p.oid = prpubid
                        where prrelid = c.oid and pubname like 'cairn%'))");
  // Someone else's publication may have come to rely on the identity.
  const auto relied_on = table_ids(connection.execute(R"(
      select format('%I.%I', schemaname, tablename)::regclass::oid
      from pg_publication_tables join pg_publication using (pubname) where pubupdate or pubdelete)"));
  for (const auto row : unused) {
    const TableName name{row.text(1), row.text(2)};
    const bool restore = row.flag(5) && !contains(relied_on, static_cast<TableId>(row.number(0)));
    if (row.flag(5) && !restore) {
      log::warning(
          "{0} keeps its replica identity, since another publication has it. To restore it all the same, run: "
          "ALTER TABLE {0} REPLICA IDENTITY {1};",
          name.text(), identity_clause(row.text(3).front(), row.text(4)));
    }
    run_politely(connection,
                 (restore ? set_identity(name, identity_clause(row.text(3).front(), row.text(4))) : "") +
                     fmt::format("delete from cairn.trandata where relation::oid = {}", row.number(0)),
                 "restore the replica identity of " + name.text());
  }
  postgres::Transaction transaction(connection);
  postgres::lock_cairn_schema(connection);
  if (!postgres::table_exists(connection, kDdlLog)) postgres::drop_if_empty(connection, kTrandataTable);
  transaction.commit();
}

}  // namespace cairn::extract
