#include "trail/segment.h"

#include <fmt/core.h>
#include <xxhash.h>
#include <zstd.h>

#include "common/crypto.h"
#include "common/deployment/wallet.h"
#include "common/text.h"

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

enum FrameFlag : std::uint8_t {
  kCompressed = 1,
  kDefinesTables = 2,
  kEndsInsideTransaction = 4,
  kHeartbeat = 8,
  kConcernsLoads = 16
};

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

std::uint32_t frame_size(std::size_t bytes) {
  if (bytes > kMaxFrameBytes) throw Error(kInternal, "a row is too large for the trail");
  return bytes;
}

// The checksum is left open.
std::string frame_head(std::size_t packed_size, std::size_t records_size, const FrameSummary& summary, bool encrypted) {
  std::string head(kChecksumBytes, '\0');
  put_fixed<std::uint32_t>(head, packed_size + (encrypted ? kSealBytes : 0));
  put_fixed<std::uint32_t>(head, records_size);
  put_summary(head, summary, packed_size < records_size);
  return head;
}

// So that an encrypted frame can be neither moved nor relabelled.
std::string frame_context(std::string_view head, std::uint64_t offset) {
  std::string context(head.substr(kChecksumBytes, kFrameHeaderBytes - kChecksumBytes));
  put_fixed(context, offset);
  return context;
}

}  // namespace

void put_summary(std::string& out, const FrameSummary& summary, bool compressed) {
  put_fixed(out, summary.end.last_transaction);
  put_fixed(out, static_cast<std::uint64_t>(summary.csn));
  put_landmark(out, summary.landmark);
  put_fixed<std::uint8_t>(out, (compressed ? kCompressed : 0) | (summary.defines_tables ? kDefinesTables : 0) |
                                   (summary.end.inside_transaction ? kEndsInsideTransaction : 0) |
                                   (summary.is_heartbeat ? kHeartbeat : 0) |
                                   (summary.concerns_loads ? kConcernsLoads : 0));
}

FrameSummary take_summary(ByteReader& in) {
  FrameSummary summary{{in.fixed<std::uint64_t>()}, Csn{in.fixed<std::uint64_t>()}, take_landmark(in)};
  const auto flags = in.fixed<std::uint8_t>();
  summary.end.inside_transaction = (flags & kEndsInsideTransaction) != 0;
  summary.defines_tables = (flags & kDefinesTables) != 0;
  summary.is_heartbeat = (flags & kHeartbeat) != 0;
  summary.concerns_loads = (flags & kConcernsLoads) != 0;
  return summary;
}

std::string SegmentHeader::key_context() const { return fmt::format("segment {} of {:x}", number, incarnation); }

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
  if (!header.sealed_key.empty()) put_string(bytes, header.sealed_key);
  overwrite_fixed<std::uint32_t>(bytes, kPreambleBytes - 4, bytes.size() + kChecksumBytes);
  put_fixed(bytes, XXH3_64bits(bytes.data(), bytes.size()));
  return bytes;
}

std::string encode_frame_head(std::span<const std::string_view> parts, const FrameSummary& summary,
                              std::uint64_t incarnation, Location location) {
  std::size_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  std::string head = frame_head(size, frame_size(size), summary, false);
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  XXH3_64bits_reset_withSeed(state.get(), checksum_seed(incarnation, location));
  XXH3_64bits_update(state.get(), &head[kChecksumBytes], head.size() - kChecksumBytes);
  for (const std::string_view part : parts) XXH3_64bits_update(state.get(), part.data(), part.size());
  overwrite_fixed(head, 0, XXH3_64bits_digest(state.get()));
  return head;
}

FrameEncoder::FrameEncoder(int compression_level)
    : context_(ZSTD_createCCtx(), ZSTD_freeCCtx), compression_level_(compression_level) {}

Packed FrameEncoder::pack(std::string_view records) {
  const Packed plain{records, frame_size(records.size())};
  if (records.size() < kCompressFromBytes || records.size() > kLargeBufferBytes) return plain;
  if (packed_.size() < records.size()) packed_.resize(records.size());
  const std::size_t size = ZSTD_compressCCtx(context_.get(), packed_.data(), records.size(), records.data(),
                                             records.size(), compression_level_);
  // An error code, as when the result would not fit, is a huge size too.
  return size < records.size() ? Packed{{packed_.data(), size}, plain.records_size} : plain;
}

std::string_view FrameEncoder::encode(Packed packed, const FrameSummary& summary, std::uint64_t incarnation,
                                      Location location, std::string_view key) {
  reuse_buffer(frame_, 0);
  frame_ += frame_head(packed.bytes.size(), packed.records_size, summary, !key.empty());
  if (key.empty()) frame_ += packed.bytes;
  if (!key.empty()) frame_ += seal(key, packed.bytes, frame_context(frame_, location.offset));
  overwrite_fixed(frame_, 0, frame_checksum(frame_, incarnation, location));
  return frame_;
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
  if (!in.empty()) header_.sealed_key = in.string();
  if (header_.sealed_key.size() % (sizeof(std::uint32_t) + kSealBytes + kKeyBytes) != 0)
    throw Malformed("the key's size is wrong");
  frame_offset_ = offset_ = size;
}

std::optional<FrameSummary> SegmentReader::next_frame(std::uint64_t limit) {
  if (offset_ >= limit) return std::nullopt;
  ByteReader head(read(offset_, kFrameHeaderBytes, limit));
  const auto checksum = head.fixed<std::uint64_t>();
  const auto stored_size = head.fixed<std::uint32_t>();
  const auto records_size = head.fixed<std::uint32_t>();
  const FrameSummary summary = take_summary(head);

  const std::string_view frame = read(offset_, kFrameHeaderBytes + stored_size, limit);
  if (checksum != frame_checksum(frame, header_.incarnation, {header_.number, offset_})) {
    throw damage(offset_, "a frame's checksum is wrong");
  }
  stored_ = frame;
  records_size_ = records_size;
  decrypted_.reset();
  frame_offset_ = std::exchange(offset_, offset_ + frame.size());
  return summary;
}

std::optional<FrameSummary> SegmentReader::find_frame(std::uint64_t limit, std::uint64_t last_transaction) {
  while (++offset_ + kFrameHeaderBytes <= limit) {
    // Few places pass these tests, so few checksums are worked out.
    ByteReader head(read(offset_ + kChecksumBytes, kFrameHeaderBytes - kChecksumBytes, limit));
    const auto stored_size = head.fixed<std::uint32_t>();
    const auto records_size = head.fixed<std::uint32_t>();
    const bool fits = stored_size > 0 && stored_size <= records_size + kSealBytes &&
                      offset_ + kFrameHeaderBytes + stored_size <= limit;
    if (!fits || head.fixed<std::uint64_t>() - last_transaction > UINT32_MAX) continue;
    try {
      return next_frame(limit);
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

const std::string& SegmentReader::key() {
  if (key_.empty() && !header_.sealed_key.empty())
    key_ = Wallet(file_.path()).unseal(header_.sealed_key, header_.key_context(), enclose(file_.path().string(), '"'));
  return key_;
}

Packed SegmentReader::packed() {
  const std::string_view payload = stored_.substr(kFrameHeaderBytes);
  if (key().empty()) return {payload, records_size_};
  if (!decrypted_) decrypted_ = unseal(key_, payload, frame_context(stored_, frame_offset_));
  if (!decrypted_) throw damage(frame_offset_, "an encrypted frame has been changed");
  return {*decrypted_, records_size_};
}

std::string_view SegmentReader::records() {
  const auto [bytes, size] = packed();
  if (bytes.size() >= size) return bytes;
  if (!context_) context_.reset(ZSTD_createDCtx());
  if (size > kLargeBufferBytes) throw damage(frame_offset_, "a compressed frame is too large");
  reuse_buffer(inflated_, size);
  if (ZSTD_decompressDCtx(context_.get(), inflated_.data(), size, bytes.data(), bytes.size()) != size) {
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
