// Drains a large backlog through SQL before streaming begins.
//
// The replication protocol costs the server two system calls per row, which is more than decoding it. The SQL
// function has neither, but starts from the slot's restart point on every call and stores its result before sending
// it. So it is used in bounded pieces, and only while the WAL read twice stays small beside the WAL that is new.
#pragma once

#include "extract/postgres/pgoutput.h"

namespace cairn::extract {

// The slot is moved only up to what the trail holds durably, as in streaming.
void drain_backlog(postgres::Connection& connection, const CaptureJob& job, bool binary, PgoutputDecoder& decoder,
                   Capture& capture);

}  // namespace cairn::extract
