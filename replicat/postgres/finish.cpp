#include "replicat/postgres/finish.h"

#include <fmt/format.h>

#include <atomic>

#include "common/log.h"
#include "common/postgres/schema_archive.h"
#include "common/postgres/sql.h"
#include "common/threads.h"
#include "replicat/postgres/ddl/alter.h"

namespace cairn::replicat {
namespace {

using namespace std::chrono_literals;
using postgres::Connection;

// Autovacuum never analyzes a partitioned table, and analyzing one covers its partitions.
void analyze(const postgres::ProgramLogin& login, Connection& catalog, const LoadEnd& end, std::string_view condition,
             const std::stop_token& stop) {
  std::vector<std::string> names;
  names.reserve(end.tables.size());
  for (const TableName& table : end.tables) names.push_back(postgres::identifier(table));
  const auto roots = catalog
                         .execute(fmt::format(R"(
      select coalesce(pg_partition_root(t), t) from unnest({}) n (name), to_regclass(name) t
      where t is not null and {} group by 1 order by sum(pg_relation_size(t)) desc)",
                                              postgres::text_array(names), condition))
                         .first_column();
  std::atomic<std::size_t> next = 0;
  in_parallel(std::min<std::size_t>(end.workers, roots.size()), stop, [&](unsigned, const std::stop_token& own) {
    Connection connection(login.endpoint, login.session_name);
    const std::stop_callback on_stop(own, [&] { connection.interrupt(); });
    connection.execute("set synchronous_commit = off");
    for (std::size_t i = 0; (i = next++) < roots.size();) connection.execute("analyze " + roots[i]);
  });
}

// Cairn's own watch for silence does not reach into pg_restore. One that works keeps a backend busy.
void watch_restore(Connection& catalog, const std::string& session_name, const std::stop_token& stop) {
  const auto patience = 3 * catalog.patience();
  for (auto idle = 0s; sleep_unless_stopped(1s, stop);) {
    const auto busy = catalog.query(R"(
        select from pg_stat_activity where application_name = $1::name and pid <> pg_backend_pid()
        and (wait_event is distinct from 'ClientRead' or state_change > now() - interval '2s'))",
                                    {session_name});
    idle = busy.empty() ? idle + 1s : 0s;
    if (patience > 0s && idle > patience) throw Error(kUnreachable, "pg_restore's connections have gone silent");
  }
}

void restore_watched(const postgres::SchemaArchive& archive, const std::vector<postgres::ArchiveEntry>& entries,
                     const postgres::ProgramLogin& login, Connection& catalog, const LoadEnd& end,
                     const std::stop_token& stop) {
  std::stop_source over;
  const std::stop_callback on_stop(stop, [&] { over.request_stop(); });
  in_parallel(2, over.get_token(), [&](unsigned role, const std::stop_token& own) {
    if (role == 1) return watch_restore(catalog, login.session_name, own);
    archive.restore(end.folder, entries, fmt::format("--jobs={}", end.workers), login, own);
    over.request_stop();
  });
}

// Workers that add foreign keys can deadlock, and the last process's pg_restore may have got one more thing done.
void restore(const postgres::SchemaArchive& archive, const postgres::ProgramLogin& login, Connection& catalog,
             const LoadEnd& end, const std::stop_token& stop) {
  auto entries = still_missing(catalog, archive.after_rows);
  while (true) {
    try {
      return restore_watched(archive, entries, login, catalog, end, stop);
    } catch (const Error& error) {
      if (error.transient()) throw;
      if (stop.stop_requested()) throw Error(kServerBusy, "stopped");
      const std::size_t before = entries.size();
      entries = still_missing(catalog, std::move(entries));
      if (entries.size() < before) continue;
      throw Error(error.code, "cannot build the indexes, constraints and triggers on the target", error.detail,
                  "Mend the cause, or create that object yourself under the same name. Then start Replicat again.");
    }
  }
}

}  // namespace

void finish_postgres_load(const postgres::ProgramLogin& login, const LoadEnd& end, const std::stop_token& stop) {
  if (end.tables.empty()) return;
  Connection catalog(login.endpoint, login.session_name);
  const std::stop_callback on_stop(stop, [&] { catalog.interrupt(); });
  // First, since checking foreign keys and filling materialized views need good plans.
  analyze(login, catalog, end, "true", stop);
  if (end.described) {
    postgres::Transaction transaction(catalog);
    build_missing_parts(catalog, *end.described, end.context);
    transaction.commit();
  } else if (const auto archive = postgres::SchemaArchive::read(end.folder)) {
    restore(*archive, login, catalog, end, stop);
  } else {
    return;
  }
  analyze(login, catalog, end,
          "(t in (select indrelid from pg_index where indexprs is not null) or t in (select stxrelid from "
          "pg_statistic_ext))",
          stop);
}

}  // namespace cairn::replicat
