// A load: tables, or single rows, that are copied for one Replicat. It is a folder beside the trail.
//
// Extract takes a snapshot and puts a `snapshot` step into the trail exactly there. The rows travel in *lanes*, which
// are short trails of their own. Lane 0 has the attempt's *opening*, which clears tables and replaces single rows.
// The others have the pieces, one transaction each. Every lane ends the attempt as `finished` or `paused`, and
// Replicat waits at the step until all have. After a pause there is another attempt, under a new snapshot.
#pragma once

#include <optional>

#include "common/pieces.h"
#include "trail/trail.h"

namespace cairn::trail {

// One text value per key column.
using Key = std::vector<std::optional<std::string>>;

struct LoadTable {
  TableId id{};
  TableName name;
  std::vector<TableName> targets;  // tables that share one can only be cleared together
  std::vector<Key> keys;           // the rows to repair; without any, the whole table is copied
  std::vector<TableName> spared;   // further targets, whose rows a copy could not bring back
  bool by_key = true;              // its key leads to its rows on the targets, so that single ones can be replaced
  std::vector<TableName> parents;
};

// A load from another deployment was planned without its target. Replicat checks that, and then creates its tables.
enum class Arrival { ready, unchecked, checked };

struct LoadRequest {
  std::string replicat;
  std::vector<LoadTable> tables;
  bool replaces = false;  // the target's rows are removed first
  Effort effort;
  std::string path;  // that takes it to another deployment. `replicat` is then Load::far_reader().
  Arrival arrival = Arrival::ready;
  bool is_first = false;  // of a new flow, so it has every table

  unsigned lanes() const;
};

class Load {
 public:
  // It can be seen only after publish(), so the folder can be filled first.
  static Load prepare(const Trail& trail);
  // The same for one from another deployment, which keeps its id.
  static Load prepare_copy(const Trail& trail, std::uint64_t id);
  // The published ones, oldest first.
  static std::vector<Load> all(const Trail& trail);
  void publish(const LoadRequest& request) const;
  void amend(const LoadRequest& request) const;
  void erase() const;

  std::uint64_t id() const { return id_; }
  const Path& folder() const { return folder_; }
  // Nothing once it has been erased.
  std::optional<LoadRequest> request() const;
  Trail lane(unsigned number) const;
  // What it is called as a reader of the main trail.
  std::string reader_name() const;
  // The name under which a path keeps the positions of the Replicat at its far end.
  std::string far_reader() const;

  // Replicat notes that it applies a schema change while the load is pending. What is built after the rows then comes
  // from the description that Extract leaves at each snapshot.
  void note_alteration() const;
  void leave_description(std::string_view described) const;
  std::optional<std::string> description_if_altered() const;
  // Replicat notes the transaction of the step at which the load took effect, just before it commits that.
  void note_effect(std::uint64_t transaction) const;
  std::optional<std::uint64_t> effect() const;
  // Whether a Replicat that has committed this transaction has the whole load.
  bool is_done_by(std::uint64_t transaction) const;

 private:
  Load(Trail trail, std::uint64_t id);

  Trail trail_;
  std::uint64_t id_;
  Path folder_;
};

// A path may have saved one just as its load was erased.
void erase_stray_far_readers(const Trail& trail);

struct PendingLoad {
  Load load;
  LoadRequest request;
};

// Those that a Replicat which has committed `transaction` still awaits, oldest first.
std::vector<PendingLoad> pending_loads(const Trail& trail, const std::string& replicat, std::uint64_t transaction);

}  // namespace cairn::trail
