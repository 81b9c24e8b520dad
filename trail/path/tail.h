// Reads a stream's segments and frames for sending, still compressed, from the receiver's place up to the mark.
#pragma once

#include "trail/path/messages.h"
#include "trail/record.h"

namespace cairn::trail {

class Tail {
 public:
  // Without a place it begins with the oldest segment.
  Tail(Trail trail, StreamId stream, const std::optional<StreamPlace>& place, std::optional<TableSelection> tables);

  // Nothing goes beyond what the mark was at this call.
  const Mark& look();
  // The next message, or nothing. `involves_loads` is set if the receiver must know of all loads before it.
  std::optional<std::string> next(bool& involves_loads);

 private:
  void resume(const StreamPlace& place);
  void open(std::uint32_t segment);
  std::uint64_t limit() const;
  Packed sieve();
  bool wants(const TableDef& table);

  Trail trail_;
  StreamId stream_;
  File mark_file_;
  Mark mark_;
  std::optional<SegmentReader> segment_;

  std::optional<TableSelection> tables_;
  RecordDecoder decoder_;
  FrameEncoder encoder_{1};
  boost::unordered_flat_map<const TableDef*, bool> wanted_;
  std::string kept_;
};

}  // namespace cairn::trail
