#include "common/mapping/text_functions.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <locale>

#include "common/language/parameter_file.h"
#include "common/language/scanner.h"
#include "common/mapping/decimal.h"
#include "common/mapping/expression_parser.h"
#include "common/text.h"

namespace cairn::mapping {
namespace {

constexpr std::int64_t kWidestNumber = 10'000;
constexpr std::size_t kShortestKey = 16;
constexpr std::size_t kHashDigits = 64;

bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

// Where the character after the first `count` begins.
std::size_t bytes_of(std::string_view text, std::int64_t count) {
  return std::ranges::find_if(text, [&](char byte) { return starts_character(byte) && count-- <= 0; }) - text.begin();
}

std::optional<std::int64_t> whole_number(const Datum& datum) {
  const auto plain = parse_number<std::int32_t>(datum.text);
  return plain ? plain : parse_number<std::int32_t>(shortest_number(datum.text).value_or(""));
}

// Looking the algorithm up and setting the key cost several times what a hash does.
class Hasher {
 public:
  std::array<unsigned char, kHashDigits / 2> hash(const std::string& key, std::string_view text) {
    const auto bytes = [](std::string_view chars) { return reinterpret_cast<const unsigned char*>(chars.data()); };
    std::string digest = "SHA256";
    const OSSL_PARAM options[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
                                  OSSL_PARAM_construct_end()};
    std::array<unsigned char, kHashDigits / 2> hash{};
    EVP_MAC_CTX* context = context_.get();
    const bool ready =
        context != nullptr && (key == key_ ? EVP_MAC_init(context, nullptr, 0, nullptr)
                                           : EVP_MAC_init(context, bytes(key), key.size(), options)) == 1;
    if (!ready || EVP_MAC_update(context, bytes(text), text.size()) != 1 ||
        EVP_MAC_final(context, hash.data(), nullptr, hash.size()) != 1)
      throw Error(kInternal, "OpenSSL cannot compute HMAC-SHA256");
    key_ = key;
    return hash;
  }

 private:
  std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> algorithm_{EVP_MAC_fetch(nullptr, "HMAC", nullptr), EVP_MAC_free};
  std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> context_{
      algorithm_ ? EVP_MAC_CTX_new(algorithm_.get()) : nullptr, EVP_MAC_CTX_free};
  std::string key_;
};

Datum no_position() { return Datum::invalid("a position or width is no whole number"); }

}  // namespace

Datum concatenate(std::span<Datum> values) {
  for (const Datum& value : values.subspan(1)) values[0].text += value.text;
  return Datum::of(std::move(values[0].text));
}

Datum concatenate_starts(std::span<Datum> values) {
  std::string joined;
  for (std::size_t i = 0; i < values.size(); i += 2) {
    const auto count = whole_number(values[i + 1]);
    if (!count) return no_position();
    joined.append(values[i].text, 0, bytes_of(values[i].text, *count));
  }
  return Datum::of(std::move(joined));
}

Datum compare_texts(std::span<Datum> values) {
  return Datum::number(std::clamp(values[0].text.compare(values[1].text), -1, 1));
}

Datum compare_starts(std::span<Datum> values) {
  const auto count = whole_number(values[2]);
  if (!count) return no_position();
  for (Datum& value : values.first(2)) value.text.erase(bytes_of(value.text, *count));
  return compare_texts(values);
}

Datum extract_text(std::span<Datum> values) {
  const auto first = whole_number(values[1]);
  const auto last = whole_number(values[2]);
  if (!first || !last) return no_position();
  std::string& text = values[0].text;
  text.erase(bytes_of(text, *last));
  text.erase(0, bytes_of(text, *first - 1));
  return Datum::of(std::move(text));
}

Datum find_text(std::span<Datum> values) {
  const auto start = values.size() > 2 ? whole_number(values[2]) : 1;
  if (!start) return no_position();
  const std::string_view text = values[0].text;
  const std::size_t found = text.find(values[1].text, bytes_of(text, *start - 1));
  return Datum::number(found == std::string::npos ? 0
                                                  : std::ranges::count_if(text.substr(0, found), starts_character) + 1);
}

Datum text_length(std::span<Datum> values) {
  return Datum::number(std::ranges::count_if(values[0].text, starts_character));
}

Datum substitute(std::span<Datum> values) {
  std::string& text = values[0].text;
  for (std::size_t i = 1; i < values.size(); i += 2)
    text = boost::replace_all_copy(text, values[i].text, values[i + 1].text);
  return Datum::of(std::move(text));
}

Datum in_capitals(std::span<Datum> values) {
  using boost::locale::conv::utf_to_utf;
  static const std::locale kUnicode("C.UTF-8");
  std::wstring wide = utf_to_utf<wchar_t>(values[0].text);
  std::use_facet<std::ctype<wchar_t>>(kUnicode).toupper(wide.data(), wide.data() + wide.size());
  return Datum::of(utf_to_utf<char>(wide));
}

Datum justify(std::span<Datum> values) {
  auto number = calculate(values[0].digits(), '+', "0");
  if (!number) return Datum::invalid("@STRNUM is given what is no number");
  const auto width = values.size() > 2 ? whole_number(values[2]) : std::ssize(*number);
  if (!width || *width > kWidestNumber) return no_position();
  if (*width < std::ssize(*number)) return Datum::invalid("a number is wider than @STRNUM allows");
  const std::size_t padding = *width - number->size();
  const std::string& side = values[1].text;
  if (side == "LEFTSPACE") number->append(padding, ' ');
  if (side == "RIGHT") number->insert(0, padding, ' ');
  if (side == "RIGHTZERO") number->insert(number->starts_with('-') ? 1 : 0, padding, '0');
  return Datum::of(std::move(*number));
}

Datum keyed_hash(std::span<Datum> values) {
  thread_local Hasher hasher;
  const auto hash = hasher.hash(values[1].text, values[0].text);
  std::string digits(kHashDigits, ' ');
  boost::algorithm::hex_lower(hash, digits.begin());
  if (values.size() > 2) digits.resize(*parse_number<std::size_t>(values[2].text));
  return Datum::of(std::move(digits));
}

void prepare_keyed_hash(Expression& call, ExpressionContext& context) {
  constexpr const char* kMakeKey = "Make one, and keep it safe: (umask 077; openssl rand -hex 32 > dirprm/mask.key)";
  if (call.arguments.size() > 2) {
    const auto length = parse_number<std::size_t>(call.arguments[2].constant.text);
    if (length < 1U || length > kHashDigits)
      throw Error(kSyntax, "@HMAC cannot give that length", "", "Give a whole number from 1 to 64.");
  }
  // The name is not shown, since it may be the key itself.
  std::string& key = call.arguments[1].constant.text;
  const Path file = context.home / written_path(key);
  if (Confinement::is_active() && file.lexically_normal().parent_path() != context.home / "dirprm")
    throw Error(kSyntax, "in a file that is sent to the service, the key of @HMAC must be in dirprm/", "", kMakeKey);
  std::error_code unusable;
  if (!is_regular_file(file, unusable)) {
    throw Error(kSyntax,
                fmt::format("the key file of @HMAC does not exist; its path starts at {}", context.home.string()), "",
                kMakeKey);
  }
  // An editor's marks must not change every hash.
  key = read_script(file);
  if (key.starts_with(kByteOrderMark)) key.erase(0, kByteOrderMark.size());
  key.erase(key.find_last_not_of("\r\n") + 1);
  if (key.size() < kShortestKey)
    throw Error(kSyntax, fmt::format("the key in {} has less than {} bytes", file.string(), kShortestKey), "",
                kMakeKey);
}

}  // namespace cairn::mapping
