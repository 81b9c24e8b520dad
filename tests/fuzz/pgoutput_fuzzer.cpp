// The input is messages, each after a byte with its size. Whatever the decoder lets through must be a sound trail.
#include <cassert>

#include "common/postgres/types.h"
#include "extract/postgres/pgoutput.h"
#include "fuzz.h"
#include "trail/reader.h"

namespace cairn::fuzz {
namespace {

using namespace std::string_literals;

constexpr std::uint32_t kTable = 16384;

template <class... Integers>
std::string fixed(Integers... integers) {
  std::string bytes;
  (put_fixed(bytes, integers), ...);
  return bytes;
}

std::string joined(char choice, const std::vector<std::string>& messages) {
  std::string input(1, choice);
  for (const std::string& message : messages) input += static_cast<char>(message.size()) + message;
  return input;
}

// `stream` is the id that messages have inside a streamed block.
std::vector<std::string> changes(const std::string& stream) {
  const std::string table = stream + fixed(kTable);
  const std::string row = fixed<std::int16_t>(2) + 't' + fixed(1) + "7u";
  const std::string key = fixed<std::int16_t>(2) + 't' + fixed(1) + "6n";
  return {'O' + fixed(1L) + "far\0"s,
          'Y' + stream + fixed(20000) + "s\0mood\0"s,
          'R' + table + "s\0t\0d"s + fixed<std::int16_t>(2) + "\1id\0"s + fixed(23, -1) + "\0v\0"s + fixed(20000, -1),
          'I' + table + 'N' + row,
          'U' + table + 'K' + key + 'N' + row,
          'D' + table + 'O' + key,
          'T' + stream + fixed(1) + '\0' + fixed(kTable)};
}

void decode_all(ByteReader in, extract::PgoutputDecoder& decoder, extract::Capture& capture) {
  try {
    while (!in.empty()) {
      const std::string_view message = in.take(in.fixed<std::uint8_t>());
      if (message.empty()) capture.checkpoint();
      if (!message.empty()) decoder.decode(message);
    }
  } catch (const Malformed&) {
    return;
  } catch (const extract::NeedsTextStream&) {
    return;
  } catch (const Error& error) {
    if (error.code != kSourceDiverged) throw;
  }
}

void read_back(const trail::Trail& trail) {
  trail::Reader reader(trail);
  std::vector<Value> values;
  for (Csn last{}; const trail::Record* record = reader.next();) {
    if (record->kind == trail::RecordKind::commit) {
      assert(record->commit.csn > last);
      last = record->commit.csn;
    }
    if (record->kind != trail::RecordKind::change) continue;
    for (const Row row : {record->change.before, record->change.after}) {
      if (!row.empty()) unpack_row(row, record->table->columns.size(), values);
    }
  }
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> plain = changes("");
  plain.insert(plain.begin(), 'B' + fixed(200L, 5L, 700));
  plain.push_back("C\0"s + fixed(200L, 240L, 5L));
  std::vector<std::string> streamed = changes(fixed(701));
  streamed.insert(streamed.begin(), 'S' + fixed(701) + '\1');
  streamed.insert(streamed.end(), {"E", 'A' + fixed(701, 702), 'c' + fixed(701) + '\0' + fixed(300L, 340L, 6L), ""});
  std::vector<std::string> out_of_order{'B' + fixed(900L, 5L, 699), "C\0"s + fixed(900L, 940L, 5L), plain.front(), ""};
  out_of_order.insert(out_of_order.end(), plain.begin() + 1, plain.end());
  return {joined(0, out_of_order), joined(0, plain), joined(0, streamed), joined(1, plain),
          "\2(1,\"a \"\"b\\\"\",)(,)"};
}

void try_input(std::string_view input, const Path& folder) {
  if (input.empty()) return;
  const char choice = input.front();
  input.remove_prefix(1);
  if (choice == 2) {  // the rows of a rewritten table
    try {
      for (std::vector<std::optional<std::string>> fields;;) extract::take_record_literal(input, fields);
    } catch (const Malformed&) {
      return;
    }
  }
  const trail::Trail trail(folder, "t");
  trail::Writer writer(trail, {.segment_bytes = 2000, .frame_bytes = 200});
  Parameters parameters;
  parameters.statements.push_back({NamePattern::parse_loosely("s.*")});
  parameters.tables.included.push_back(parameters.statements.front().source);
  Monitor monitor;
  extract::Gate gate;
  extract::Capture capture(writer, parameters, monitor, gate);
  capture.connected({"postgresql"}, Csn{100}, Csn{100});
  extract::Spool spool(folder / "spool");
  const auto type = [](std::uint32_t oid) -> std::optional<extract::CatalogType> {
    if (oid != 23) return std::nullopt;
    return extract::CatalogType{postgres::column_type("pg_catalog", "int4", -1, false)};
  };
  extract::PgoutputDecoder decoder(capture, spool,
                                   {.look_up = [](TableId) { return std::vector<extract::CatalogTable>(); },
                                    .look_up_type = type,
                                    .keep_alive = [] {},
                                    .binary = choice == 1});
  decode_all(ByteReader(input), decoder, capture);
  capture.disconnected();
  read_back(trail);
}

}  // namespace cairn::fuzz
