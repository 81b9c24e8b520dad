#include "common/value_text.h"

#include "common/postgres/binary_text.h"
#include "common/text.h"

namespace cairn {

std::string_view value_text(const Column& column, std::string_view bytes, std::string& scratch) {
  if (column.encoding == Encoding::text) return bytes;
  scratch.clear();
  postgres::append_as_text(scratch, column.type.kind, bytes);
  return scratch;
}

std::int64_t integer_of(const Column& column, std::string_view bytes) {
  if (column.encoding == Encoding::text) return parse_number<std::int64_t>(bytes).value_or(0);
  ByteReader in(bytes);
  if (bytes.size() == 2) return in.fixed<std::int16_t>();
  return bytes.size() == 4 ? in.fixed<std::int32_t>() : in.fixed<std::int64_t>();
}

std::string display_value(const Column& column, const Value& value, std::size_t limit) {
  if (!value.present()) return value.null() ? "NULL" : "<unchanged>";
  std::string scratch;
  const std::string_view text = value_text(column, value.bytes, scratch);
  const TypeKind kind = column.type.kind;
  if (kind == TypeKind::integer || kind == TypeKind::floating || kind == TypeKind::decimal) return std::string(text);

  std::size_t end = std::min(limit, text.size());
  while (end > 0 && end < text.size() && (text[end] & 0xc0) == 0x80) --end;  // keeps a character whole
  std::string shown;
  for (const char c : enclose(text.substr(0, end), '\'')) {
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      shown += fmt::format("\\x{:02x}", c);
    } else {
      shown += c;
    }
  }
  return end == text.size() ? shown : fmt::format("{}... ({})", shown, format_bytes(text.size()));
}

}  // namespace cairn
