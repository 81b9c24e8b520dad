// Linked into a program, this puts it on the faulty disk whose state is in the folder CAIRN_FAULTY_DISK.
#include <csignal>
#include <cstdlib>

#include "faulty_disk.h"

namespace {

using cairn::faults::FaultyDisk;

// Never destroyed, since other threads may use it while the program exits.
const FaultyDisk* const kInstalled = [] {
  auto* disk = new FaultyDisk(std::getenv("CAIRN_FAULTY_DISK"), [] { std::raise(SIGKILL); });
  cairn::replace_disk(disk);
  return disk;
}();

}  // namespace
