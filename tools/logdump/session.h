// GoldenGate's logdump commands. One table drives their parsing, HELP and the reference page.
#pragma once

#include <span>

#include "common/language/name_pattern.h"
#include "common/language/statement.h"
#include "tools/logdump/print.h"
#include "tools/logdump/segment_view.h"

namespace cairn::logdump {

struct Session {
  void run(Statement& statement);

  Path trail_folder;  // for a file that is not found as it is written
  std::optional<SegmentView> segment;
  SegmentView::Position position;
  bool reverse = false;
  bool exited = false;

  bool shows_header = false;
  bool shows_columns = false;
  std::size_t value_bytes = kShownValueBytes;
  TableSelection tables;
  std::vector<Operation> included;
  std::vector<Operation> excluded;
};

struct SessionCommand {
  std::string_view name;
  std::string_view arguments;
  std::string_view summary;
  void (*run)(Session&, Statement&);
};

std::span<const SessionCommand> session_commands();

}  // namespace cairn::logdump
