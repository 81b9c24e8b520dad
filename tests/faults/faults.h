// The kinds of fault. Each strikes, checks what Cairn says meanwhile, and takes the documented way out if one is
// needed.
#pragma once

#include <span>

#include "stage.h"

namespace cairn::faults {

struct Fault {
  std::string_view name;
  void (*strike)(Stage&);
  // A cutover refuses a flow that has lost changes or has a rival, so those faults do not come during one.
  bool during_cutover = true;
  void (*prepare)(Stage&) = nullptr;
  bool (*is_possible)(const Site& source) = nullptr;
};

std::span<const Fault> fault_table();

}  // namespace cairn::faults
