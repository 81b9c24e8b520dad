// Each scenario starts its own clusters and prints its figures.
#pragma once

#include "tools/bench/workloads.h"

namespace cairn::bench {

void print_catch_up_heading();
void catch_up(const Workload& workload, double scale);
void latency(double scale);
void distance(double scale);
void paths(double scale);
void collisions(double scale);
void mapping(double scale);
void split(double scale);
void logdump(double scale);
void memory(double scale);
void large_value(double scale);
void tables(double scale);
void restart(double scale);
void idle(double scale);
void load(double scale);
void cutover(double scale);
void ddl(double scale);

}  // namespace cairn::bench
