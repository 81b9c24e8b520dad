#include <boost/algorithm/hex.hpp>
#include <random>

#include "support.h"
#include "trail/path/tail.h"
#include "trail/reader.h"
#include "trail/retention.h"
#include "trail/writer.h"

namespace cairn::test {
namespace {

using trail::RecordKind;
using Transactions = std::vector<std::string>;

const trail::SourceIdentity kSource{"postgresql", "1", "2", "3"};

TableDef table_version(std::uint64_t version) {
  return {TableId{5}, {"s", fmt::format("t{}", version)}, {}, false, {{"v", {"text", -1, TypeKind::text}}}};
}

struct TrailOnDisk {
  TrailOnDisk() { trail.create(); }

  // Returns each committed transaction as read_all() describes it.
  Transactions write(std::mt19937& random, int count, trail::WriterLimits limits, trail::WriterRole role = {}) const {
    trail::Writer writer(trail, limits, role);
    writer.attach(kSource, Csn{1});
    Transactions written;
    while (std::ssize(written) < count) {
      const TableDef table = table_version(random() % 8 == 0 ? random() % 3 : 0);
      writer.define(table);
      writer.begin(Timestamp{1}, "");
      std::string described;
      for (auto rows = 1 + random() % 6; rows > 0; --rows) {
        const std::string row = row_of({std::string(random() % 200, static_cast<char>('a' + random() % 26))});
        writer.change(table.id, {Operation::insert, {}, row});
        described += table.name.table + row;
      }
      const Csn next{static_cast<std::uint64_t>(writer.csn()) + 10};
      if (random() % 6 == 0) {
        writer.abandon();
        writer.progress(next);
      } else {
        writer.commit(next);
        written.push_back(described + format_csn(next));
      }
      if (random() % 3 == 0) writer.sync();
    }
    writer.sync();
    return written;
  }

  Transactions read_all(std::optional<std::uint64_t> after = {}) const {
    trail::Reader reader(trail);
    if (after) reader.seek_after(*after);
    Transactions read;
    std::string described;
    while (const trail::Record* record = reader.next()) {
      if (record->kind == RecordKind::begin) described.clear();
      if (record->kind == RecordKind::change)
        described += record->table->name.table + std::string(record->change.after);
      if (record->kind == RecordKind::commit) read.push_back(described + format_csn(record->commit.csn));
    }
    return read;
  }

  static void overwrite(const Path& path, std::string_view bytes) {
    File(path, File::Mode::replace).write_at(0, bytes);
  }

  ScratchFolder folder;
  trail::Trail trail{folder.path(), "t"};
  std::mt19937 dice{1};
};

constexpr trail::WriterLimits kTiny{.segment_bytes = 2000, .frame_bytes = 600};

}  // namespace

TEST_CASE_METHOD(TrailOnDisk, "a reader gets what was written, from after any transaction") {
  const auto seed = GENERATE(range(0U, 10U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  Transactions written = write(random, 30, kTiny);
  for (auto& transaction : write(random, 30, kTiny)) written.push_back(transaction);
  REQUIRE(trail.segments().size() > 3);
  CHECK(read_all() == written);
  for (std::ptrdiff_t after = 0; after <= std::ssize(written); ++after) {
    REQUIRE(read_all(after) == Transactions(written.begin() + after, written.end()));
  }
}

TEST_CASE_METHOD(TrailOnDisk, "a reader stays behind the mark, and follows it") {
  trail::Writer writer(trail, {.frame_bytes = 1});
  trail::Reader reader(trail);
  CHECK(reader.next() == nullptr);
  writer.attach(kSource, Csn{1});
  writer.begin(Timestamp{1}, "");
  writer.commit(Csn{2});
  CHECK(reader.next() == nullptr);
  reader.wait(std::chrono::milliseconds(0));
  CHECK_FALSE(reader.wait(std::chrono::milliseconds(0)));
  writer.sync();
  CHECK(reader.wait(std::chrono::seconds(30)));
  CHECK(reader.next()->kind == RecordKind::begin);
}

TEST_CASE_METHOD(TrailOnDisk, "a tail torn at any byte is cut, and writing goes on after the last whole transaction") {
  Transactions all = write(dice, 3, {.frame_bytes = 150});
  const std::string old_mark = read_file(trail.mark_path());
  const std::size_t durable = file_size(trail.segment_path(0));
  for (auto& transaction : write(dice, 3, {.frame_bytes = 150})) all.push_back(transaction);
  const std::string whole = read_file(trail.segment_path(0));

  std::size_t kept_before = 3;
  for (std::size_t size = durable; size <= whole.size(); ++size) {
    CAPTURE(size);
    overwrite(trail.mark_path(), old_mark);
    overwrite(trail.segment_path(0), whole.substr(0, size) + std::string(size % 2 * 40, '\xAA'));
    const Csn resume = trail::Writer(trail, {}).csn();
    const Transactions added = write(dice, 1, {});
    Transactions read = read_all();
    REQUIRE(read.back() == added.front());
    read.pop_back();
    REQUIRE(read.size() >= std::exchange(kept_before, read.size()));
    REQUIRE(std::equal(read.begin(), read.end(), all.begin()));
    const auto csn_of = [](const std::string& text) { return parse_csn(text.substr(text.rfind("0/"))); };
    REQUIRE(resume >= csn_of(read.back()));
    if (read.size() < all.size()) REQUIRE(resume < csn_of(all[read.size()]));
  }
  CHECK(kept_before == all.size());
}

TEST_CASE_METHOD(TrailOnDisk, "any flipped byte before the mark stops reader and writer with the file's name") {
  write(dice, 3, {});
  const std::string whole = read_file(trail.segment_path(0));
  for (std::size_t at = 0; at < whole.size(); ++at) {
    CAPTURE(at);
    std::string damaged = whole;
    damaged[at] ^= 0x10;
    overwrite(trail.segment_path(0), damaged);
    REQUIRE_THAT(error_of([&] { read_all(); }), Contains("t000000000"));
    REQUIRE_THAT(error_of([&] { trail::Writer(trail, {}); }), Contains("t000000000"));
    REQUIRE(read_file(trail.segment_path(0)) == damaged);
  }
}

TEST_CASE_METHOD(TrailOnDisk, "a gap between segments is noticed") {
  write(dice, 40, kTiny);
  const Path second = trail.segment_path(1);
  SECTION("a missing segment") {
    remove(second);
    CHECK_THAT(error_of([&] { read_all(); }), Contains("t000000001\" is missing"));
  }
  SECTION("a segment cut at a frame's end") {
    resize_file(second, trail::SegmentReader(second).offset());
    CHECK_THAT(error_of([&] { read_all(); }), Contains("t000000001") && Contains("cut short"));
  }
  SECTION("a segment from another trail") {
    TrailOnDisk other;
    other.write(other.dice, 40, kTiny);
    overwrite(second, read_file(other.trail.segment_path(1)));
    CHECK_THAT(error_of([&] { read_all(); }), Contains("does not belong"));
  }
  SECTION("a missing last segment") {
    remove(trail.segment_path(trail.segments().back()));
    CHECK_THAT(error_of([&] { trail::Writer(trail, {}); }), Contains("is missing"));
  }
}

TEST_CASE_METHOD(TrailOnDisk, "a checkpoint from a copy of the trail that has gone its own way is refused") {
  write(dice, 5, {});
  trail::Reader reader(trail);
  reader.seek_after(3, Csn{12345});
  CHECK_THAT(error_of([&] { reader.next(); }), Contains("another copy of trail t"));
}

TEST_CASE_METHOD(TrailOnDisk, "rows too large to copy are written in place, and read like others") {
  const std::string before = row_of({std::string(kLargeBufferBytes, 'b')});
  const std::string after = row_of({"a"});
  trail::Writer writer(trail, {});
  writer.attach(kSource, Csn{1});
  writer.define(table_version(0));
  writer.begin(Timestamp{1}, "");
  writer.change(TableId{5}, {Operation::update, before, after});
  writer.change(TableId{5}, {Operation::update, after, before});
  writer.commit(Csn{2});
  writer.sync();
  CHECK((read_all() == Transactions{"t0" + after + "t0" + before + "0/2"}));
}

TEST_CASE_METHOD(TrailOnDisk, "a lost mark is rebuilt from the segments") {
  const Transactions written = write(dice, 20, kTiny);
  overwrite(trail.mark_path(), "");
  CHECK_THAT(error_of([&] { read_all(); }), Contains("t.mark\" is damaged"));
  CHECK(trail::Writer(trail, {}).last_transaction() == 20);
  CHECK(read_all() == written);
}

TEST_CASE_METHOD(TrailOnDisk, "purging keeps all that the slowest reader and retention need") {
  const Transactions written = write(dice, 60, kTiny);
  CHECK(trail::purge(trail, {}) == 0);
  trail::save_reader(trail, "fast", {60});
  for (std::ptrdiff_t slow = 0; slow <= 40; ++slow) {
    trail::save_reader(trail, "slow", {static_cast<std::uint64_t>(slow)});
    trail::purge(trail, {});
    REQUIRE(read_all(slow) == Transactions(written.begin() + slow, written.end()));
    REQUIRE(trail.segments().front() == trail::segment_after(trail, slow));
  }
  CHECK_THAT(error_of([&] { read_all(0); }), Contains("no longer holds transaction 1"));
  trail::erase_reader(trail, "slow");
  CHECK(trail::purge(trail, {.age = std::chrono::hours(1)}) == 0);
  trail::purge(trail, {.segments = 2});
  CHECK(trail.segments().size() == 2);
}

TEST_CASE_METHOD(TrailOnDisk, "the segments of an abandoned attempt are purged before the next attempt") {
  {
    trail::Writer writer(trail, {.segment_bytes = 500, .frame_bytes = 100});
    writer.attach(kSource, Csn{1});
    writer.define(table_version(0));
    writer.begin(Timestamp{1}, "");
    for (int i = 0; i < 50; ++i) writer.change(TableId{5}, {Operation::insert, {}, row_of({std::string(100, 'x')})});
  }
  trail::save_reader(trail, "reader", {});
  CHECK(trail::purge(trail, {}) == 0);
  const Transactions written = write(dice, 1, {});
  CHECK(trail::purge(trail, {}) > 5);
  CHECK(read_all(0) == written);
}

TEST_CASE("the bytes are those of the example in the format's specification") {
  const TableDef table{
      TableId{16384},
      {"s", "t"},
      {},
      false,
      {{"id", {"int4", -1, TypeKind::integer}, Encoding::text, true}, {"v", {"text", -1, TypeKind::text}}}};
  std::string records;
  trail::put_begin(records, 1, Timestamp{1'800'000'000'000'000}, "");
  trail::put_table(records, table);
  trail::put_change(records, table.id, {Operation::insert, {}, row_of({"7", "~"})});
  trail::put_commit(records, parse_csn("0/16B3748"));
  const std::string header = trail::encode_header(
      {42, 0, 0, {}, parse_csn("0/16B3000"), {parse_csn("0/16B3000")}, Timestamp{1'800'000'000'000'000}, kSource});
  trail::FrameEncoder encoder(1);
  const std::string frame(encoder.encode(
      encoder.pack(records),
      {{1, false}, parse_csn("0/16B3748"), {parse_csn("0/16B3718"), Timestamp{1'800'000'000'000'000}}, true}, 42,
      {0, header.size()}));
  const std::string mark = trail::encode_mark({42, {0, header.size() + frame.size()}, 1});

  std::istringstream page(read_file(CAIRN_SOURCE_DIR "/docs/trail-format.md"));
  std::string specified;
  bool inside = false;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("```")) inside = line == "```hex";
    if (inside && !line.starts_with("```")) specified += line.substr(0, line.find('#'));
  }
  std::erase(specified, ' ');
  std::string actual;
  boost::algorithm::hex_lower(header + frame + mark, std::back_inserter(actual));
  CHECK(actual == specified);
}

TEST_CASE("a copy that is resumed at any frame has its original's transactions, whichever of the two is encrypted") {
  const auto seed = GENERATE(range(0U, 12U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const TrailOnDisk original;
  const TrailOnDisk copy;
  for (const TrailOnDisk* side : {&original, &copy}) create_directory(side->folder.path() / "dircrd");
  copy.trail.destroy();
  copy.trail.await_sender();
  const bool hides = seed % 3 == 0;
  const Transactions written = original.write(random, 30, {1500, 200}, {.encrypts = seed % 2 == 0});

  const auto connect = [&](std::size_t frames_until_cut) {
    trail::Writer writer(copy.trail, {}, {.copies = true});
    const trail::StreamPlace place{
        {}, writer.segment(), writer.frames_in_segment(), writer.last_transaction(), writer.csn()};
    trail::Tail tail(original.trail, {}, writer.source() ? std::optional(place) : std::nullopt, std::nullopt);
    for (bool unused = false; const auto message = tail.next(unused);) {
      ByteReader in(*message);
      if (trail::Say{in.byte()} == trail::Say::segment) {
        writer.copy_segment(parse_struct<trail::SegmentStart>(in.rest()).header, hides);
        continue;
      }
      for (in.take(2); !in.empty();) {
        if (frames_until_cut-- == 0) return false;
        const trail::FrameSummary summary = trail::take_summary(in);
        const auto size = in.fixed<std::uint32_t>();
        writer.copy_frame(summary, {in.string(), size});
        if (random() % 4 == 0) writer.sync();
      }
    }
    writer.sync();
    return true;
  };
  while (!connect(random() % 8)) {
  }
  CHECK(copy.read_all() == written);
  CHECK(copy.trail.segments() == original.trail.segments());
  CHECK(trail::SegmentReader(copy.trail.segment_path(0)).header().sealed_key.empty() != hides);
}

TEST_CASE("an encrypted frame that has been moved is refused, even with a right checksum") {
  const auto shift = GENERATE(0U, 1U);
  TrailOnDisk disk;
  create_directory(disk.folder.path() / "dircrd");
  disk.write(disk.dice, 5, {}, {.encrypts = true});
  trail::SegmentReader segment(disk.trail.segment_path(0));
  const auto summary = segment.next_frame(segment.file().size());
  trail::FrameEncoder encoder(1);
  // Without a key the encoder takes a payload as it is, so this is the one that was sealed for that offset.
  const std::string sealed(
      encoder.encode(segment.packed(), *summary, 0, {0, segment.frame_offset() + shift}, segment.key()).substr(49));
  const trail::Packed moved{sealed, segment.packed().records_size};
  std::string frame(encoder.encode(moved, *summary, segment.header().incarnation, {0, segment.frame_offset()}));
  File(segment.file().path(), File::Mode::write).write_at(segment.frame_offset(), frame);
  CHECK_THAT(error_of([&] { disk.read_all(); }),
             Contains(shift == 0 ? "no error" : "an encrypted frame has been changed"));
}

}  // namespace cairn::test
