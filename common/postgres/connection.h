// A libpq connection with every setting pinned that could change how a value is written or read.
#pragma once

#include <libpq-fe.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/bytes.h"
#include "common/endpoint.h"
#include "common/error.h"
#include "common/file.h"
#include "common/postgres/silence.h"

namespace cairn::postgres {

struct ServerError : Error {
  ServerError(const Error& error, std::string state) : Error(error), sqlstate(std::move(state)) {}
  std::string sqlstate;
};

class Result {
 public:
  class Record {
   public:
    Record(const PGresult* result, int row) : result_(result), row_(row) {}

    bool null(int column) const { return PQgetisnull(result_, row_, column) != 0; }
    std::string text(int column) const { return PQgetvalue(result_, row_, column); }
    bool flag(int column) const { return *PQgetvalue(result_, row_, column) == 't'; }
    std::int64_t number(int column) const { return std::strtoll(PQgetvalue(result_, row_, column), nullptr, 10); }

    // A record is its own iterator.
    const Record& operator*() const { return *this; }
    void operator++() { ++row_; }
    bool operator==(const Record&) const = default;

   private:
    const PGresult* result_;
    int row_;
  };

  explicit Result(PGresult* result = nullptr) : result_(result, PQclear) {}

  explicit operator bool() const { return result_ != nullptr; }
  PGresult* get() const { return result_.get(); }
  ExecStatusType status() const { return PQresultStatus(get()); }
  bool failed() const { return status() == PGRES_FATAL_ERROR || status() == PGRES_BAD_RESPONSE; }
  std::uint64_t affected() const { return std::strtoull(PQcmdTuples(get()), nullptr, 10); }

  int size() const { return PQntuples(get()); }
  bool empty() const { return size() == 0; }
  Record front() const;
  std::vector<std::string> first_column() const;
  Record begin() const { return {get(), 0}; }
  Record end() const { return {get(), size()}; }

 private:
  std::unique_ptr<PGresult, decltype(&PQclear)> result_;
};

struct CopyMessage {
  std::unique_ptr<char, decltype(&PQfreemem)> memory{nullptr, PQfreemem};
  std::string_view bytes;  // empty if none has arrived whole yet
  bool ended = false;
};

class Connection {
 public:
  enum class Mode { sql, replication, probe };  // a probe asks about another connection

  Connection(const Endpoint& endpoint, const std::string& application, Mode mode = Mode::sql);

  PGconn* get() const { return connection_.get(); }
  int server_version() const { return PQserverVersion(get()); }
  std::string user() const { return PQuser(get()); }
  std::string database() const { return PQdb(get()); }

  int backend() const { return backend_; }
  // One that libpq knows, from wherever it was set.
  std::string option(std::string_view keyword) const;
  // libpq's connect_timeout, which is also how long silence arouses no suspicion.
  std::chrono::seconds patience() const;
  // Keep it around every call to libpq that waits for the server.
  [[nodiscard]] SilenceWatch::Waiting waiting() const { return SilenceWatch::Waiting(*silence_); }

  // May hold several statements; returns the last one's result.
  Result execute(const std::string& sql);
  // One statement with text parameters.
  Result query(const std::string& sql, const std::vector<std::string>& parameters = {});
  void prepare(const std::string& name, const std::string& sql);
  Result query_prepared(const std::string& name, const std::vector<std::string>& parameters);

  // Once the server has sent a warning from this file of its source, which no locale changes, read_copy() throws
  // `error`.
  void fail_copy_on_warning(std::string source_file, const Error& error);
  CopyMessage read_copy(bool wait);
  // Reads a binary COPY to its end. Each row comes as its fields and their number.
  template <class Consume>
  void read_binary_copy(Consume consume) {
    constexpr std::size_t kHeaderBytes = 19;
    for (std::size_t header = kHeaderBytes;; header = 0) {
      const CopyMessage message = read_copy(true);
      if (message.ended) break;
      ByteReader row(message.bytes);
      row.take(header);
      if (const int fields = row.fixed<std::int16_t>(); fields >= 0) consume(row, fields);
    }
    finish_copy();
  }
  // After the last message or PQputCopyEnd: throws if the COPY failed.
  Result finish_copy();

  Result checked(PGresult* raw) const;
  // Without a result, describes why the connection failed.
  ServerError error(const PGresult* result = nullptr) const;

  // Makes the current and every later call fail at once. Any thread may call it.
  void interrupt() const;

 private:
  struct FatalWarning {
    std::string source_file;
    Error error;
    bool seen = false;
  };

  std::unique_ptr<FatalWarning> fatal_warning_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
  Descriptor socket_;  // a duplicate, which stays ours when libpq closes its own
  std::unique_ptr<SilenceWatch> silence_;
  int backend_ = 0;  // a pooler makes up the one that libpq has
};

// For destructors: a statement that fails here does so because the session has ended.
void execute_quietly(const Connection& connection, const char* sql);

// Rolls back unless committed.
class Transaction {
 public:
  explicit Transaction(Connection& connection, const std::string& begin = "begin");
  Transaction(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  Connection& connection_;
  bool open_ = true;
};

}  // namespace cairn::postgres
