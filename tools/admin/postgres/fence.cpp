#include "tools/admin/postgres/fence.h"

#include "common/postgres/sql.h"
#include "common/text.h"
#include "common/threads.h"
#include "tools/admin/postgres/databases.h"

namespace cairn::admin {
namespace {

using postgres::identifier;

constexpr auto kPoll = std::chrono::milliseconds(1);

constexpr const char* kThisDatabase = "(select oid from pg_database where datname = current_database())";

// Of pg_stat_activity joined with pg_roles.
constexpr const char* kMayEnd = R"((current_setting('is_superuser') = 'on' or
    not rolsuper and (pg_has_role(usesysid, 'usage') or pg_has_role('pg_signal_backend', 'usage'))))";

// They outlive their sessions.
void refuse_prepared_transactions(postgres::Connection& connection, const std::string& older_than) {
  const auto names = connection
                         .query(
                             "select quote_literal(gid) from pg_prepared_xacts"
                             " where database = current_database() and prepared <= now() - $1::interval",
                             {older_than})
                         .first_column();
  if (names.empty()) return;
  throw Error(kCannotFence, "prepared transactions could still commit behind the fence: " + listed(names), "",
              "Let their coordinator finish, or end each with COMMIT PREPARED or ROLLBACK PREPARED.");
}

std::vector<Error> lack_of_ownership(postgres::Connection& connection, Side side) {
  const auto owner = connection.execute(
      "select pg_get_userbyid(datdba) from pg_database where datname = current_database() and not pg_has_role(datdba, "
      "'usage')");
  if (owner.empty()) return {};
  const std::string login = display_name(connection.user());
  const std::string database = display_name(connection.database());
  return {{kPrivilege,
           fmt::format("role {} does not own the {}'s database, so it cannot fence it", login, side_name(side)),
           fmt::format("Membership in its owner, {}, would do too.", display_name(owner.front().text(0))),
           fmt::format("As a superuser, run: ALTER DATABASE {} OWNER TO {};", database, login)}};
}

Error lack_of_signals(postgres::Connection& connection, Side side) {
  const std::string login = display_name(connection.user());
  return {kPrivilege, fmt::format("role {} may not end the application's sessions on the {}", login, side_name(side)),
          "", fmt::format("As a superuser, run: GRANT pg_signal_backend TO {};", login)};
}

}  // namespace

std::vector<Error> lacks_for_fence(postgres::Connection& connection, Side side) {
  auto lacks = lack_of_ownership(connection, side);
  if (!connection.execute("select pg_has_role('pg_signal_backend', 'usage')").front().flag(0)) {
    lacks.push_back(lack_of_signals(connection, side));
  }
  return lacks;
}

std::optional<Error> stray_fence(postgres::Connection& connection, Side side) {
  const std::string database = display_name(connection.database());
  const auto lifts = connection
                         .query(fmt::format(R"(
      select case when setrole = 0 then format('ALTER DATABASE %s RESET default_transaction_read_only;', $1::text)
             else format('ALTER ROLE %s IN DATABASE %s RESET session_preload_libraries;', setrole::regrole, $1) end
      from pg_db_role_setting, unnest(setconfig) setting
      where setdatabase = {} and (setting = 'session_preload_libraries=fenced_by_cairn_cutover'
                                  or setrole = 0 and setting = 'default_transaction_read_only=on'))",
                                            kThisDatabase),
                                {database})
                         .first_column();
  if (lifts.empty()) return std::nullopt;
  return Error(kWrongState, fmt::format("the {} would not take the application's writes", side_name(side)),
               "It is read-only by default, as the fence of an earlier flow leaves it.",
               fmt::format("Run there: SET default_transaction_read_only = off; {} Then GRANT CONNECT ON DATABASE {} "
                           "to the application's roles.",
                           fmt::join(lifts, " "), database));
}

Fencer::Fencer(postgres::Connection& connection, Side side, const std::vector<std::string>& spared)
    : connection_(connection), side_(side), spared_(postgres::text_array(spared)) {}

// WAL senders write nothing. Autovacuum has no role.
std::string Fencer::others() const {
  return fmt::format(R"( from pg_stat_activity join pg_roles r on r.oid = usesysid
      where datname = current_database() and usename <> all ({})
        and not (usename = session_user and application_name ~ '^cairn(_|$)')
        and pid not in (select active_pid from pg_replication_slots where active))",
                     spared_);
}

std::vector<Error> Fencer::obstacles() {
  auto found = lack_of_ownership(connection_, side_);
  // A session that is open stays writable. Nothing can be known of a superuser, such as a managed service's own.
  for (const auto row : connection_.execute(fmt::format(R"(
      select quote_ident(rolname), min(c.oid::regclass::text) from pg_roles r, pg_class c
      where rolname = any ({}) and not rolsuper and relkind in ('r', 'p') and c.oid >= 16384 and relpersistence <> 't'
        and (has_table_privilege(r.oid, c.oid, 'delete, truncate') or has_any_column_privilege(r.oid, c.oid, 'insert, update'))
      group by 1)",
                                                        spared_))) {
    found.emplace_back(kCannotFence,
                       fmt::format("role {} cannot be spared, since it may write to {}", row.text(0), row.text(1)), "",
                       "Leave it out of --spare, or revoke its rights to write.");
  }
  const auto unknown =
      connection_.execute(fmt::format("select unnest({}) except select rolname from pg_roles", spared_));
  if (!unknown.empty())
    found.emplace_back(kNotFound, "there is no role " + listed(unknown.first_column()), "", "Correct --spare.");
  for (const auto row : connection_.execute(
           fmt::format("select rolsuper, string_agg(distinct quote_ident(usename), ', '){} and not {} group by 1",
                       others(), kMayEnd))) {
    if (!row.flag(0)) {
      found.push_back(lack_of_signals(connection_, side_));
      continue;
    }
    found.emplace_back(kCannotFence,
                       fmt::format("superuser {} has a session, which only a superuser could end", row.text(1)), "",
                       "Close it. If that role never writes to the flow's tables, add --spare ROLE.");
  }
  const auto writers = connection_.execute(fmt::format(R"(
      select 'subscription ' || quote_ident(subname) from pg_subscription where subenabled and subdbid = {}
      union select 'Replicat ' || split_part(application_name, ' ', 2) from pg_stat_activity
      where datname = current_database() and application_name like 'cairn %')",
                                                       kThisDatabase));
  if (!writers.empty()) {
    found.emplace_back(kCannotFence, "these would write through the fence: " + listed(writers.first_column()), "",
                       "Stop them first.");
  }
  try {
    refuse_prepared_transactions(connection_, "2s");  // a coordinator's own come and go
  } catch (const Error& error) {
    found.push_back(error);
  }
  return found;
}

Fence Fencer::plan() {
  const std::string database = identifier(connection_.database());
  const std::string kept = fmt::format("(rolname = session_user or rolname = any ({}))", spared_);
  const std::string connects = fmt::format(
      "(select grantee, is_grantable from pg_database, aclexplode(coalesce(datacl, acldefault('d', datdba)))"
      " where oid = {} and privilege_type = 'CONNECT') c",
      kThisDatabase);
  Fence fence;
  const auto step = [&](const std::string& raise, const std::string& lift) {
    fence.raise += raise + ";\n";
    fence.lift = lift + ";\n" + fence.lift;
  };
  // Whoever is spared keeps the access that it has, by whatever grant.
  for (const auto row : connection_.execute(fmt::format(
           "select rolname from pg_roles where {} and not rolsuper and has_database_privilege(oid, {}, 'connect')"
           " and oid not in (select grantee from {})",
           kept, kThisDatabase, connects))) {
    step(fmt::format("GRANT CONNECT ON DATABASE {} TO {}", database, identifier(row.text(0))),
         fmt::format("REVOKE CONNECT ON DATABASE {} FROM {}", database, identifier(row.text(0))));
  }
  for (const auto row : connection_.execute(
           fmt::format("select rolname, bool_or(is_grantable) from {} left join pg_roles r on r.oid = grantee"
                       " where grantee = 0 or not ({} or rolsuper) group by 1 order by 1",
                       connects, kept))) {
    const std::string role = row.null(0) ? "PUBLIC" : identifier(row.text(0));
    step(fmt::format("REVOKE CONNECT ON DATABASE {} FROM {} CASCADE", database, role),
         fmt::format("GRANT CONNECT ON DATABASE {} TO {}{}", database, role, row.flag(1) ? " WITH GRANT OPTION" : ""));
  }
  const auto setting = [&](std::string_view role, std::string_view name) {
    return fmt::format(
        "(select split_part(s, '=', 2) from pg_db_role_setting, unnest(setconfig) s"
        " where setdatabase = {} and setrole = {} and s like '{}=%')",
        kThisDatabase, role, name);
  };
  for (const auto row : connection_.execute(fmt::format("select rolname from pg_roles r where rolsuper and rolcanlogin "
                                                        "and oid <> 10 and not {} and {} and {} is null",
                                                        kept, is_superuser(connection_),
                                                        setting("r.oid", "session_preload_libraries")))) {
    const std::string alter = fmt::format("ALTER ROLE {} IN DATABASE {} ", identifier(row.text(0)), database);
    step(alter + "SET session_preload_libraries = 'fenced_by_cairn_cutover'",
         alter + "RESET session_preload_libraries");
  }
  const auto before = connection_.execute("select " + setting("0", "default_transaction_read_only"));
  const std::string alter = fmt::format("ALTER DATABASE {} ", database);
  step(alter + "SET default_transaction_read_only = on",
       alter + (before.front().null(0)
                    ? "RESET default_transaction_read_only"
                    : "SET default_transaction_read_only = " + postgres::literal(before.front().text(0))));
  return fence;
}

std::vector<std::string> Fencer::sessions() {
  return connection_
      .execute("select count(*) || ' of ' || quote_ident(usename)" + others() + " group by usename order by usename")
      .first_column();
}

std::vector<std::string> Fencer::roles_let_back_in() {
  return connection_
      .execute("select distinct quote_ident(usename)" + others() +
               " and (usesysid = 10 or pg_has_role(usesysid, session_user, 'usage') and not rolsuper or usename = "
               "session_user)")
      .first_column();
}

void Fencer::raise(const Fence& fence, const std::stop_token& stop) {
  connection_.execute(fence.raise);
  const auto await_none = [&](const std::string& query) {
    while (!connection_.execute(query).empty()) {
      if (!sleep_unless_stopped(kPoll, stop)) throw Error(kTimedOut, "sessions on the source did not end");
    }
  };
  // A login that passed the checks a moment ago is not in pg_stat_activity yet, but holds this lock until it is.
  const std::string logging_in = fmt::format(
      "select virtualtransaction from pg_locks where locktype = 'object' and classid = 'pg_database'::regclass"
      " and objid = {} and mode = 'RowExclusiveLock'",
      kThisDatabase);
  await_none(logging_in + fmt::format(" and virtualtransaction = any ({})",
                                      postgres::text_array(connection_.execute(logging_in).first_column())));
  const auto pids = connection_.execute("select pid, pg_terminate_backend(pid)" + others()).first_column();
  await_none(fmt::format("select from pg_stat_activity where pid = any ('{{{}}}')", fmt::join(pids, ",")));
  refuse_prepared_transactions(connection_, "0");
}

// A session that began behind the fence would stay read-only.
void Fencer::lift(const Fence& fence) {
  const auto raised =
      connection_.execute(fmt::format("select from pg_db_role_setting where setdatabase = {} and setrole = 0 and "
                                      "'default_transaction_read_only=on' = any (setconfig)",
                                      kThisDatabase));
  connection_.execute(fence.lift);
  if (raised.empty()) return;
  connection_.execute(fmt::format("select pg_terminate_backend(pid){} and {}", others(), kMayEnd));
}

}  // namespace cairn::admin
