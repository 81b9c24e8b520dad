// What a group's parameters say it connects to.
#pragma once

#include "common/language/parameters.h"

namespace cairn {

// Its database, or for a path the other deployment's service.
Endpoint login_of(const Deployment& deployment, const Parameters& parameters);
// Nothing if a path has no stored login that fits.
std::optional<Alias> alias_of(const CredentialStore& store, const Parameters& parameters);

}  // namespace cairn
