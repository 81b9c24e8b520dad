// Work on several threads that ends together.
#pragma once

#include <functional>
#include <stop_token>

#include "common/clock.h"

namespace cairn {

// Returns false if a stop was requested.
bool sleep_unless_stopped(SteadyClock::duration time, const std::stop_token& stop);

// Until a stop is requested. A failure is logged once while it lasts, as "cannot `what`".
void repeat_quietly(const std::string& what, SteadyClock::duration interval, const std::stop_token& stop,
                    const std::function<void()>& task);

// Runs `work` once for each number below `count`, all at once. The first exception stops the others, and is rethrown.
void in_parallel(unsigned count, const std::stop_token& stop,
                 const std::function<void(unsigned, const std::stop_token&)>& work);

}  // namespace cairn
