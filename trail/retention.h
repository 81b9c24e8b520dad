// Readers record how far they have durably committed, and segments behind all of them are purged.
#pragma once

#include <optional>
#include <string>

#include "common/language/parameters.h"
#include "trail/trail.h"

namespace cairn::trail {

struct ReaderPosition {
  std::uint64_t transaction = 0;
  bool has_checkpoint = false;           // its target has been given a checkpoint
  std::optional<std::uint32_t> segment;  // a path resumes inside this one, whatever its transactions
};

std::optional<ReaderPosition> find_reader(const Trail& trail, const std::string& reader);
void save_reader(const Trail& trail, const std::string& reader, const ReaderPosition& position);
void erase_reader(const Trail& trail, const std::string& reader);

// Whether the path's receiver has ever reported a segment as synced.
inline bool has_delivered(const Trail& trail, const std::string& path) {
  return find_reader(trail, path).value_or(ReaderPosition{}).segment.has_value();
}
std::vector<std::string> reader_names(const Trail& trail);

// The transaction that every reader has committed. Nothing without readers.
std::optional<std::uint64_t> slowest_reader(const Trail& trail);

// A load's rows are not in the trail, so a reader cannot go back to before the transaction at which one took effect.
void save_last_load(const Trail& trail, const std::string& reader, std::uint64_t transaction);
std::uint64_t last_load(const Trail& trail, const std::string& reader);

// The group's own rule, else that of mgr.prm.
Retention retention_of(const Deployment& deployment, const Trail& trail, const std::optional<Retention>& own = {});
// Returns how many segments it deleted. A trail without readers is kept whole.
std::size_t purge(const Trail& trail, const Retention& retention);
// The same if the slowest reader is known to have committed this transaction.
std::size_t purge_through(const Trail& trail, std::uint64_t transaction, const Retention& retention);

}  // namespace cairn::trail
