#include "tools/admin/master_keys.h"

#include "common/deployment/credentials.h"
#include "common/deployment/wallet.h"
#include "common/text.h"
#include "trail/segment.h"

namespace cairn::admin {
namespace {

// Purging goes on meanwhile.
void count_segments(const Path& folder, std::map<std::uint32_t, std::size_t>& counts) {
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator(folder, gone)) {
    const std::string name = entry.path().filename();
    if (entry.is_directory(gone)) {
      count_segments(entry.path(), counts);
    } else if (name.size() > 9 && !contains(name, '.') && parse_number<int>(name.substr(name.size() - 9))) {
      try {
        const std::string key = trail::SegmentReader(entry.path()).header().sealed_key;
        if (!key.empty()) ++counts[Wallet::version_of(key)];
      } catch (const Error&) {
        if (exists(entry.path())) throw;
      }
    }
  }
}

}  // namespace

std::map<std::uint32_t, std::size_t> segments_per_key(const Deployment& deployment) {
  std::map<std::uint32_t, std::size_t> counts;
  count_segments(deployment.trail_folder(), counts);
  count_segments(deployment.report_file("").parent_path(), counts);
  return counts;
}

std::uint32_t renew_master_key(const Deployment& deployment) {
  const std::uint32_t version = Wallet(deployment.home()).renew();
  CredentialStore(deployment).seal_again();
  return version;
}

void delete_master_key(const Deployment& deployment, std::uint32_t version) {
  const Wallet wallet(deployment.home());
  const auto keys = wallet.keys();
  if (std::ranges::count(keys, version, &MasterKey::version) == 0)
    throw Error(kNotFound, fmt::format("there is no master key {}", version), "", "INFO MASTERKEY lists them.");
  if (version == keys.back().version)
    throw Error(kWrongState, fmt::format("master key {} is the current one", version), "",
                "First run: RENEW MASTERKEY");
  if (const std::size_t segments = segments_per_key(deployment)[version]; segments > 0) {
    throw Error(kWrongState, fmt::format("master key {} is needed for {}", version, counted(segments, "segment")), "",
                "Wait until they are purged. SEND EXTRACT name, ROLLOVER ends the one that is being written.");
  }
  CredentialStore(deployment).seal_again();  // a renewal may have been interrupted
  wallet.erase(version);
}

}  // namespace cairn::admin
