#include "common/net/certificate.h"

#include <fmt/core.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <memory>

#include "common/crypto.h"
#include "common/error.h"
#include "common/random.h"

namespace cairn::net {
namespace {

constexpr long kLifeSeconds = 20L * 365 * 86400;

template <class Object, class Free>
std::unique_ptr<Object, Free> owned(Object* object, Free free) {
  if (object == nullptr) throw Error(kCertificate, "OpenSSL cannot make or read a certificate");
  return {object, free};
}

void write_pem(const Path& file, const std::function<int(BIO*)>& write) {
  const auto memory = owned(BIO_new(BIO_s_mem()), BIO_free);
  if (write(memory.get()) != 1) throw Error(kCertificate, "OpenSSL cannot write " + file.string());
  char* text = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(memory.get(), &text));
  replace_file(file, {text, size});
}

}  // namespace

std::string fingerprint(const X509* certificate) {
  std::array<char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  if (certificate != nullptr)
    X509_digest(certificate, EVP_sha256(), reinterpret_cast<unsigned char*>(digest.data()), &size);
  return to_hex({digest.data(), size});
}

std::string fingerprint(const Path& file) {
  const std::string text = read_file(file);
  const auto memory = owned(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  return fingerprint(owned(PEM_read_bio_X509(memory.get(), nullptr, nullptr, nullptr), X509_free).get());
}

void create_certificate(const Path& certificate_file, const Path& key_file) {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  const auto key = owned(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const auto certificate = owned(X509_new(), X509_free);
  X509* made = certificate.get();
  X509_set_version(made, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), random_id());
  X509_gmtime_adj(X509_getm_notBefore(made), -86400);
  X509_gmtime_adj(X509_getm_notAfter(made), kLifeSeconds);
  X509_set_pubkey(made, key.get());
  X509_NAME* name = X509_get_subject_name(made);
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>("Cairn"), -1, -1, 0);
  X509_set_issuer_name(made, name);
  const std::string names = fmt::format("DNS:{},DNS:localhost,IP:127.0.0.1,IP:::1", host.data());
  X509_add_ext(
      made,
      owned(X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, names.c_str()), X509_EXTENSION_free).get(), -1);
  X509_sign(made, key.get(), EVP_sha256());
  write_pem(key_file,
            [&](BIO* out) { return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr); });
  write_pem(certificate_file, [&](BIO* out) { return PEM_write_bio_X509(out, made); });
}

}  // namespace cairn::net
