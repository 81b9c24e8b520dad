// The deployment's two logs. ggserr.log has each start, stop, abend, alarm and move of a group. audit.log has who
// changed what.
#pragma once

#include "common/deployment/deployment.h"
#include "common/error.h"
#include "common/log.h"

namespace cairn {

// One line: time, severity, a code for an error, and the text.
void record_event(const Deployment& deployment, log::Level level, const std::string& text, ErrorCode code = {});

struct AuditEntry {
  std::string action;        // never with a password
  std::string_view outcome;  // "done", "failed" or "refused"
  std::string user;          // by default this process's own
  std::string address = "local";
};

// One JSON object on a line.
void record_audit(const Deployment& deployment, const AuditEntry& entry);

}  // namespace cairn
