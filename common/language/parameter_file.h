// Reads a parameter file with the files that it includes and its macros, and goes on after mistakes.
#pragma once

#include <functional>

#include "common/file.h"
#include "common/language/statement.h"

namespace cairn {

// Several, as one error that lists them.
struct Mistakes : Error {
  Mistakes(const Error& list, std::vector<Error> all) : Error(list), each(std::move(all)) {}
  std::vector<Error> each;
};

// While it lives, this thread reads text from afar, which must not reach this machine's secrets.
struct Confinement {
  static bool is_active();
  Confinement();
  Confinement(const Confinement&) = delete;
  ~Confinement();
};

inline constexpr std::size_t kDeepestIncludes = 16;
inline constexpr std::size_t kMostMistakes = 100;

// `take` throws for a mistake in a statement, and `lacks` lists those of the whole at the end.
// Throws one error with them all, in the order of their lines.
void read_parameter_file(const Path& file, std::string_view text, const std::function<void(Statement&)>& take,
                         const std::function<std::vector<Error>()>& lacks);

}  // namespace cairn
