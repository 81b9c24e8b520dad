// Decodes pgoutput's protocol 2 into the change model. Streamed transactions wait in the spool until they commit.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <optional>

#include "extract/capture.h"
#include "extract/postgres/catalog.h"
#include "extract/postgres/ddl/ddl_log.h"
#include "extract/spool.h"

namespace cairn::extract {

// A table has a type whose binary form Cairn cannot turn into text, so the stream must be text.
struct NeedsTextStream : std::exception {};

bool has_binary_form(const ColumnType& type);
// Of values that are asked for in binary if they have such a form.
Encoding binary_encoding(const ColumnType& type);

class PgoutputDecoder {
 public:
  struct Surroundings {
    std::vector<CatalogTable> tables;  // as they were when the stream began
    // For what has appeared since. They find nothing if it has been dropped again.
    std::function<std::vector<CatalogTable>(TableId)> look_up;
    std::function<std::optional<CatalogType>(std::uint32_t)> look_up_type;
    std::function<void(std::uint32_t)> await_visible = [](std::uint32_t) {};  // a transaction, to those two
    std::function<void()> keep_alive;                                         // for when the stream is not being read
    bool binary = false;
    DdlLog* ddl_log = nullptr;  // if schema changes are captured
    std::string slot;
  };

  PgoutputDecoder(Capture& capture, Spool& spool, Surroundings surroundings);

  // Throws Malformed for a message that breaks the protocol.
  void decode(std::string_view message);
  // Decoding starts anew on the server, which sends unfinished transactions again from their beginning.
  void forget_unfinished();

 private:
  void learn(const CatalogTable& table);
  void decode_content(char tag, ByteReader in);
  void decode_relation(ByteReader in);
  ColumnType resolve_type(std::uint32_t oid, std::int32_t modifier);
  bool passes_over_change();
  void decode_change(char tag, ByteReader in);
  void decode_truncate(ByteReader in);
  void decode_message(ByteReader in);
  void begin(Csn commit_start, Timestamp time, std::uint32_t transaction);
  void commit_streamed(ByteReader in);
  void commit(Csn csn);
  const TableDef& relation(std::uint32_t oid);

  struct Relation {
    TableDef def;
    std::uint64_t defined_at = 0;
  };

  Capture& capture_;
  Spool& spool_;
  Surroundings surroundings_;

  boost::unordered_flat_map<TableId, std::vector<TableName>> parents_;
  boost::unordered_flat_map<TableId, std::map<std::string, bool>> generated_;  // Relation messages do not say
  boost::unordered_flat_map<std::uint32_t, CatalogType> types_;
  boost::unordered_flat_map<std::uint32_t, TableName> announced_types_;
  boost::unordered_flat_map<std::uint32_t, Relation> relations_;
  // The stream does not describe a table again for every change that concerns it, such as to its parent's name.
  std::uint64_t schema_version_ = 1;
  TableId ddl_log_id_{};

  std::optional<Csn> commit_start_;  // of the current transaction
  std::uint32_t transaction_ = 0;
  bool has_changes_ = false;
  bool repeated_ = false;  // the current transaction is in the trail already
  std::string before_;
  std::string after_;
  std::string merged_;
};

}  // namespace cairn::extract
