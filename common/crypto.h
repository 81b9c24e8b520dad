// Keys and AES-256-GCM, from OpenSSL.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cairn {

inline constexpr std::size_t kKeyBytes = 32;
// A nonce and a tag.
inline constexpr std::size_t kSealBytes = 28;

std::string random_bytes(std::size_t count);
std::string to_hex(std::string_view bytes);
std::string from_hex(std::string_view digits);

// `context` is not stored, and must be the same to unseal. Nonces are random, so a key may seal a place again.
std::string seal(std::string_view key, std::string_view plain, std::string_view context);
// Nothing if the key or the context is another, or a byte has changed.
std::optional<std::string> unseal(std::string_view key, std::string_view sealed, std::string_view context);

}  // namespace cairn
