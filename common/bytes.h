// Integers and strings in byte buffers. Fixed-width integers are big-endian; varints are LEB128.
#pragma once

#include <boost/endian/conversion.hpp>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace cairn {

template <std::integral Integer>
void put_fixed(std::string& out, Integer value) {
  boost::endian::native_to_big_inplace(value);
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <std::integral Integer>
void overwrite_fixed(std::string& out, std::size_t offset, Integer value) {
  boost::endian::native_to_big_inplace(value);
  std::memcpy(out.data() + offset, &value, sizeof value);
}

inline void put_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

inline void put_string(std::string& out, std::string_view text) {
  put_varint(out, text.size());
  out.append(text);
}

inline constexpr std::size_t kLargeBufferBytes = 16 << 20;

// Resizes a buffer whose contents are no longer needed, giving back the memory that a huge value once took.
inline void reuse_buffer(std::string& buffer, std::size_t size) {
  if (buffer.capacity() > kLargeBufferBytes) std::string().swap(buffer);
  buffer.resize(size);
}

// Whoever knows where the bytes came from turns this into an Error that names the place.
struct Malformed : std::runtime_error {
  using runtime_error::runtime_error;
};

class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw Malformed("a field runs past the end of its record");
    const std::string_view bytes{rest_.data(), size};
    rest_.remove_prefix(size);
    return bytes;
  }

  char byte() { return take(1).front(); }

  template <std::integral Integer>
  Integer fixed() {
    Integer value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return boost::endian::big_to_native(value);
  }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto next = static_cast<std::uint8_t>(byte());
      value |= static_cast<std::uint64_t>(next & 0x7f) << shift;
      if (next < 0x80) return value;
    }
    throw Malformed("a number is longer than 64 bits");
  }

  std::string_view string() { return take(varint()); }

  std::string_view c_string() {
    const std::string_view text = take(rest_.find('\0'));
    rest_.remove_prefix(1);
    return text;
  }

 private:
  std::string_view rest_;
};

}  // namespace cairn
