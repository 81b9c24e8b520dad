// cairn serve: the manager, the receiver of paths, the REST API, the metrics and the console.
#pragma once

#include "common/language/manager.h"

namespace cairn::service {

struct ServiceOptions {
  bool tls = false;  // even on loopback
  bool logs_json = false;
  bool quiet = false;  // it writes to its report only
};

// It ends the program at SIGINT or SIGTERM.
[[noreturn]] void serve(const Deployment& deployment, const ManagerParameters& manager, const ServiceOptions& options);
// In dispatch.cpp. Reads one request that the service has admitted from standard input.
void answer_as_child(const Deployment& deployment);

}  // namespace cairn::service
