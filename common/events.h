// The deployment's event log, ggserr.log: each start, stop and abend, and each time that a group was moved.
#pragma once

#include "common/deployment/deployment.h"
#include "common/error.h"
#include "common/log.h"

namespace cairn {

// One line: time, severity, a code for an error, and the text.
void record_event(const Deployment& deployment, log::Level level, const std::string& text, ErrorCode code = {});

}  // namespace cairn
