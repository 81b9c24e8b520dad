// The seam between Extract and a kind of source database.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "common/csn.h"
#include "common/endpoint.h"
#include "common/file.h"
#include "common/table.h"

namespace cairn::extract {

class Capture;

struct SourceTable {
  TableDef def;  // as it will be captured once it has been prepared
  bool in_log = true;
  bool needs_preparing = false;
  bool has_trandata = false;
  std::vector<std::int64_t> column_ids;
};

struct SlotState {
  bool lost = false;
  std::uint64_t retained_bytes = 0;
};

// What an administrator does to a source. A slot is an Extract's hold on the log, with the tables it captures.
class SourceSetup {
 public:
  virtual ~SourceSetup() = default;

  // Equal for two connections to one running database.
  virtual std::string instance() = 0;
  // Throws, with the fix, unless this server and login allow capture.
  virtual void check_capture() = 0;
  virtual std::vector<SourceTable> tables() = 0;

  // Makes the log identify these tables' rows until remove_trandata(), with all their columns if asked.
  virtual void add_trandata(std::span<const TableId> tables, bool all_columns) = 0;
  virtual void remove_trandata(std::span<const TableId> tables) = 0;

  // Every commit after the returned CSN is captured. After a failure, call drop_slot().
  virtual Csn create_slot(const std::string& slot, std::span<const TableId> tables) = 0;
  virtual void add_tables(const std::string& slot, std::span<const TableId> tables) = 0;
  // Undoes whatever part of the two above was done.
  virtual void drop_slot(const std::string& slot) = 0;
  virtual std::vector<TableId> captured(const std::string& slot) = 0;
  virtual SlotState slot_state(const std::string& slot) = 0;

  // At or beyond every commit so far, and certain to be reached by a running Extract.
  virtual Csn current_csn() = 0;
};

struct CaptureJob {
  Endpoint endpoint;
  std::string slot;
  Csn start{};  // where an empty trail begins
  Path spool_folder;
  std::stop_token stop;
};

struct SourceEngine {
  std::string_view name;
  std::unique_ptr<SourceSetup> (*open_setup)(const Endpoint&);
  // Feeds whole transactions in commit order, from where the trail ends, until a stop is requested.
  // The source is told of nothing beyond Capture::durable_csn().
  void (*capture)(const CaptureJob&, Capture&);
};

const SourceEngine& source_engine(const Endpoint& endpoint);

}  // namespace cairn::extract
