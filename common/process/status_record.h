// A process's status as JSON.
#pragma once

#include "common/deployment/record.h"
#include "common/process/status.h"

namespace cairn {

BOOST_DESCRIBE_ENUM(ProcessState, stopped, running, abended)
BOOST_DESCRIBE_STRUCT(Problem, (), (code, message, detail, hint))
BOOST_DESCRIBE_STRUCT(LoadProgress, (), (rows, bytes, total_bytes, bytes_per_second, indexing))
BOOST_DESCRIBE_STRUCT(OperationCounts, (), (inserts, updates, deletes, truncates, discards, ignores, collisions))
BOOST_DESCRIBE_STRUCT(TableCounts, (), (source, target, counts, before))
BOOST_DESCRIBE_STRUCT(Commit, (), (transaction, csn, time))
BOOST_DESCRIBE_STRUCT(HeartbeatSettings, (), (seconds, days))
BOOST_DESCRIBE_STRUCT(Stamp, (), (stage, time))
BOOST_DESCRIBE_STRUCT(Heartbeat, (), (csn, tracer, database, settings, stamps))
BOOST_DESCRIBE_STRUCT(ProcessStatus, (),
                      (state, pid, started, updated, connected, problem, held_down, last, durable_transaction,
                       checkpointed, captured_through, capture_lag, segment, offset, rows, rows_per_second, fallbacks,
                       discards, tables, periods_began, index_builds, notes, load, load_problem, heartbeat, tracer))

}  // namespace cairn
