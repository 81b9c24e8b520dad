// The replication connection: it reads the stream, decides when to sync the trail, and confirms what is durable.
#include <fmt/core.h>

#include <thread>

#include "common/log.h"
#include "common/postgres/sql.h"
#include "common/postgres/types.h"
#include "common/text.h"
#include "common/wakeup.h"
#include "extract/postgres/backlog.h"
#include "extract/postgres/continuity.h"
#include "extract/postgres/ddl/triggers.h"
#include "extract/postgres/engine.h"
#include "extract/postgres/pgoutput.h"
#include "extract/postgres/publications.h"
#include "extract/postgres/sequence_watch.h"

namespace cairn::extract {
namespace {

using namespace std::chrono_literals;
using postgres::Connection;

// The server sends each message by itself. A reader that sleeps on the socket makes it pay for a wake-up
// every time, so under heavy traffic the reader naps instead, and lets messages pile up.
constexpr std::size_t kHeavyMessages = 48;
constexpr auto kNap = 400us;

constexpr auto kCheckpointInterval = 1s;

struct StopRequested : std::exception {};

class Stream {
 public:
  Stream(const CaptureJob& job, Capture& capture)
      : job_(job),
        capture_(capture),
        connection_(connect_for_decoding(job, Connection::Mode::replication)),
        spool_(job.spool_folder) {}

  void run(bool allow_binary, bool allow_bulk) {
    const std::stop_callback on_stop(job_.stop, [&] { wakeup_.signal(); });
    try {
      PgoutputDecoder decoder = connect(allow_binary);
      if (allow_bulk) drain_backlog({job_, connection_, decoder, capture_, binary_});
      start_streaming();
      follow(decoder);
    } catch (const StopRequested&) {
      checkpoint();
    } catch (const Malformed& problem) {
      throw Error(kProtocol, fmt::format("cannot decode the source's stream: {}", problem.what()),
                  fmt::format("The last commit captured is {}.", format_csn(capture_.csn())),
                  "Report this, with the server's version.");
    }
  }

 private:
  PgoutputDecoder connect(bool allow_binary) {
    const auto followed = capture_.trail_source();
    const Csn resume = followed ? capture_.csn() : job_.start;
    const auto [server, confirmed] = check_continuity(job_, connection_, followed, resume);
    const auto lost =
        connection_.execute(fmt::format("select unnest({}) except select pubname from pg_publication order by 1",
                                        postgres::text_array(publications_of(job_.slot))));
    if (!lost.empty()) throw publication_lost(lost.front().text(0));

    if (const auto danger = synchronous_standby_danger(connection_))
      log::warning("{}. {}", danger->what(), danger->hint);

    auto tables = read_tables(connection_, published_tables(connection_, job_.slot));
    binary_ = allow_binary && std::ranges::all_of(tables, [](const CatalogTable& table) {
                return std::ranges::all_of(table.table.def.columns, has_binary_form, &Column::type);
              });

    if (job_.schema_file) {
      ddl_log_.emplace(capture_, *job_.schema_file, resume);
      update_patterns(catalog(), job_.slot, capture_.selection());
    }
    capture_.connected(server, resume, confirmed);
    sequences_.look_if_due();
    return {capture_,
            spool_,
            {.tables = std::move(tables),
             .look_up = [this](TableId table) { return read_tables(catalog(), {&table, 1}); },
             .look_up_type = [this](std::uint32_t oid) { return read_type(catalog(), oid); },
             .await_visible = [this](std::uint32_t transaction) { await_visible(transaction); },
             .keep_alive = [this] { keep_up(); },

             .binary = binary_,
             .ddl_log = ddl_log_ ? &*ddl_log_ : nullptr,
             .slot = job_.slot}};
  }

  void start_streaming() {
    std::vector<std::string> options;
    for (const auto& [name, value] : pgoutput_options(job_.slot, binary_)) {
      options.push_back(fmt::format("{} '{}'", name, value));
    }
    try {
      connection_.execute(fmt::format("START_REPLICATION SLOT {} LOGICAL {} ({})", job_.slot,
                                      format_csn(capture_.resume_at()), fmt::join(options, ", ")));
    } catch (const postgres::ServerError& error) {
      // The slot has been dropped or invalidated since it was checked, which the next check will say.
      if (error.sqlstate == "42704" || error.sqlstate == "55000") throw Error(kServerBusy, error.what(), error.detail);
      throw;
    }
    streaming_ = true;
  }

  Connection& catalog() {
    if (!catalog_) catalog_.emplace(job_.endpoint, job_.slot);
    return *catalog_;
  }

  // A commit is in the log before other sessions can see it, for as long as a synchronous standby takes.
  void await_visible(std::uint32_t transaction) {
    while (!catalog()
                .query("select from pg_locks where locktype = 'transactionid' and transactionid = $1::xid",
                       {std::to_string(transaction)})
                .empty()) {
      keep_up();
      std::this_thread::sleep_for(2ms);
    }
  }

  [[noreturn]] void follow(PgoutputDecoder& decoder) {
    std::size_t since_rest = 0;
    while (true) {
      since_rest += drain(decoder);
      keep_up();
      if (receive(0ms)) continue;
      if (std::exchange(since_rest, 0) >= kHeavyMessages) {
        std::this_thread::sleep_for(kNap);
        if (receive(0ms)) continue;
      }
      capture_.rest();
      receive(kCheckpointInterval);
    }
  }

  bool receive(std::chrono::milliseconds timeout) {
    const auto watched = connection_.waiting();
    if (!wakeup_.wait_readable(PQsocket(connection_.get()), timeout)) return false;
    if (PQconsumeInput(connection_.get()) == 0) throw connection_.error();
    return true;
  }

  // Handles the messages that libpq holds, and returns their number.
  std::size_t drain(PgoutputDecoder& decoder) {
    for (std::size_t count = 0;; ++count) {
      const postgres::CopyMessage message = connection_.read_copy(false);

      if (message.ended) throw_ended();
      if (message.bytes.empty()) return count;

      ByteReader in(message.bytes);
      if (in.byte() == 'w') {
        in.take(3 * 8);  // two positions and a time
        decoder.decode(in.rest());
        continue;
      }
      capture_.reached(Csn{in.fixed<std::uint64_t>()});
      in.take(8);
      // A server that is shutting down waits until its whole log is confirmed.
      if (in.byte() != 0) checkpoint();
    }
  }

  [[noreturn]] void throw_ended() {
    const auto watched = connection_.waiting();
    const postgres::Result result(PQgetResult(connection_.get()));
    if (!result.failed()) throw Error(kUnreachable, "the source ended the stream", "", "Check that it is running.");
    const auto error = connection_.error(result.get());
    if (error.sqlstate == "42704") throw publication_lost(job_.slot);
    if (error.sqlstate == "58P01")
      throw slot_lost("the source has discarded WAL that was not yet captured", error.what());
    throw postgres::ServerError(error);
  }

  // What must happen in time even when the stream never pauses.
  void keep_up() {
    if (job_.stop.stop_requested()) throw StopRequested{};
    if (SteadyClock::now() - checkpointed_ >= kCheckpointInterval) checkpoint();
    capture_.sync_if_due();
  }

  void checkpoint() {
    if (!job_.stop.stop_requested()) sequences_.look_if_due();
    capture_.checkpoint();
    if (streaming_) confirm();
    catalog_.reset();
    checkpointed_ = SteadyClock::now();
  }

  void confirm() {
    std::string reply = "r";
    for (int position = 0; position < 3; ++position) {  // written, flushed, applied
      put_fixed(reply, static_cast<std::uint64_t>(capture_.durable_csn()));
    }
    put_fixed(reply, static_cast<std::int64_t>(now()) - postgres::kEpochSeconds * 1'000'000);
    reply += '\1';  // asks for an answer, so that a quiet source is not a silent one
    if (PQputCopyData(connection_.get(), reply.data(), static_cast<int>(reply.size())) != 1 ||
        PQflush(connection_.get()) != 0) {
      throw connection_.error();
    }
  }

  const CaptureJob& job_;
  Capture& capture_;

  Connection connection_;
  std::optional<Connection> catalog_;
  Spool spool_;
  std::optional<DdlLog> ddl_log_;
  Wakeup& wakeup_ = capture_.wakeup();
  SequenceWatch sequences_{job_, capture_};
  bool binary_ = false;
  bool streaming_ = false;
  SteadyClock::time_point checkpointed_ = SteadyClock::now();
};

}  // namespace

void capture_postgres(const CaptureJob& job, Capture& capture) {
  for (bool binary = true, bulk = true;; capture.disconnected()) {
    try {
      return Stream(job, capture).run(binary, bulk);
    } catch (const NeedsTextStream&) {
      log::info("a captured column's type has no binary form here: going on in text");
      binary = false;
    } catch (const BulkReadFailed& cause) {
      log::info("streaming the backlog instead, after: {}", cause.what());
      bulk = false;
    }
  }
}

}  // namespace cairn::extract
