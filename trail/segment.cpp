#include "trail/segment.h"

#include <fmt/core.h>
#include <xxhash.h>
#include <zstd.h>

#include "common/bytes.h"

namespace cairn::trail {
namespace {

constexpr std::string_view kMagic = "CAIRNTRL";
constexpr std::size_t kPreambleBytes = 16;
constexpr std::size_t kMaxHeaderBytes = 64 << 10;
constexpr std::size_t kChecksumBytes = 8;
constexpr std::size_t kFrameHeaderBytes = 49;
// Above the largest row that a source can send.
constexpr std::size_t kMaxFrameBytes = 0xf000'0000;
constexpr std::size_t kReadAheadBytes = 128 << 10;

// Smaller frames come from light traffic, where latency counts and compression gains little.
constexpr std::size_t kCompressFromBytes = 512;

enum FrameFlag : std::uint8_t { kCompressed = 1, kDefinesTables = 2, kEndsInsideTransaction = 4 };

// The seed ties a frame to its place, so that a valid frame from elsewhere is still damage.
std::uint64_t checksum_seed(std::uint64_t incarnation, Location location) {
  return incarnation + (std::uint64_t{location.segment} << 40) + location.offset;
}

std::uint64_t frame_checksum(std::string_view frame, std::uint64_t incarnation, Location location) {
  frame.remove_prefix(kChecksumBytes);
  return XXH3_64bits_withSeed(frame.data(), frame.size(), checksum_seed(incarnation, location));
}

void put_landmark(std::string& out, const Landmark& landmark) {
  put_fixed(out, static_cast<std::uint64_t>(landmark.position));
  put_fixed(out, static_cast<std::int64_t>(landmark.time));
}

Landmark take_landmark(ByteReader& in) { return {Csn{in.fixed<std::uint64_t>()}, Timestamp{in.fixed<std::int64_t>()}}; }

// The checksum is left open.
std::string frame_head(std::size_t stored_size, std::size_t records_size, const FrameSummary& summary) {
  std::string head(kChecksumBytes, '\0');
  put_fixed<std::uint32_t>(head, stored_size);
  put_fixed<std::uint32_t>(head, records_size);
  put_fixed(head, summary.end.last_transaction);
  put_fixed(head, static_cast<std::uint64_t>(summary.csn));
  put_landmark(head, summary.landmark);
  put_fixed<std::uint8_t>(head, (stored_size < records_size ? kCompressed : 0) |
                                    (summary.defines_tables ? kDefinesTables : 0) |
                                    (summary.end.inside_transaction ? kEndsInsideTransaction : 0));
  return head;
}

}  // namespace

std::string encode_header(const SegmentHeader& header) {
  std::string bytes(kMagic);
  put_fixed(bytes, kFormatVersion);
  put_fixed<std::uint32_t>(bytes, 0);
  put_fixed(bytes, header.incarnation);
  put_fixed(bytes, header.number);
  put_fixed(bytes, header.previous_size);
  put_fixed(bytes, header.follows.last_transaction);
  put_fixed<std::uint8_t>(bytes, header.follows.inside_transaction ? 1 : 0);
  put_fixed(bytes, static_cast<std::uint64_t>(header.follows_csn));
  put_landmark(bytes, header.landmark);
  put_fixed(bytes, static_cast<std::int64_t>(header.created));
  const SourceIdentity& source = header.source;
  for (const auto* text : {&source.engine, &source.server, &source.database, &source.history}) put_string(bytes, *text);
  overwrite_fixed<std::uint32_t>(bytes, kPreambleBytes - 4, bytes.size() + kChecksumBytes);
  put_fixed(bytes, XXH3_64bits(bytes.data(), bytes.size()));
  return bytes;
}

std::string encode_frame_head(std::span<const std::string_view> parts, const FrameSummary& summary,
                              std::uint64_t incarnation, Location location) {
  std::size_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  if (size > kMaxFrameBytes) throw Error(kInternal, "a row is too large for the trail");
  std::string head = frame_head(size, size, summary);
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  XXH3_64bits_reset_withSeed(state.get(), checksum_seed(incarnation, location));
  XXH3_64bits_update(state.get(), &head[kChecksumBytes], head.size() - kChecksumBytes);
  for (const std::string_view part : parts) XXH3_64bits_update(state.get(), part.data(), part.size());
  overwrite_fixed(head, 0, XXH3_64bits_digest(state.get()));
  return head;
}

FrameEncoder::FrameEncoder(int compression_level)
    : context_(ZSTD_createCCtx(), ZSTD_freeCCtx), compression_level_(compression_level) {}

std::string_view FrameEncoder::encode(std::string_view records, const FrameSummary& summary, std::uint64_t incarnation,
                                      Location location) {
  reuse_buffer(frame_, kFrameHeaderBytes + records.size());
  char* payload = &frame_[kFrameHeaderBytes];
  std::size_t size = records.size();
  if (size >= kCompressFromBytes) {
    size = ZSTD_compressCCtx(context_.get(), payload, size, records.data(), size, compression_level_);
  }
  // An error code, as when the result would not fit, is a huge size too.
  if (size >= records.size()) size = records.copy(payload, records.size());
  frame_head(size, records.size(), summary).copy(frame_.data(), kFrameHeaderBytes);
  const std::string_view frame(frame_.data(), kFrameHeaderBytes + size);
  overwrite_fixed(frame_, 0, frame_checksum(frame, incarnation, location));
  return frame;
}

SegmentReader::SegmentReader(const Path& path) : file_(path, File::Mode::read), context_(nullptr, ZSTD_freeDCtx) {
  try {
    read_header();
  } catch (const Malformed& problem) {
    throw damage(0, problem.what());
  }
}

void SegmentReader::read_header() {
  if (file_.size() < kPreambleBytes || read(0, kMagic.size(), kPreambleBytes) != kMagic) {
    throw Error(kTrailDamaged, fmt::format("\"{}\" is not a trail segment", file_.path().string()),
                "A segment's name is its trail's name and nine digits.",
                std::string("If this was one, restore it from a copy. Without one, ") + kReloadAll);
  }
  ByteReader preamble(read(kMagic.size(), kPreambleBytes - kMagic.size(), kPreambleBytes));
  if (const auto version = preamble.fixed<std::uint32_t>(); version != kFormatVersion) {
    throw version_error(file_.path(), version);
  }
  const auto size = preamble.fixed<std::uint32_t>();
  if (size < kPreambleBytes + kChecksumBytes || size > kMaxHeaderBytes) throw Malformed("the header's size is wrong");
  ByteReader whole(read(0, size, size));
  const std::string_view covered = whole.take(size - kChecksumBytes);
  if (whole.fixed<std::uint64_t>() != XXH3_64bits(covered.data(), covered.size())) {
    throw Malformed("the header's checksum is wrong");
  }
  ByteReader in(covered.substr(kPreambleBytes));
  header_.incarnation = in.fixed<std::uint64_t>();
  header_.number = in.fixed<std::uint32_t>();
  header_.previous_size = in.fixed<std::uint64_t>();
  header_.follows = {in.fixed<std::uint64_t>(), in.byte() != 0};
  header_.follows_csn = Csn{in.fixed<std::uint64_t>()};
  header_.landmark = take_landmark(in);
  header_.created = Timestamp{in.fixed<std::int64_t>()};
  SourceIdentity& source = header_.source;
  for (auto* text : {&source.engine, &source.server, &source.database, &source.history}) *text = in.string();
  frame_offset_ = offset_ = size;
}

std::optional<FrameSummary> SegmentReader::next_frame(std::uint64_t limit) {
  if (offset_ >= limit) return std::nullopt;
  ByteReader head(read(offset_, kFrameHeaderBytes, limit));
  const auto checksum = head.fixed<std::uint64_t>();
  const auto stored_size = head.fixed<std::uint32_t>();
  const auto records_size = head.fixed<std::uint32_t>();
  const auto last_transaction = head.fixed<std::uint64_t>();
  const Csn csn{head.fixed<std::uint64_t>()};
  const Landmark landmark = take_landmark(head);
  const auto flags = head.fixed<std::uint8_t>();

  const std::string_view frame = read(offset_, kFrameHeaderBytes + stored_size, limit);
  if (checksum != frame_checksum(frame, header_.incarnation, {header_.number, offset_})) {
    throw damage(offset_, "a frame's checksum is wrong");
  }
  stored_ = frame.substr(kFrameHeaderBytes);
  inflated_size_ = (flags & kCompressed) != 0 ? std::optional(records_size) : std::nullopt;
  frame_offset_ = std::exchange(offset_, offset_ + frame.size());
  return FrameSummary{
      {last_transaction, (flags & kEndsInsideTransaction) != 0}, csn, landmark, (flags & kDefinesTables) != 0};
}

std::optional<FrameSummary> SegmentReader::find_frame(std::uint64_t limit, std::uint64_t last_transaction) {
  while (++offset_ + kFrameHeaderBytes <= limit) {
    // Few places pass these tests, so few checksums are worked out.
    ByteReader head(read(offset_ + kChecksumBytes, kFrameHeaderBytes - kChecksumBytes, limit));
    const auto stored_size = head.fixed<std::uint32_t>();
    const auto records_size = head.fixed<std::uint32_t>();
    const bool fits =
        stored_size > 0 && stored_size <= records_size && offset_ + kFrameHeaderBytes + stored_size <= limit;
    if (!fits || head.fixed<std::uint64_t>() - last_transaction > UINT32_MAX) continue;
    try {
      return next_frame(limit);
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

std::string_view SegmentReader::records() {
  if (!inflated_size_) return stored_;
  if (!context_) context_.reset(ZSTD_createDCtx());
  const std::size_t size = *inflated_size_;
  if (size > kLargeBufferBytes) throw damage(frame_offset_, "a compressed frame is too large");
  reuse_buffer(inflated_, size);
  if (ZSTD_decompressDCtx(context_.get(), inflated_.data(), size, stored_.data(), stored_.size()) != size) {
    throw damage(frame_offset_, "a frame does not decompress");
  }
  return inflated_;
}

std::string_view SegmentReader::read(std::uint64_t offset, std::uint64_t size, std::uint64_t limit) {
  if (offset + size > limit) throw damage(offset, "a frame runs past the end of the segment");
  if (offset < window_offset_ || offset + size > window_offset_ + window_.size()) {
    if (size > kReadAheadBytes && offset + size > file_.size()) throw damage(offset, "the file is cut short");
    reuse_buffer(window_, std::min(std::max(size, kReadAheadBytes), limit - offset));
    window_offset_ = offset;
    window_.resize(file_.read_at(offset, window_));
    if (window_.size() < size) throw damage(offset, "the file is cut short");
  }
  return std::string_view(window_).substr(offset - window_offset_, size);
}

void SegmentReader::check_belongs(std::uint64_t incarnation, std::uint32_t number) const {
  if (header_.incarnation == incarnation && header_.number == number) return;
  throw Error(kOtherTrail, fmt::format("\"{}\" does not belong at this place in its trail", file_.path().string()),
              fmt::format("It is segment {} of incarnation {:x}; segment {} of {:x} is needed.", header_.number,
                          header_.incarnation, number, incarnation),
              std::string("Put the trail's own segment in its place. Without that, ") + kReloadAll);
}

Error SegmentReader::damage(std::uint64_t offset, std::string_view what) const {
  return {kTrailDamaged, fmt::format("\"{}\" is damaged at offset {}: {}", file_.path().string(), offset, what), "",
          std::string("Restore the file from a copy. Without one, ") + kReloadAll};
}

}  // namespace cairn::trail
