#include "common/crypto.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <boost/algorithm/hex.hpp>
#include <memory>

#include "common/error.h"

namespace cairn {
namespace {

constexpr std::size_t kNonceBytes = 12;
constexpr int kTagBytes = kSealBytes - kNonceBytes;
// OpenSSL counts in int.
constexpr std::size_t kStepBytes = 1 << 30;

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

void require(int outcome) {
  if (outcome != 1) throw Error(kInternal, "OpenSSL has failed to encrypt or decrypt");
}

// The tag is written when sealing, and checked otherwise.
bool run_cipher(bool seals, std::string_view key, std::string_view nonce, std::string_view context, std::string_view in,
                char* out, char* tag) {
  require(key.size() == kKeyBytes ? 1 : 0);
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> cipher(EVP_CIPHER_CTX_new(),
                                                                               EVP_CIPHER_CTX_free);
  auto* to = reinterpret_cast<unsigned char*>(out);
  int done = 0;
  require(EVP_CipherInit_ex(cipher.get(), EVP_aes_256_gcm(), nullptr, bytes_of(key), bytes_of(nonce), seals ? 1 : 0));
  require(EVP_CipherUpdate(cipher.get(), nullptr, &done, bytes_of(context), static_cast<int>(context.size())));
  for (; !in.empty(); in.remove_prefix(done), to += done) {
    require(EVP_CipherUpdate(cipher.get(), to, &done, bytes_of(in), static_cast<int>(std::min(in.size(), kStepBytes))));
  }
  if (!seals) require(EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_GCM_SET_TAG, kTagBytes, tag));
  if (EVP_CipherFinal_ex(cipher.get(), to, &done) != 1) return false;
  if (seals) require(EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_GCM_GET_TAG, kTagBytes, tag));
  return true;
}

}  // namespace

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  require(RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(count)));
  return bytes;
}

std::string to_hex(std::string_view bytes) { return boost::algorithm::hex_lower(std::string(bytes)); }

std::string from_hex(std::string_view digits) { return boost::algorithm::unhex(std::string(digits)); }

std::string seal(std::string_view key, std::string_view plain, std::string_view context) {
  std::string sealed = random_bytes(kNonceBytes);
  sealed.resize(kSealBytes + plain.size());
  require(run_cipher(true, key, sealed, context, plain, &sealed[kSealBytes], &sealed[kNonceBytes]) ? 1 : 0);
  return sealed;
}

std::optional<std::string> unseal(std::string_view key, std::string_view sealed, std::string_view context) {
  if (sealed.size() < kSealBytes) return std::nullopt;
  std::string tag(sealed.substr(kNonceBytes, kTagBytes));
  std::string plain(sealed.size() - kSealBytes, '\0');
  if (!run_cipher(false, key, sealed, context, sealed.substr(kSealBytes), plain.data(), tag.data()))
    return std::nullopt;
  return plain;
}

}  // namespace cairn
