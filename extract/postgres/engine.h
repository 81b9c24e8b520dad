// PostgreSQL as a source. An Extract's slot and main publication share one name.
#pragma once

#include "extract/source.h"

namespace cairn::extract {

std::unique_ptr<SourceSetup> open_postgres_setup(const Endpoint& endpoint);
void capture_postgres(const CaptureJob& job, Capture& capture);
std::unique_ptr<SourceSnapshot> open_postgres_snapshot(const Endpoint& endpoint, std::chrono::milliseconds patience,
                                                       const std::stop_token& stop);

}  // namespace cairn::extract
