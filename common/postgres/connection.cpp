#include "common/postgres/connection.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "common/postgres/sql.h"
#include "common/text.h"

namespace cairn::postgres {
namespace {

constexpr int kOldestVersion = 150000;

constexpr std::string_view kSessionSettings =
    "set search_path = pg_catalog, pg_temp; set datestyle = 'ISO, YMD'; set intervalstyle = postgres;"
    "set extra_float_digits = 3; set timezone = 'UTC'; set bytea_output = hex; set lc_monetary = 'C';"
    "set xmloption = content; set array_nulls = on; set standard_conforming_strings = on;"
    "set quote_all_identifiers = off; set row_security = off; set jit = off; set client_min_messages = warning;"
    "set default_transaction_isolation = 'read committed'; set default_transaction_read_only = off;"
    "set statement_timeout = 0; set lock_timeout = 0; set idle_in_transaction_session_timeout = 0;"
    "set idle_session_timeout = 0; set client_connection_check_interval = '1s';"
    // So that the backend of a client whose machine has vanished gives up its locks and its snapshot.
    "set tcp_keepalives_idle = 15; set tcp_keepalives_interval = 5; set tcp_keepalives_count = 3;";

std::string one_line(std::string text) {
  boost::replace_all(text, "\n\t", " ");
  boost::replace_all(text, "\n", " ");
  return boost::trim_copy(text);
}

// A failed login has no SQLSTATE in libpq's interface, so its cause is read from the text.
Error login_error(PGconn* connection, const Endpoint& endpoint) {
  const std::string said = one_line(PQerrorMessage(connection));
  const auto says = [&](std::string_view words) { return said.find(words) != std::string::npos; };
  const std::string message = fmt::format("cannot connect to {}", endpoint.address);
  const std::string user = PQuser(connection) != nullptr ? display_name(PQuser(connection)) : "";

  if (says("authentication failed") || PQconnectionNeedsPassword(connection) != 0) {
    return {kLoginRefused, message, said,
            "Give the right password: in the URL, PGPASSWORD or ~/.pgpass, or for a stored login with "
            "ALTER CREDENTIALSTORE REPLACE USER."};
  }
  if (says("pg_hba.conf")) {
    return {kLoginRefused, message, said,
            "Allow this host, user and database in the server's pg_hba.conf, and run SELECT pg_reload_conf();"};
  }
  if (says("start walsender") || says("start WAL sender")) {
    return {kPrivilege, message, said, fmt::format("As a superuser, run: ALTER ROLE {} REPLICATION;", user)};
  }
  if (says("does not exist") || says("permission denied") || says("not permitted") || says("certificate") ||
      says("invalid") || says("not found") || says("does not support SSL")) {
    return {kLoginRefused, message, said, "Correct the address, user, database or TLS settings."};
  }
  return {kUnreachable, message, said, "Check that the server is running and that this host and port reach it."};
}

ErrorCode code_for(std::string_view sqlstate) {
  if (sqlstate.empty() || sqlstate.starts_with("57P") || (sqlstate.starts_with("08") && sqlstate != "08P01")) {
    return kUnreachable;
  }
  constexpr std::string_view kPassing[] = {
      "40001", "40P01",           // serialization failure, deadlock
      "53100", "53200", "53300",  // out of disk, memory or connections
      "55006", "55P03",           // object in use, lock not available
      "57014", "25006",           // cancelled, read-only server
  };
  if (contains(kPassing, sqlstate)) return kServerBusy;
  return sqlstate == "42501" ? kPrivilege : kStatementFailed;
}

std::vector<const char*> pointers(const std::vector<std::string>& texts) {
  std::vector<const char*> result;
  result.reserve(texts.size());
  for (const auto& text : texts) result.push_back(text.c_str());
  return result;
}

template <class Result>
Result dial(Result (*call)(const char* const*, const char* const*, int), const Endpoint& endpoint,
            const std::string& application, Connection::Mode mode) {
  const std::string password = endpoint.current_password();
  // The address overrides what comes before it, and what follows overrides the address.
  const std::pair<const char*, const char*> settings[] = {
      {"connect_timeout", "10"},
      {"keepalives_idle", "15"},
      {"keepalives_interval", "5"},
      {"keepalives_count", "3"},
      {"dbname", endpoint.address.c_str()},
      {"password", password.c_str()},
      {"sslpassword", endpoint.key_password.c_str()},
      {"application_name", application.c_str()},
      {"client_encoding", "UTF8"},
      {"replication", mode == Connection::Mode::replication ? "database" : "false"},
      {nullptr, nullptr},
  };
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  for (const auto& [keyword, value] : settings) {
    keywords.push_back(keyword);
    values.push_back(value);
  }
  return call(keywords.data(), values.data(), 1);
}

// `server` names one host.
bool may_still_answer(const Endpoint& server, const std::string& application, int backend, bool end_backend) {
  if (dial(PQpingParams, server, "cairn", Connection::Mode::probe) == PQPING_NO_RESPONSE) return false;
  try {
    Connection probe(server, "cairn", Connection::Mode::probe);
    const Result found = probe.query(R"(
        select wait_event ~* '^(Client(Read|Write)|WalSender(WaitForWal|WriteData))$' from pg_stat_activity
        where pid = $1 and application_name = $2::name and usename = session_user)",
                                     {std::to_string(backend), application});
    if (found.empty()) return false;
    if (!found.front().flag(0)) return true;
    if (end_backend) probe.query("select pg_terminate_backend($1)", {std::to_string(backend)});
    return false;
  } catch (const Error&) {
    return true;  // the server is there, and would not say more
  }
}

}  // namespace

Result::Record Result::front() const {
  if (empty()) throw Error(kInternal, "a query that always has a result returned no row");
  return begin();
}

std::vector<std::string> Result::first_column() const {
  std::vector<std::string> values;
  values.reserve(size());
  for (const auto row : *this) values.push_back(row.text(0));
  return values;
}

Connection::Connection(const Endpoint& endpoint, const std::string& application, Mode mode)
    : connection_(nullptr, PQfinish) {
  connection_.reset(dial(PQconnectdbParams, endpoint, application, mode));
  if (PQstatus(get()) != CONNECTION_OK) throw login_error(get(), endpoint);
  socket_ = Descriptor(::fcntl(PQsocket(get()), F_DUPFD_CLOEXEC, 0));
  silence_ = std::make_unique<SilenceWatch>(socket_.get(), patience());
  PQsetNoticeProcessor(get(), [](void*, const char*) {}, nullptr);

  if (server_version() < kOldestVersion) {
    throw Error(kServerSetting,
                fmt::format("{} runs PostgreSQL {}", endpoint.address, PQparameterStatus(get(), "server_version")), "",
                "Cairn needs PostgreSQL 15 or later.");
  }
  const Result session = execute(fmt::format("{}{} select pg_backend_pid()", kSessionSettings,
                                             server_version() >= 170000 ? "set transaction_timeout = 0;" : ""));
  backend_ = static_cast<int>(session.front().number(0));
  if (mode == Mode::probe) return;
  Endpoint server = endpoint;
  server.address += fmt::format(" host={} hostaddr={} port={} target_session_attrs=any", literal(PQhost(get())),
                                literal(PQhostaddr(get())), literal(PQport(get())));
  silence_->ask_with(std::bind_front(may_still_answer, server, application, backend_));
}

std::string Connection::option(std::string_view keyword) const {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(PQconninfo(get()), PQconninfoFree);
  const PQconninfoOption* found = options.get();
  while (found->keyword != keyword) ++found;
  return found->val != nullptr ? found->val : "";
}

std::chrono::seconds Connection::patience() const {
  return std::chrono::seconds(std::strtol(option("connect_timeout").c_str(), nullptr, 10));
}

Result Connection::execute(const std::string& sql) {
  const auto watched = waiting();
  return checked(PQexec(get(), sql.c_str()));
}

Result Connection::query(const std::string& sql, const std::vector<std::string>& parameters) {
  const auto watched = waiting();
  return checked(PQexecParams(get(), sql.c_str(), static_cast<int>(parameters.size()), nullptr,
                              pointers(parameters).data(), nullptr, nullptr, 0));
}

void Connection::prepare(const std::string& name, const std::string& sql) {
  const auto watched = waiting();
  checked(PQprepare(get(), name.c_str(), sql.c_str(), 0, nullptr));
}

Result Connection::query_prepared(const std::string& name, const std::vector<std::string>& parameters) {
  const auto watched = waiting();
  return checked(PQexecPrepared(get(), name.c_str(), static_cast<int>(parameters.size()), pointers(parameters).data(),
                                nullptr, nullptr, 0));
}

void Connection::fail_copy_on_warning(std::string source_file, const Error& error) {
  fatal_warning_ = std::make_unique<FatalWarning>(FatalWarning{std::move(source_file), error});
  const auto receive = [](void* context, const PGresult* notice) {
    auto& fatal = *static_cast<FatalWarning*>(context);
    const char* file = PQresultErrorField(notice, PG_DIAG_SOURCE_FILE);
    fatal.seen |= file != nullptr && file == fatal.source_file;
  };
  PQsetNoticeReceiver(get(), receive, fatal_warning_.get());
}

CopyMessage Connection::read_copy(bool wait) {
  const auto watched = waiting();
  char* raw = nullptr;
  const int size = PQgetCopyData(get(), &raw, wait ? 0 : 1);
  CopyMessage message{{raw, PQfreemem}, {raw, static_cast<std::size_t>(std::max(size, 0))}, size < 0};
  if (fatal_warning_ && fatal_warning_->seen) throw Error(fatal_warning_->error);
  return message;
}

Result Connection::finish_copy() {
  const auto watched = waiting();
  Result result(PQgetResult(get()));
  if (PQstatus(get()) == CONNECTION_BAD) throw error(result.get());
  if (result.status() == PGRES_COMMAND_OK || result.failed()) PQclear(PQgetResult(get()));
  if (result.failed()) throw error(result.get());
  return result;
}

Result Connection::checked(PGresult* raw) const {
  Result result(raw);
  if (result.failed()) throw error(raw);
  return result;
}

ServerError Connection::error(const PGresult* result) const {
  const auto field = [&](int code) -> std::string {
    const char* text = PQresultErrorField(result, code);
    return text != nullptr ? text : "";
  };
  const std::string sqlstate = field(PG_DIAG_SQLSTATE);
  if (silence_->has_cut()) {
    return {{kUnreachable, fmt::format("the connection to database \"{}\" has gone silent", database()),
             fmt::format("Nothing came for over {} s, and the server was not working for it.", patience().count()),
             "Check the network, and any proxy or firewall on the way."},
            ""};
  }
  if (sqlstate.empty()) {
    return {{kUnreachable, fmt::format("lost the connection to database \"{}\"", database()),
             one_line(PQerrorMessage(get())), "Check that the server is running and can be reached."},
            sqlstate};
  }
  const ErrorCode code = PQstatus(get()) == CONNECTION_BAD ? kUnreachable : code_for(sqlstate);
  // An undefined function, table or type, inside a user's function.
  constexpr std::string_view kUndefined[] = {"42883", "42P01", "42704"};
  if (contains(kUndefined, sqlstate) && !field(PG_DIAG_INTERNAL_QUERY).empty()) {
    return {{kNeedsSearchPath, field(PG_DIAG_MESSAGE_PRIMARY), field(PG_DIAG_CONTEXT),
             "Cairn, like pg_restore, has no schema on its search_path. Give that function its own, as in: "
             "ALTER FUNCTION name SET search_path = public;"},
            sqlstate};
  }
  std::string hint = field(PG_DIAG_MESSAGE_HINT);
  if (code == kPrivilege && hint.empty()) {
    hint =
        fmt::format("Grant that privilege to role {} in database {}.", display_name(user()), display_name(database()));
  }
  return {{code, field(PG_DIAG_MESSAGE_PRIMARY), field(PG_DIAG_MESSAGE_DETAIL), hint}, sqlstate};
}

void Connection::interrupt() const { ::shutdown(socket_.get(), SHUT_RDWR); }

void execute_quietly(const Connection& connection, const char* sql) {
  const auto watched = connection.waiting();
  PQclear(PQexec(connection.get(), sql));
}

Transaction::Transaction(Connection& connection, const std::string& begin) : connection_(connection) {
  connection_.execute(begin);
}

Transaction::~Transaction() {
  if (open_) execute_quietly(connection_, "rollback");
}

void Transaction::commit() {
  open_ = false;
  connection_.execute("commit");
}

}  // namespace cairn::postgres
