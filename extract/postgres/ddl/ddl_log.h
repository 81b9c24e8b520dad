// Takes the rows that the event triggers write, and captures what they mean.
#pragma once

#include "extract/capture.h"
#include "extract/postgres/ddl/known_schema.h"

namespace cairn::extract {

class DdlLog {
 public:
  DdlLog(Capture& capture, const Path& schema_file, Csn trail_end);
  DdlLog(const DdlLog&) = delete;
  ~DdlLog() { capture_.describe_with({}); }

  KnownSchema& schema() { return schema_; }
  void take(Row row);
  // Defines a table that the stream has described, with the names and types that it has at this place.
  void define(TableDef table);

 private:
  std::string describe_parts(const std::set<TableId>& loaded) const;
  void take_rows(std::int64_t table, std::string_view literals);

  Capture& capture_;
  KnownSchema schema_;
};

// Takes one literal such as (1,"a ""b""",) from the front. An empty field is NULL.
void take_record_literal(std::string_view& literals, std::vector<std::optional<std::string>>& fields);

}  // namespace cairn::extract
