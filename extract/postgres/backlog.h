// Drains a large backlog through SQL before streaming begins.
//
// The replication protocol costs the server two system calls per row, which is more than decoding it. The SQL
// function has neither, but starts from the slot's restart point on every call and stores its result before sending
// it. So it is used in bounded pieces, and only while the WAL read twice stays small beside the WAL that is new.
// While one piece is decoded on the Extract's slot, the next is decoded on a temporary copy of it.
#pragma once

#include "extract/postgres/pgoutput.h"

namespace cairn::extract {

struct DecodingSession {
  const CaptureJob& job;
  postgres::Connection& connection;
  PgoutputDecoder& decoder;
  Capture& capture;
  bool binary;
};

std::vector<std::pair<std::string, std::string>> pgoutput_options(const std::string& slot, bool binary);

// Connects so that a dropped publication is an error.
postgres::Connection connect_for_decoding(const CaptureJob& job, postgres::Connection::Mode mode);
Error publication_lost(const std::string& publication);

// The connection must not decode again: in some releases, an error leaves pgoutput with dangling state.
struct BulkReadFailed : std::runtime_error {
  using runtime_error::runtime_error;
};

// The Extract's slot is moved only up to what the trail holds durably, as in streaming.
void drain_backlog(const DecodingSession& session);

}  // namespace cairn::extract
