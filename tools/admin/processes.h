// Starting and stopping the groups' processes.
#pragma once

#include <csignal>

#include <vector>

#include "common/deployment/group.h"
#include "common/process/status.h"

namespace cairn::admin {

// The folder that holds this program, and with it the others.
Path program_folder();

// Starts those that are not running, and returns when each is working or waiting for its database.
// Throws the error of one that abends. Returns the groups that it started.
std::vector<Group> start_groups(const Deployment& deployment, const std::vector<Group>& groups);
// The same for a cutover, which alone knows when a direction may run while it switches.
std::vector<Group> start_switching_groups(const Deployment& deployment, const std::vector<Group>& groups);
// Returns those that were running.
std::vector<std::string> end_processes(const Deployment& deployment, const std::vector<std::string>& names, int signal);
// Only if it is still abended, and nobody has told it to stop since.
void restart_group(const Deployment& deployment, const std::string& name);
// Returns the groups that were running. The service restarts none of them.
std::vector<Group> stop_groups(const Deployment& deployment, const std::vector<Group>& groups, int signal = SIGTERM);
// Runs them as children until one ends or a signal arrives. Returns whether all ended cleanly.
bool run_in_foreground(const Deployment& deployment, const std::vector<Group>& groups);

void require_stopped(const Deployment& deployment, const Group& group);
// The group's own error, with where to read more.
Error abend_error(const Deployment& deployment, const Group& group, const ProcessStatus& status);

}  // namespace cairn::admin
