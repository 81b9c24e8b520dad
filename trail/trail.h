// The files of one trail, and its durable mark. docs/trail-format.md specifies them.
// Invariant: nothing before the mark ever changes, and no reader goes beyond it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/error.h"
#include "common/file.h"

namespace cairn::trail {

inline constexpr std::uint32_t kFormatVersion = 1;

struct Location {
  std::uint32_t segment = 0;
  std::uint64_t offset = 0;

  auto operator<=>(const Location&) const = default;
};

struct Mark {
  std::uint64_t incarnation = 0;  // tells this trail from every other, and from an earlier one of its name
  Location end;                   // offset 0 while the trail has no segment
  std::uint64_t last_transaction = 0;

  // It is to be the copy of another deployment's trail, and nothing has arrived.
  bool awaits_sender() const { return incarnation == 0; }
};

std::string encode_mark(const Mark& mark);
Mark read_mark(const File& file);

Error version_error(const Path& path, std::uint32_t version);

class Trail;
// Throws if another process has it.
File lock_for_writing(const Trail& trail);

class Trail {
 public:
  Trail(Path folder, std::string name) : folder_(std::move(folder)), name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  const Path& folder() const { return folder_; }
  Path segment_path(std::uint32_t segment) const;
  Path mark_path() const { return side_file("mark"); }
  Path side_file(const std::string& kind) const { return folder_ / (name_ + '.' + kind); }
  std::vector<Path> side_files(const std::string& kind_prefix) const;

  bool exists() const;
  Mark mark() const;
  // In another process.
  bool has_writer() const;
  // The numbers of the segments present, in order.
  std::vector<std::uint32_t> segments() const;
  std::uint64_t bytes(std::uint32_t first_segment = 0) const;

  void create() const;
  // Unless it exists.
  void await_sender() const;
  // Of a copy: while this exists, the first segment is refused unless the flow's first load has come before it.
  Path load_demand() const { return side_file("demands-load"); }
  void destroy() const;

 private:
  Path folder_;
  std::string name_;
};

}  // namespace cairn::trail
