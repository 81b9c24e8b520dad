#include "extract/postgres/backlog.h"

#include <fmt/core.h>

#include "common/log.h"
#include "common/text.h"

namespace cairn::extract {
namespace {

constexpr std::uint64_t kSmallestBacklog = 8 << 20;
// With the next limit, this bounds the source's temporary files.
constexpr std::uint64_t kLargestPiece = 256 << 20;
// Reading WAL again costs about a tenth of streaming it.
constexpr std::uint64_t kMostRereadPerByte = 3;
constexpr std::size_t kCopyHeaderBytes = 19;

std::uint64_t distance(Csn from, Csn to) {
  return to > from ? static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from) : 0;
}

void read_piece(postgres::Connection& connection, const std::string& slot, Csn end, bool binary, PgoutputDecoder& decoder,
                Capture& capture) {
  connection.execute(fmt::format(
      "copy (select data from pg_logical_slot_peek_binary_changes('{0}', '{1}', null, 'proto_version', '2',"
      " 'streaming', 'on', 'binary', '{2}', 'publication_names', '{0}')) to stdout (format binary)",
      slot, format_csn(end), binary));
  for (std::size_t count = 0;; ++count) {
    const postgres::CopyMessage message = connection.read_copy(true);
    if (message.ended) break;
    ByteReader row(message.bytes);
    if (count == 0) row.take(kCopyHeaderBytes);
    if (row.fixed<std::int16_t>() == 1) decoder.decode(row.take(row.fixed<std::uint32_t>()));
    if (count % 1024 == 0) capture.sync_if_due();
  }
  connection.finish_copy();
}

// Returns false when streaming is the better way on.
bool drain_piece(postgres::Connection& connection, const std::string& slot, bool binary, bool first,
                 PgoutputDecoder& decoder, Capture& capture) {
  const auto positions = connection.execute(
      fmt::format("select restart_lsn, pg_current_wal_flush_lsn() from pg_replication_slots"
                  " where slot_name = '{}'", slot));
  const auto position = [&](int column) { return parse_csn(positions.front().text(column)); };
  const Csn start = capture.durable_csn();
  const std::uint64_t backlog = distance(start, position(1));
  if (backlog < kSmallestBacklog || distance(position(0), start) > kMostRereadPerByte * std::min(backlog, kLargestPiece)) {
    return false;
  }
  if (first) log::info("reading a backlog of {} in bulk", format_bytes(backlog));

  // A short first piece gives Replicat work to do while the rest is decoded.
  const Csn end{static_cast<std::uint64_t>(start) + std::min(first ? backlog * 3 / 10 : backlog, kLargestPiece)};
  read_piece(connection, slot, end, binary, decoder, capture);
  decoder.forget_unfinished();
  capture.reached(end);
  capture.checkpoint();
  connection.execute(fmt::format("select pg_replication_slot_advance('{}', '{}')", slot, format_csn(capture.durable_csn())));
  return true;
}

}  // namespace

void drain_backlog(postgres::Connection& connection, const CaptureJob& job, bool binary, PgoutputDecoder& decoder,
                   Capture& capture) {
  // Before these releases, advancing a slot could let vacuum remove catalog rows that decoding still needs.
  if (lacks_decoding_fixes(connection.server_version())) return;
  const std::stop_callback on_stop(job.stop, [&] { connection.interrupt(); });
  try {
    for (bool first = true; drain_piece(connection, job.slot, binary, first, decoder, capture);) first = false;
  } catch (const postgres::ServerError& error) {
    if (error.code == kUnreachable) throw;
    log::info("streaming the backlog instead, after: {}", error.what());  // such as temp_file_limit
    decoder.forget_unfinished();
  }
}

}  // namespace cairn::extract
