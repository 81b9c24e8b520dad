#include "extract/postgres/backlog.h"

#include <fmt/core.h>

#include <future>

#include "common/log.h"
#include "common/postgres/sql.h"
#include "common/random.h"
#include "common/text.h"
#include "extract/postgres/continuity.h"
#include "extract/postgres/publications.h"
#include "extract/postgres/standby.h"

namespace cairn::extract {
namespace {

using postgres::Connection;

constexpr std::uint64_t kSmallestBacklog = 8 << 20;
// With the next limit, this bounds the source's temporary files.
constexpr std::uint64_t kLargestRound = 512 << 20;
// Reading WAL again costs about a tenth of streaming it.
constexpr std::uint64_t kMostRereadPerByte = 2;

std::uint64_t distance(Csn from, Csn to) {
  return to > from ? static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from) : 0;
}

Csn after(Csn csn, std::uint64_t bytes) { return Csn{static_cast<std::uint64_t>(csn) + bytes}; }

std::string advance_sql(const std::string& slot, Csn to) {
  return fmt::format("select pg_replication_slot_advance('{}', '{}');", slot, format_csn(to));
}

class Backlog {
 public:
  explicit Backlog(const DecodingSession& session) : session_(session) {}

  // Returns false when streaming is the better way on.
  bool drain_round() {
    const Csn start = session_.capture.csn();
    const auto [restart, log_end] = positions();
    const std::uint64_t size = std::min(distance(start, log_end), kLargestRound);
    if (size < kSmallestBacklog || distance(restart, start) > kMostRereadPerByte * size) return false;
    log::info("reading {} of backlog in bulk", format_bytes(size));

    // The first piece is the shorter, so that Replicat has work while the second is still being decoded.
    const Csn middle = after(start, size / 4);
    const Csn end = after(start, size);
    const std::string server = postgres::instance_of(session_.connection);
    std::stop_source give_up;
    auto second =
        std::async(std::launch::async, [&] { return decode_on_copy(server, middle, end, give_up.get_token()); });
    try {
      session_.connection.execute(peek_sql(session_.job.slot, middle));
      read_piece(session_.connection, middle);
      const std::stop_callback on_stop(session_.job.stop, [&] { give_up.request_stop(); });
      if (auto helper = second.get()) read_piece(*helper, end);
    } catch (const std::exception&) {
      give_up.request_stop();
      throw;
    }
    confirm(restart);
    return true;
  }

 private:
  // The copy of the slot would not wait for the standbys that a failover depends on, so the log ends where they are.
  std::pair<Csn, Csn> positions() {
    const auto found = session_.connection.execute(fmt::format(R"(
        select restart_lsn, least({}, (
          select min(coalesce(restart_lsn, '0/0')) from pg_replication_slots
          where slot_name = any (regexp_split_to_array(current_setting('synchronized_standby_slots', true), '[\s,"]+'))))
        from pg_replication_slots where slot_name = '{}' and restart_lsn is not null)",
                                                               kLogEnd, session_.job.slot));
    if (found.empty()) throw BulkReadFailed("the slot was dropped or invalidated");
    return {parse_csn(found.front().text(0)), parse_csn(found.front().text(1))};
  }

  std::string peek_sql(const std::string& slot, Csn end) const {
    std::string options;
    for (const auto& [name, value] : pgoutput_options(session_.job.slot, session_.binary)) {
      options += fmt::format(", '{}', '{}'", name, value);
    }
    return fmt::format(
        "copy (select data from pg_logical_slot_peek_binary_changes('{}', '{}', null{})) to stdout (format binary)",
        slot, format_csn(end), options);
  }

  // Returns a connection that is about to send the piece, or nothing if the source has no slot or connection to spare.
  std::optional<Connection> decode_on_copy(const std::string& server, Csn from, Csn to,
                                           const std::stop_token& give_up) const {
    try {
      Connection helper = connect_for_decoding(session_.job, Connection::Mode::sql);
      {
        const std::stop_callback on_give_up(give_up, [&] { helper.interrupt(); });
        if (postgres::instance_of(helper) != server) return std::nullopt;
        const std::string copy = fmt::format("cairn_backlog_{:x}", random_id());
        helper.query("select pg_copy_logical_replication_slot($1, $2, true)", {session_.job.slot, copy});
        helper.execute(advance_sql(copy, from));
        helper.execute(peek_sql(copy, to));
      }
      return helper;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  void read_piece(Connection& connection, Csn end) {
    const std::stop_callback on_stop(session_.job.stop, [&] { connection.interrupt(); });
    std::size_t count = 0;
    connection.read_binary_copy([&](ByteReader row, int) {
      session_.decoder.decode(row.take(row.fixed<std::uint32_t>()));
      if (++count % 1024 == 0) session_.capture.sync_if_due();
    });
    session_.decoder.forget_unfinished();
    session_.capture.reached(end);
    session_.capture.checkpoint();
  }

  // One advance moves the restart point by a single step. A second takes it as far as it can go.
  void confirm(Csn old_restart) {
    const Csn durable = session_.capture.durable_csn();
    session_.connection.execute(advance_sql(session_.job.slot, durable));
    const Csn restart = positions().first;
    if (restart > old_restart && distance(restart, durable) > kSmallestBacklog) {
      session_.connection.execute(advance_sql(session_.job.slot, durable));
    }
  }

  const DecodingSession& session_;
};

}  // namespace

std::vector<std::pair<std::string, std::string>> pgoutput_options(const std::string& slot, bool binary) {
  return {{"proto_version", "2"},
          {"streaming", "on"},
          {"messages", "true"},
          {"binary", fmt::to_string(binary)},
          {"publication_names", fmt::to_string(fmt::join(publications_of(slot), ","))}};
}

Error publication_lost(const std::string& publication) {
  return slot_lost(fmt::format("publication {} was dropped", publication),
                   "The source does not decode changes made without it.");
}

Connection connect_for_decoding(const CaptureJob& job, Connection::Mode mode) {
  Connection connection(slot_server(job.endpoint, job.slot), job.slot, mode);
  // From 18 the server skips, with only this warning, changes made while the publication did not exist.
  // Its SQLSTATE is also that of a warning about a standby which is down.
  connection.fail_copy_on_warning("pgoutput.c", publication_lost(job.slot));
  return connection;
}

void drain_backlog(const DecodingSession& session) {
  // Before these releases, advancing a slot could let vacuum remove catalog rows that decoding still needs.
  if (lacks_decoding_fixes(session.connection.server_version())) return;
  const std::stop_callback on_stop(session.job.stop, [&] { session.connection.interrupt(); });
  try {
    for (Backlog backlog(session); backlog.drain_round();) {
    }
  } catch (const postgres::ServerError& error) {
    if (error.code == kUnreachable) throw;
    throw BulkReadFailed(error.what());  // such as for temp_file_limit
  }
}

}  // namespace cairn::extract
