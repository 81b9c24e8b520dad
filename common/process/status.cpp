#include "common/process/status.h"

#include "common/process/control.h"
#include "common/process/status_record.h"

namespace cairn {

std::string_view state_name(ProcessState state) { return boost::describe::enum_to_string(state, ""); }

void OperationCounts::add(const OperationCounts& other) {
  inserts += other.inserts;
  updates += other.updates;
  deletes += other.deletes;
  truncates += other.truncates;
  discards += other.discards;
  ignores += other.ignores;
  collisions += other.collisions;
}

OperationCounts TableCounts::since(std::size_t period) const {
  const OperationCounts base = period < before.size() ? before[period] : OperationCounts{};
  return {counts.inserts - base.inserts,      counts.updates - base.updates,   counts.deletes - base.deletes,
          counts.truncates - base.truncates,  counts.discards - base.discards, counts.ignores - base.ignores,
          counts.collisions - base.collisions};
}

void TableCounts::add(const TableCounts& other) {
  counts.add(other.counts);
  before.resize(std::max(before.size(), other.before.size()));
  for (std::size_t period = 0; period < other.before.size(); ++period) before[period].add(other.before[period]);
}

std::string encode_status(const ProcessStatus& status) { return boost::json::serialize(to_json(status)); }

ProcessStatus saved_status(const Deployment& deployment, const std::string& group) {
  try {
    return read_record<ProcessStatus>(deployment.process_file(group, "status")).value_or(ProcessStatus{});
  } catch (const Error& error) {
    if (error.code != kFileFormat) throw;
    return {};  // nothing depends on it, and the next start replaces it
  }
}

void save_status(const Deployment& deployment, const std::string& group, const ProcessStatus& status) {
  write_record(deployment.process_file(group, "status"), status);
}

std::optional<int> running_pid(const Deployment& deployment, const std::string& group) {
  const Path lock = deployment.process_file(group, "lock");
  return exists(lock) ? File(lock, File::Mode::read).lock_holder() : std::nullopt;
}

ProcessStatus read_status(const Deployment& deployment, const std::string& group, bool with_tables) {
  ProcessStatus status;
  if (const auto reply = ask_process(deployment.process_file(group, "socket"), with_tables ? "stats" : "status")) {
    from_json(parse_json(*reply), status);
    return status;
  }
  // The lock is examined first: a process writes its last status before it lets go.
  const auto pid = running_pid(deployment, group);
  status = saved_status(deployment, group);
  status.connected = false;
  status.rows_per_second = 0;
  status.load_problem.reset();
  if (status.load) status.load->bytes_per_second = 0;
  if (pid) {
    if (status.pid != *pid) status.problem.reset();
    status.state = ProcessState::running;
  } else if (status.state == ProcessState::running) {
    status.state = ProcessState::abended;
    status.problem = {kAbended, fmt::format("process {} ended without stopping", status.pid),
                      "It was killed, or its machine went down.", "Start it again: it resumes from its checkpoint."};
  }
  status.pid = pid.value_or(0);
  return status;
}

}  // namespace cairn
