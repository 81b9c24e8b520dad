// The first byte says what to do. The rest is a whole segment, or records that get frames with the right checksums.
#include "common/language/scanner.h"
#include "common/postgres/types.h"
#include "fuzz.h"
#include "tools/logdump/dump.h"
#include "tools/logdump/session.h"
#include "trail/cut.h"
#include "trail/reader.h"
#include "trail/writer.h"

namespace cairn::fuzz {
namespace {

enum Choice : unsigned char { kWholeSegment = 1, kJson = 2, kInside = 4, kAlone = 8 };

constexpr std::uint64_t kIncarnation = 42;
constexpr std::string_view kFrameEnd = "\xff|";

std::string segment_of(std::string_view records, bool inside) {
  std::string segment = trail::encode_header({.incarnation = kIncarnation, .follows = {0, inside}});
  trail::FrameEncoder encoder(1);
  for (std::uint64_t number = 1; !records.empty(); ++number) {
    const std::string_view frame = records.substr(0, records.find(kFrameEnd));
    records.remove_prefix(std::min(records.size(), frame.size() + kFrameEnd.size()));
    segment += encoder.encode(encoder.pack(frame), {{number, false}, Csn{number}, {}, number % 2 == 1}, kIncarnation,
                              {0, segment.size()});
  }
  return segment;
}

std::string one_value(const std::string& type, std::string_view bytes) {
  const TableDef table{TableId{1},
                       {"s", "t"},
                       {{"s", "parent"}},
                       false,
                       {{"v", postgres::column_type("pg_catalog", type, -1, false), Encoding::postgres_binary, true}}};
  std::string row;
  put_value(row, Value::of(bytes));
  std::string records(1, '\0');
  trail::put_begin(records, 1, Timestamp{1}, "origin");
  trail::put_table(records, table);
  trail::put_change(records, table.id, {Operation::update, row, row});
  trail::put_truncate(records, {&table.id, 1});
  trail::put_commit(records, Csn{5});
  return records;
}

}  // namespace

std::vector<std::string> seeds() {
  using namespace std::string_view_literals;
  std::vector<std::string> all{one_value("bool", "\1"), one_value("uuid", "0123456789abcdef"),
                               one_value("jsonb", "\1{}"), one_value("numeric", "\0\2\0\0\0\0\0\2\0\7\0\x64"sv),
                               one_value("bytea", std::string(600, 'x'))};
  for (const char* type : {"int4", "float4", "date"}) all.push_back(one_value(type, "\0\0\1\2"sv));
  for (const char* type : {"int8", "float8", "time", "timestamp", "timestamptz"}) {
    all.push_back(one_value(type, "\0\0\0\1\0\0\1\2"sv));
  }
  all.push_back(one_value("int8", "cut"));
  std::string others = all.front() + std::string(kFrameEnd);
  trail::put_progress(others, Csn{6});
  trail::put_begin(others, 2, Timestamp{2}, "");
  trail::put_sequence(others, {{"s", "q"}, 7, true});
  trail::put_load_step(others, {trail::LoadStep::Kind::piece, 1, 2});
  const TableShape shape{.name = {"s", "t"}, .columns = {{1, "v", {"text", -1, TypeKind::text}}}, .key = {1}};
  SchemaChange change{.command = "ALTER TABLE", .objects = {"table s.t"}};
  change.tables.push_back({.id = TableId{1}, .before = shape, .after = shape});
  trail::put_schema_change(others, change);
  trail::put_abandon(others);
  all.push_back(others);
  all.push_back(char{kWholeSegment} + segment_of(others.substr(1), false));
  return all;
}

void try_input(std::string_view input, const Path& folder) {
  if (input.empty()) return;
  const auto choice = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  const std::string segment =
      (choice & kWholeSegment) != 0 ? std::string(input) : segment_of(input, (choice & kInside) != 0);
  const trail::Trail trail(folder, "t");
  replace_file(trail.segment_path(0), segment);
  replace_file(trail.mark_path(), trail::encode_mark({kIncarnation, {0, segment.size()}, 1}));

  unless_refused([&] {
    logdump::dump(
        {.path = (choice & kAlone) != 0 ? trail.segment_path(0) : folder / "t", .json = (choice & kJson) != 0});
  });
  unless_refused([&] {
    trail::Reader reader(trail);
    reader.seek_after(choice >> 6U, Csn{5});
    while (reader.next() != nullptr) {
    }
  });
  unless_refused([&] {
    logdump::Session session{folder};
    for (Statement& command :
         scan_text("", "OPEN t000000000; DETAIL DATA; N 3; SFH; SFET; SFH; COUNT; POS EOF; POS REV; N 99")) {
      unless_refused([&] { session.run(command); });
    }
  });
  if ((choice & kAlone) != 0) unless_refused([&] { trail::cut_at_damage(trail); });
  // As after a crash, when nothing says how much is whole.
  replace_file(trail.mark_path(), "");
  unless_refused([&] { const trail::Writer writer(trail, {}); });
}

}  // namespace cairn::fuzz
