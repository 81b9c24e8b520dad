// Child programs for the tests, the benchmark and the demo.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "common/error.h"
#include "common/file.h"

namespace cairn::sandbox {

// From this call on, SIGINT and SIGTERM make the waits below throw, so that destructors clean up.
void unwind_on_signals();
void check_interrupted();

// Polls `condition`, and throws if it is not true in time.
void eventually(const std::string& what, const std::function<bool()>& condition,
                std::chrono::milliseconds patience = std::chrono::seconds(60),
                std::chrono::microseconds interval = std::chrono::milliseconds(5));

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

// Killed when it is destroyed.
class Child {
 public:
  explicit Child(const std::vector<std::string>& arguments, const std::string& input = {});
  Child(const Child&) = delete;
  ~Child();

  void signal(int number) const;
  std::string output_so_far() const;
  std::string errors_so_far() const;
  bool has_ended() const;
  Outcome finish();
  // Waits for its end, and cannot be interrupted.
  void reap();

 private:
  ScratchFolder folder_;
  pid_t pid_ = 0;
};

// Throws unless it exits with 0. Returns its standard output.
std::string run_checked(const std::vector<std::string>& arguments, const std::string& input = {});

}  // namespace cairn::sandbox
