// Certificates that a service makes for itself, and which its clients know by fingerprint.
#pragma once

#include <vector>

#include "common/file.h"

struct x509_st;

namespace cairn::net {

// Its SHA-256, in hex.
std::string fingerprint(const x509_st* certificate);
// Of the first in a PEM file.
std::string fingerprint(const Path& file);
// For this machine's name and loopback. The key is written first, so it exists if the certificate does.
void create_certificate(const Path& certificate, const Path& key);

}  // namespace cairn::net
