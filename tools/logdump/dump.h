// Walks a trail or one segment, and prints or counts what passes the filters.
#pragma once

#include <optional>
#include <vector>

#include "common/change.h"
#include "common/file.h"
#include "common/language/name_pattern.h"

namespace cairn::logdump {

enum class Mode { records, header, count, verify };

struct Filter {
  std::vector<NamePattern> tables;
  std::vector<Operation> operations;
  std::optional<Csn> from_csn;
  std::optional<Csn> to_csn;
  std::optional<Timestamp> since;
  std::optional<Timestamp> until;
};

struct Request {
  Path path;  // a segment, or a trail's folder and name
  Mode mode = Mode::records;
  Filter filter;
  bool json = false;
  bool follow = false;
  bool whole_values = false;
};

void dump(const Request& request);

}  // namespace cairn::logdump
