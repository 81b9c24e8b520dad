// The records inside frames.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <list>
#include <span>
#include <string>
#include <vector>

#include "common/change.h"
#include "common/heartbeat.h"
#include "common/pieces.h"
#include "common/schema_change.h"
#include "common/sequence.h"
#include "trail/segment.h"

namespace cairn::trail {

enum class RecordKind {
  table,
  begin,
  change,
  truncate,
  commit,
  abandon,
  progress,
  sequence,
  load_step,
  schema,
  heartbeat
};

// load.h tells how these follow each other. Trails store the kinds' numbers.
struct LoadStep {
  enum class Kind : std::uint8_t { snapshot, opening, piece, paused, finished };
  Kind kind{};
  std::uint64_t load = 0;
  std::uint64_t attempt = 0;
  // Of a piece.
  TableId table{};
  BlockRange blocks;
  std::uint64_t rows = 0;
  // Of the whole load, after an opening or a piece.
  std::uint64_t sent_rows = 0;
  std::uint64_t sent_bytes = 0;
  std::uint64_t total_bytes = 0;
  bool operator==(const LoadStep&) const = default;
};

struct Record {
  RecordKind kind{};
  Commit commit;  // of the enclosing transaction; the CSN is known at `commit` and `progress` only
  std::string_view origin;
  const TableDef* table = nullptr;
  Change change;
  std::vector<const TableDef*> truncated;
  SequenceValue sequence;
  LoadStep step;
  SchemaChange schema;
  Heartbeat heartbeat;

  bool is_in_transaction() const {
    return kind != RecordKind::table && kind != RecordKind::progress && kind != RecordKind::heartbeat;
  }
};

void put_table(std::string& out, const TableDef& table);
void put_begin(std::string& out, std::uint64_t transaction, Timestamp commit_time, std::string_view origin);
// With `gaps`, the rows are not copied: each is listed with the place in `out` at which it belongs.
using RowGaps = std::vector<std::pair<std::size_t, Row>>;
void put_change(std::string& out, TableId table, const Change& change, RowGaps* gaps = nullptr);
void put_truncate(std::string& out, std::span<const TableId> tables);
void put_sequence(std::string& out, const SequenceValue& value);
void put_load_step(std::string& out, const LoadStep& step);
void put_schema_change(std::string& out, const SchemaChange& change);
void put_commit(std::string& out, Csn csn);
void put_abandon(std::string& out);
void put_progress(std::string& out, Csn csn);
void put_heartbeat(std::string& out, const Heartbeat& beat);
// Of a frame that is one.
Heartbeat heartbeat_in(std::string_view records);

// Decodes the records of a segment's frames, and checks that they nest and are numbered without gaps.
// A table definition stays at its address for as long as the decoder lives, and an equal one gets the same address.
class RecordDecoder {
 public:
  // Continues from another place in the trail.
  void jump_to(Progress progress);
  Progress progress() const { return progress_; }

  void load_frame(SegmentReader& segment);
  // Null at the end of the frame. Views in the record last until the next frame is loaded.
  const Record* next();
  // The frame's records that are still to come.
  std::string_view rest() const { return in_.rest(); }

 private:
  void decode();
  void define(TableDef table);
  const TableDef* find_table();
  void require_inside(bool inside) const;

  const SegmentReader* segment_ = nullptr;
  ByteReader in_;
  Progress progress_;
  Record record_;
  boost::unordered_flat_map<TableId, std::list<TableDef>> versions_;  // the current one first
};

}  // namespace cairn::trail
