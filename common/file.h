// Files, with errors that name them. Nothing is durable until sync() returns.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace cairn {

using Path = std::filesystem::path;

// Throws an Error for the system call that has just failed.
[[noreturn]] void throw_file_error(std::string_view action, const Path& path);

class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }

 private:
  int fd_;
};

class File {
 public:
  enum class Mode { read, write, replace };  // the last two create the file, for its owner alone

  File(Path path, Mode mode);

  const Path& path() const { return path_; }
  // Leads to it wherever it now is, in this process and in a child that is being spawned.
  Path open_path() const;
  int descriptor() const { return descriptor_.get(); }
  std::uint64_t size() const;

  // Fills `buffer` unless the file ends first, and returns the bytes read.
  std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const;
  void write_at(std::uint64_t offset, std::string_view bytes);
  void truncate(std::uint64_t size);
  void sync();

  // The lock lasts until this process closes any descriptor of the file, or dies.
  bool try_lock();
  std::optional<pid_t> lock_holder() const;
  // Another kind of lock, which also shuts out this process's other threads, until this file is closed.
  void await_lock();
  // False once it has been deleted, moved or replaced.
  bool is_at_its_path() const;

 private:
  Path path_;
  Descriptor descriptor_;
};

// A temporary folder that only its owner can read.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();
  const Path& path() const { return path_; }

 private:
  Path path_;
};

// It has no name, and is never on a disk.
File memory_file();

std::string read_file(const Path& path);
// After a crash the file holds either its old contents or all of the new.
void replace_file(const Path& path, std::string_view contents);
// The same for a copy of any size.
void copy_durably(const Path& from, const Path& to);
// It does not come back after a crash. It need not exist.
void remove_file(const Path& path);
// Makes the names in it durable, also those that a process which has died left unsynced.
void sync_folder(const Path& folder);

}  // namespace cairn
