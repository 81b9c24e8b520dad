// libFuzzer's entry points. The last argument is the corpus's folder.
#include "fuzz.h"

#include <fmt/core.h>

#include "common/disk.h"

namespace {

using namespace cairn;

struct HastyDisk : Disk {
  int sync(const File&) override { return 0; }
};

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  static HastyDisk hasty;
  replace_disk(&hasty);
  const Path corpus = (*argv)[*argc - 1];
  if (!is_directory(corpus)) return 0;
  for (int number = 0; const std::string& seed : fuzz::seeds())
    replace_file(corpus / fmt::format("seed{}", ++number), seed);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const ScratchFolder folder;
  fuzz::try_input({data, size}, folder.path());
  return 0;
}
