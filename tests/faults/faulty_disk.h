// A disk that knows what has been synced, so that a power cut can drop or tear the rest. It can also fill up, and fail
// a sync as Linux does: the data then counts as written although it is not.
//
// Files are written as usual. A folder beside them, which any number of processes share, holds each file's durable
// image with the ranges that differ from it, and the changes of names since each folder's last sync.
#pragma once

#include <functional>
#include <random>

#include "common/disk.h"

namespace cairn::faults {

class FaultyDisk : public Disk {
 public:
  enum class Fault { none, power_cut, full, failed_sync };

  // `state` must be on the same file system as the files. `die` is called instead of any call without power.
  FaultyDisk(const Path& state, std::function<void()> die);
  FaultyDisk(const FaultyDisk&) = delete;
  ~FaultyDisk() override;

  // It strikes at that many calls from now, counting those that it can strike. Only a sync fails just once.
  void arm(Fault fault, int calls);
  bool has_struck() const;
  void limit_free_bytes(std::uint64_t bytes);
  void mend();

  // These two need all users of the disk to be gone.
  void lose_unsynced(std::mt19937& random);
  void make_all_durable();

  int open(const Path& path, int flags) override;
  ssize_t write(const File& file, std::uint64_t offset, std::string_view bytes) override;
  int truncate(const File& file, std::uint64_t size) override;
  int sync(const File& file) override;
  int rename(const Path& from, const Path& to) override;
  int unlink(const Path& path) override;
  std::uint64_t free_bytes(const Path& folder) override;

 private:
  struct Controls;

  bool strikes(Fault fault);
  void require_power();
  void note_write(int descriptor, std::uint64_t offset, std::uint64_t size);
  void note_names(const std::vector<Path>& paths);

  Path files_;
  Path names_;
  std::function<void()> die_;
  Controls* controls_;
};

}  // namespace cairn::faults
