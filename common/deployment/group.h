// What ADD and REGISTER record about an Extract, a path or a Replicat. Only administrators write these files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/csn.h"
#include "common/deployment/credentials.h"
#include "common/deployment/deployment.h"
#include "common/table.h"

namespace cairn {

enum class GroupKind { extract, path, replicat };

constexpr std::string_view kind_title(GroupKind kind) {
  return kind == GroupKind::extract ? "Extract" : kind == GroupKind::path ? "Path" : "Replicat";
}
constexpr std::string_view kind_keyword(GroupKind kind) {
  return kind == GroupKind::extract ? "EXTRACT" : kind == GroupKind::path ? "DISTPATH" : "REPLICAT";
}

inline constexpr std::size_t kMaxNameLength = 40;

// Names ignore case and are kept in lower case.
std::string parse_group_name(std::string_view written);
// Also takes GoldenGate's "./dirdat/ea".
std::string parse_trail_name(std::string_view written);

struct Group {
  std::string name;
  GroupKind kind{};
  std::uint64_t id = 0;  // tells it from every other group of that name, here or in another deployment
  std::string trail;
  Csn after_csn{};  // commits up to this one are not wanted
  std::uint32_t segment_megabytes = 64;
  TableName checkpoint_table{"cairn", "checkpoint"};

  std::string description;
  bool is_load_task = false;   // it runs once, and has no trail
  bool awaits_reload = false;  // "reload --all" has begun to replace its trail

  bool beats = false;  // an Extract, even without ADD HEARTBEATTABLE
  // Of a path.
  bool pulls = false;    // it fills its trail from the other deployment
  bool is_pump = false;  // it was added as an Extract
  std::string owner;     // the Extract whose RMTTRAIL it sends, and whose file it reads

  // What the shell calls it.
  std::string_view keyword() const { return kind_keyword(is_pump ? GroupKind::extract : kind); }
  bool writes_trail() const { return kind == GroupKind::extract || pulls; }
  // "Extract shop_ex"
  std::string title() const;
  // What the everyday commands call it, or for an Extract that was made in the shell, a placeholder.
  std::string flow() const;
  // Throws, with the way on, if it may not run.
  void require_whole() const;
};

std::optional<Group> find_group(const Deployment& deployment, const std::string& name);
Group load_group(const Deployment& deployment, const std::string& name);
// By kind, then by name. Load tasks are left out.
std::vector<Group> load_groups(const Deployment& deployment);
void save_group(const Deployment& deployment, const Group& group);
void erase_group(const Deployment& deployment, const std::string& name);

struct CapturedColumn {
  std::string name;
  std::int64_t id = 0;  // the source's; a column that is dropped and added again gets another
  ColumnType type;
};

// A table as it was when its capture began.
struct CapturedTable {
  TableId id{};
  TableName name;
  std::vector<TableName> parents;
  std::vector<CapturedColumn> columns;

  TableDef as_def() const;
};

// An Extract's hold on its source's log.
struct Registration {
  Alias login;
  std::string slot;
  std::optional<Csn> csn;  // where the slot began; absent until it has been created
  std::vector<CapturedTable> tables;
  bool follows_schema = false;
  std::string schema_refusal;     // why not, although the parameters ask for it
  std::int64_t schema_stamp = 0;  // the source's, when the schema was first described
};

std::optional<Registration> find_registration(const Deployment& deployment, const std::string& extract);
Registration load_registration(const Deployment& deployment, const std::string& extract);
void save_registration(const Deployment& deployment, const std::string& extract, const Registration& registration);
void erase_registration(const Deployment& deployment, const std::string& extract);

}  // namespace cairn
